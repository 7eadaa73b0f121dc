"""Stored features -> imputed, standardised arrays, with statistics from the training split."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from mimicdp.config.description import Description, read_description
from mimicdp.core.columns import Column, stored_columns
from mimicdp.data.parquet import read_parquet
from mimicdp.data.transform import Transform

SPLITS = ("train", "val", "test")
LABEL_PREFIX, GROUP_PREFIX = "label|", "group|"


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
    clips_patients: bool = False  # private training samples and clips patients, not rows

    @property
    def multiclass(self) -> bool:
        return self.info.kind == "multiclass"

    def rows(self, split: str) -> np.ndarray:
        return np.flatnonzero(self.split == split)

    @cached_property
    def columns(self) -> list[Column]:
        return stored_columns(self.features, self.info.reading.table.categorical)

    @cached_property
    def transform(self) -> Transform:
        train = self.raw.T[:, self.rows("train")].T
        if not self.info.image_shape:
            return Transform.fit(self.columns, train)
        # Pixels share their statistics: scaling a nearly black corner alone would blow it up.
        ones = np.ones(train.shape[1])
        mean, deviation = train.mean(dtype=np.float64), train.std(dtype=np.float64)
        return Transform.linear(self.columns, ones * mean, ones / deviation)

    def x(self, split: str) -> np.ndarray:
        return self.transform.apply(self.raw[self.rows(split)])

    def y(self, split: str) -> np.ndarray:
        return self.labels[self.rows(split)]

    def for_unit(self, privacy_unit: str) -> "Dataset":
        """The data as a guarantee for that unit trains on it.

        `patient` keeps one training stay of each, chosen without regard to other patients.
        `whole_patient` keeps them all, to be clipped together.
        """
        if privacy_unit != "patient":
            return replace(self, clips_patients=True) if privacy_unit == "whole_patient" else self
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
