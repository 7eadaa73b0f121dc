"""A neural network as a model's predictor."""

import copy
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import nn

from mimicdp.config.hyperparameters import Hyperparameters
from mimicdp.core.errors import InputError
from mimicdp.data.cohort import Cohort
from mimicdp.data.transform import Transform
from mimicdp.training.model import Shape, build_model
from mimicdp.training.models.own import Builder, build_with
from mimicdp.training.network.inputs import inputs_of
from mimicdp.training.prediction import logits_of
from mimicdp.training.sequences import Sequences

INVENTED_ROWS = 16
SAME_LOGIT = 1e-4  # relative; another kind of CPU rounds differently


@dataclass(frozen=True, eq=False)
class Network:
    settings: Hyperparameters
    shape: Shape
    module: nn.Module  # on the CPU, in evaluation mode

    @classmethod
    def of(
        cls, settings: Hyperparameters, shape: Shape, weights: Mapping[str, np.ndarray]
    ) -> "Network":
        """The network with one seed's weights. For a user's model, this runs their file."""
        # Opacus's LSTM stores its weights under the names of torch's own.
        module = build_model(settings, shape, seed=0, private=False)
        return cls(settings, shape, _filled(module, weights))

    @property
    def hourly(self) -> bool:
        return self.settings.kind.inputs == "series"

    @property
    def multiclass(self) -> bool:
        return self.shape.multiclass

    def logits(self, transform: Transform, cohort: Cohort) -> np.ndarray:
        return logits_of(self.module, inputs_of(cohort, transform, self.hourly)).double().numpy()

    @torch.no_grad()
    def logits_by_patient(self, transform: Transform, cohort: Cohort) -> np.ndarray:
        """Score each patient alone, since a batch's rounding depends on who else is in it."""
        # Scoring may change a user's module, so the one that is released never sees a row.
        module, x = copy.deepcopy(self.module), inputs_of(cohort, transform, self.hourly)
        logits = np.empty((len(cohort), self.shape.outputs))
        for rows in pd.Series(owners := cohort.owners).groupby(owners).indices.values():
            at = torch.from_numpy(rows)
            logits[rows] = module(x.padded(at) if isinstance(x, Sequences) else x[at]).numpy()
        return logits

    def described(self) -> dict[str, Any]:
        return {"settings": self.settings.model_dump(mode="json"), "shape": asdict(self.shape)}

    def arrays(self) -> dict[str, np.ndarray]:
        """The weights and, for a user's model, its outputs on invented rows."""
        state = self.module.state_dict()
        arrays = {f"weights/{name}": value.numpy() for name, value in state.items()}
        if self.settings.kind.own:
            size = INVENTED_ROWS, self.shape.inputs
            rows = np.random.default_rng(0).normal(0, 2, size).astype(np.float32)
            arrays |= {"invented_rows": rows, "invented_logits": self._logits_on(rows)}
        return arrays

    @classmethod
    def from_stored(
        cls, described: Mapping[str, Any], arrays: Mapping[str, np.ndarray], build: Builder | None
    ) -> "Network":
        """Nothing that the file names is imported: for a user's model, the caller has `build`."""
        settings, shape = Hyperparameters(**described["settings"]), Shape(**described["shape"])
        weights = {k.removeprefix("weights/"): v for k, v in arrays.items() if "weights/" in k}
        if not settings.kind.own:
            return cls.of(settings, shape, weights)
        if build is None:
            raise InputError(
                f"This model was made by the function {settings.model}, and the file holds no "
                "code. Import the function and pass it, as in load_model(path, build=build), or "
                "give `mimicdp predict` --build with its name."
            )
        module = build_with(build, settings, shape)
        built = {name: tuple(value.shape) for name, value in module.state_dict().items()}
        if built != {name: array.shape for name, array in weights.items()}:
            raise _other_function(settings, "builds other layers")
        network = cls(settings, shape, _filled(module, weights))
        network._check_function(build, arrays)
        return network

    def _check_function(self, build: Builder, arrays: Mapping[str, np.ndarray]) -> None:
        """Layers of the same shapes can still compute something else, as GELU and ReLU do."""
        if "invented_rows" in arrays:
            found, stored = self._logits_on(arrays["invented_rows"]), arrays["invented_logits"]
            tolerance = SAME_LOGIT * max(np.abs(stored).max(), 1)
            if found.shape != stored.shape or not np.allclose(found, stored, 0, tolerance):
                raise _other_function(self.settings, "gives other outputs")
            return
        # Files of format version 1 hold no invented rows.
        module, name = self.settings.model.split(":")
        modules = (module.rpartition(".")[2], "__main__")
        if (
            getattr(build, "__name__", None) != name
            or build.__module__.rpartition(".")[2] not in modules
        ):
            raise _other_function(self.settings, "has another name")

    def _logits_on(self, rows: np.ndarray) -> np.ndarray:
        return logits_of(self.module, torch.from_numpy(rows)).numpy()


def _filled(module: nn.Module, weights: Mapping[str, np.ndarray]) -> nn.Module:
    module.load_state_dict({name: torch.tensor(weights[name]) for name in module.state_dict()})
    return module.eval()


def _other_function(settings: Hyperparameters, difference: str) -> InputError:
    return InputError(
        f"The function {difference} than {settings.model} did when this model was trained. "
        "Pass that version of it."
    )
