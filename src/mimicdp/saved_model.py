"""Scoring new stays with a model that `mimicdp export` wrote."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

from mimicdp.config.hyperparameters import Hyperparameters
from mimicdp.data.dataset import Scaling
from mimicdp.errors import InputError
from mimicdp.search.store import load_arrays
from mimicdp.training.model import Shape, probabilities
from mimicdp.training.prediction import from_arrays, logits_of
from mimicdp.training.sequences import Observations


@dataclass(frozen=True)
class SavedModel:
    features: list[str]
    labels: list[str]
    privacy: dict[str, Any]
    data: str
    synthetic: bool
    _scaling: Scaling = field(repr=False)
    _module: torch.nn.Module = field(repr=False)
    _multiclass: bool = field(repr=False)
    _series: bool = field(repr=False)

    def predict(self, stays: pd.DataFrame) -> pd.DataFrame:
        """A probability per label, from raw features in the columns of features.parquet.

        An LSTM takes the columns of series.parquet instead, and its result is indexed by stay.
        """
        if self._series:
            hours = _numbers(stays, ["hour"])[:, 0]
            if "stay" not in stays or not (hours >= 0).all() or (hours % 1).any():
                raise InputError("An LSTM needs a `stay` column, and whole hours from 0 in `hour`.")
            owner, index = pd.factorize(stays["stay"])
            series = Observations(owner, hours.astype(int), _numbers(stays, self.features))
            x: Any = series.sequences(len(index), self._scaling, torch.device("cpu"))
        else:
            index, x = (
                stays.index,
                torch.from_numpy(self._scaling.apply(_numbers(stays, self.features))),
            )
        scores = probabilities(logits_of(self._module, x), multiclass=self._multiclass)
        return pd.DataFrame(scores.numpy(), index=index, columns=self.labels)


def _numbers(table: pd.DataFrame, columns: list[str]) -> np.ndarray:
    if missing := [name for name in columns if name not in table]:
        raise InputError(
            f"The table lacks {len(missing)} of the model's columns, such as {missing[0]!r}."
        )
    try:
        values = table[columns].to_numpy(np.float32, na_value=np.nan)
    except (TypeError, ValueError):
        raise InputError("The model's columns must hold numbers, or NaN where missing.") from None
    if np.isinf(values).any():
        raise InputError("The table holds infinite values. Replace them with NaN.")
    return values


def load_model(path: str | Path) -> SavedModel:
    arrays = load_arrays(Path(path))
    if "description" not in arrays:
        raise InputError(f"{path} is not a saved model. Write one with `mimicdp export`.")
    about = json.loads(str(arrays["description"]))
    weights = {k.removeprefix("weights/"): v for k, v in arrays.items() if k.startswith("weights/")}
    shape, settings = Shape(**about["shape"]), Hyperparameters(**about["settings"])
    (module,) = from_arrays(weights, settings, shape)
    return SavedModel(
        arrays["columns"].tolist(),
        about["labels"],
        about["privacy"],
        about["data"],
        about["synthetic"],
        Scaling(arrays["mean"], arrays["factor"]),
        module,
        shape.multiclass,
        settings.kind.inputs == "series",
    )
