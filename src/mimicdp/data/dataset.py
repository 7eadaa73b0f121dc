"""Stored features -> imputed, standardised arrays, with statistics from the training split."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from mimicdp.config.description import Description, read_description
from mimicdp.data.parquet import read_parquet

SPLITS = ("train", "val", "test")
LABEL_PREFIX, GROUP_PREFIX = "label|", "group|"


@dataclass(frozen=True)
class Scaling:
    """A missing value becomes the mean, and so 0. A factor of 0 keeps a column as zeros."""

    mean: np.ndarray
    factor: np.ndarray

    @classmethod
    def fit(cls, raw: np.ndarray) -> "Scaling":
        mean, factor = np.zeros(raw.shape[1]), np.zeros(raw.shape[1])
        for index, column in enumerate(raw.T):
            seen = column[~np.isnan(column)].astype(np.float64)
            if len(seen) and seen.min() < seen.max():
                mean[index] = seen.mean()
                # Imputed values count in the deviation, as they do in the benchmark.
                factor[index] = (np.square(seen - mean[index]).sum() / len(column)) ** -0.5
        return cls(mean, factor)

    def apply(self, raw: np.ndarray) -> np.ndarray:
        scaled = np.empty(raw.shape, np.float32)
        for start in range(0, len(raw), 1024):
            block = (raw[start : start + 1024] - self.mean) * self.factor
            block[np.isnan(block)] = 0
            # The limit only keeps squared norms finite in 32 bits.
            scaled[start : start + 1024] = block.clip(-1e12, 1e12, out=block)
        return scaled


@dataclass(frozen=True)
class Dataset:
    info: Description
    features: list[str]
    stays: np.ndarray
    patients: np.ndarray
    hours: np.ndarray
    split: np.ndarray
    raw: np.ndarray
    labels: np.ndarray  # 0 or 1, and NaN where unknown
    groups: dict[str, np.ndarray] = field(default_factory=dict)  # text, and None where unknown

    @property
    def multiclass(self) -> bool:
        return self.info.kind == "multiclass"

    def rows(self, split: str) -> np.ndarray:
        return np.flatnonzero(self.split == split)

    @cached_property
    def scaling(self) -> Scaling:
        train = self.raw.T[:, self.rows("train")].T
        if not self.info.image_shape:
            return Scaling.fit(train)
        # Pixels share their statistics: scaling a nearly black corner alone would blow it up.
        ones = np.ones(train.shape[1])
        return Scaling(ones * train.mean(dtype=np.float64), ones / train.std(dtype=np.float64))

    def x(self, split: str) -> np.ndarray:
        return self.scaling.apply(self.raw[self.rows(split)])

    def y(self, split: str) -> np.ndarray:
        return self.labels[self.rows(split)]

    def for_unit(self, privacy_unit: str) -> "Dataset":
        """With `patient`, train on one stay each, chosen without regard to other patients."""
        if privacy_unit == "stay":
            return self
        train = self.rows("train")
        _, first = np.unique(self.patients[train], return_index=True)
        split = self.split.copy()
        split[np.delete(train, first)] = "unused"
        return replace(self, split=split)


def load_dataset(folder: Path) -> Dataset:
    info = read_description(folder)
    table, stays = read_parquet(folder / "features.parquet"), read_parquet(folder / "stays.parquet")
    labels = [LABEL_PREFIX + name for name in info.labels]
    features = [name for name in table.column_names if name not in ("stay", "split", *labels)]
    return Dataset(
        info=info,
        features=features,
        stays=table["stay"].to_numpy(),
        patients=stays["patient"].to_numpy(),
        hours=stays["period_length"].to_numpy(),
        split=table["split"].to_numpy(),
        raw=np.array(
            [column.to_numpy() for column in table.select(features).columns], np.float32
        ).T,
        labels=np.column_stack([table[name].to_numpy() for name in labels]).astype(np.float32),
        groups={
            name.removeprefix(GROUP_PREFIX): stays[name].to_numpy()
            for name in stays.column_names
            if name.startswith(GROUP_PREFIX)
        },
    )
