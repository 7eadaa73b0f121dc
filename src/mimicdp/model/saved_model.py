"""Scoring new stays with a model that `mimicdp export` wrote."""

import json
import zipfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

from mimicdp.config.description import Reading
from mimicdp.config.hyperparameters import Hyperparameters
from mimicdp.core.arrays import load_arrays
from mimicdp.core.errors import InputError
from mimicdp.data.dataset import Scaling
from mimicdp.data.scoring import feature_matrix
from mimicdp.training.model import Shape, probabilities
from mimicdp.training.models.own import Builder
from mimicdp.training.prediction import from_export, logits_of
from mimicdp.training.sequences import Observations


@dataclass(frozen=True)
class SavedModel:
    features: list[str]
    labels: list[str]
    privacy: dict[str, Any]
    data: str
    synthetic: bool
    reading: Reading = field(repr=False)
    hourly: bool = field(repr=False)
    _scaling: Scaling = field(repr=False)
    _module: torch.nn.Module = field(repr=False)
    _multiclass: bool = field(repr=False)

    def predict(self, stays: pd.DataFrame) -> pd.DataFrame:
        """A probability per label, from a table's raw rows or the columns of features.parquet.

        An LSTM takes the columns of series.parquet instead, and its result is indexed by stay.
        """
        values = feature_matrix(stays, self.features, self.reading)
        if not len(stays):
            return pd.DataFrame(index=stays.index, columns=self.labels, dtype=float)
        if self.hourly:
            index, x = self._sequences(stays, values)
        else:
            index, x = stays.index, torch.from_numpy(self._scaling.apply(values))
        scores = probabilities(logits_of(self._module, x), multiclass=self._multiclass)
        return pd.DataFrame(scores.numpy(), index=index, columns=self.labels)

    def _sequences(self, stays: pd.DataFrame, values: np.ndarray) -> tuple[pd.Index, Any]:
        hours = feature_matrix(stays, ["hour"], Reading())[:, 0]
        if "stay" not in stays or not (hours >= 0).all() or (hours % 1).any():
            raise InputError("An LSTM needs a `stay` column, and whole hours from 0 in `hour`.")
        owner, index = pd.factorize(stays["stay"])
        series = Observations(owner, hours.astype(int), values)
        return index, series.sequences(len(index), self._scaling, torch.device("cpu"))


def load_model(path: str | Path, build: Builder | None = None) -> SavedModel:
    if not zipfile.is_zipfile(path):
        raise InputError(f"{path} is missing, cut short or not a saved model. Export it again.")
    arrays = load_arrays(Path(path))
    if "description" not in arrays:
        raise InputError(f"{path} is not a saved model. Write one with `mimicdp export`.")
    about = json.loads(str(arrays["description"]))
    weights = {k.removeprefix("weights/"): v for k, v in arrays.items() if k.startswith("weights/")}
    shape, settings = Shape(**about["shape"]), Hyperparameters(**about["settings"])
    module = from_export(weights, settings, shape, build)
    return SavedModel(
        arrays["columns"].tolist(),
        about["labels"],
        about["privacy"],
        about["data"],
        about["synthetic"],
        Reading(**about.get("reading", {})),
        settings.kind.inputs == "series",
        Scaling(arrays["mean"], arrays["factor"]),
        module,
        shape.multiclass,
    )
