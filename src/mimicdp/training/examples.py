"""A data set as tensors that stay on the device."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from mimicdp.config.models import model_of
from mimicdp.core.columns import Column, pools
from mimicdp.data.dataset import SPLITS, Dataset
from mimicdp.data.parquet import read_parquet
from mimicdp.data.transform import Transform
from mimicdp.training.model import InputLayer, Shape
from mimicdp.training.sampling import PatientRows
from mimicdp.training.sequences import Observations, Sequences


@dataclass(frozen=True)
class Examples:
    x: Tensor | Sequences
    y: Tensor
    shape: Shape
    patients: PatientRows | None = None  # if given, they are the unit of private training
    _prepared: dict[tuple, tuple[Tensor, Tensor]] = field(default_factory=dict, init=False)

    def __len__(self) -> int:
        return len(self.y)

    def inputs(self, rows: Tensor) -> Tensor:
        if isinstance(self.x, Sequences):
            return self.x.padded(rows)
        return self.x.index_select(0, rows.to(self.x.device))

    @cached_property
    def has_unknown_labels(self) -> bool:
        return not self.y.is_meta and bool(self.y.isnan().any())

    def prepared(self, layer: InputLayer) -> tuple[Tensor, Tensor]:
        """The inputs after that layer, and their squared norms, computed once for all trials."""
        if isinstance(self.x, Sequences):
            raise TypeError("hourly series have no fixed-size inputs")
        key = layer.limit, layer.pooled, layer.scale
        if key not in self._prepared:
            self._prepared.clear()
            x = torch.cat([*map(layer, self.x.split(4096))]) if layer.pooled else layer(self.x)
            self._prepared[key] = x, torch.cat([part.square().sum(1) for part in x.split(4096)])
        return self._prepared[key]


@dataclass(frozen=True)
class Splits:
    train: Examples
    val: Examples
    test: Examples
    transform: Transform


def feature_splits(dataset: Dataset, device: torch.device) -> Splits:
    inputs = [torch.from_numpy(dataset.x(split)).to(device) for split in SPLITS]
    return _splits(dataset, inputs, dataset.transform, device)


def series_splits(dataset: Dataset, path: Path, device: torch.device) -> Splits:
    table = read_parquet(path)
    variables = [name for name in table.column_names if name not in ("stay", "hour")]
    position = {stay: row for row, stay in enumerate(dataset.stays)}
    owner = np.array([position[stay] for stay in table["stay"].to_pylist()])
    values = table.select(variables).to_pandas().to_numpy(np.float32)
    observations = Observations(owner, table["hour"].to_numpy(), values)
    parts = [observations.of(dataset.rows(split)) for split in SPLITS]
    transform = Transform.fit([*map(Column.numeric, variables)], parts[0].values)
    # Here nothing is imputed, so the deviation is that of the observed values alone.
    observed = (~np.isnan(parts[0].values)).mean(0)
    transform = replace(transform, factor=transform.factor * np.sqrt(observed))
    inputs = [
        part.sequences(len(dataset.rows(split)), transform, device)
        for part, split in zip(parts, SPLITS, strict=True)
    ]
    return _splits(dataset, inputs, transform, device)


def shape_of(columns: Sequence[Column], outputs: int, *, hourly: bool = False) -> Shape:
    """A series has a mask channel beside each variable."""
    groups = tuple(pools(columns).values())
    pooled = groups if 0 < len(groups) < len(columns) else None
    return Shape(len(columns) * (2 if hourly else 1), outputs, pools=pooled)


def _splits(dataset: Dataset, inputs: list, transform: Transform, device: torch.device) -> Splits:
    hourly = isinstance(inputs[0], Sequences)
    shape = replace(
        shape_of(transform.columns, dataset.labels.shape[1], hourly=hourly),
        multiclass=dataset.multiclass,
        image=dataset.info.image_shape,
    )
    train, val, test = (
        Examples(x, torch.from_numpy(dataset.y(split)).to(device), shape)
        for x, split in zip(inputs, SPLITS, strict=True)
    )
    if dataset.clips_patients:
        train = replace(train, patients=PatientRows(dataset.patients[dataset.rows("train")]))
    return Splits(train, val, test, transform)


def load_splits(dataset: Dataset, folder: Path, model: str, device: torch.device) -> Splits:
    if model_of(model).inputs == "series":
        return series_splits(dataset, folder / "series.parquet", device)
    return feature_splits(dataset, device)
