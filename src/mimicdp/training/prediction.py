"""Trained models -> predictions, and -> plain arrays that need no pickle."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from mimicdp.config.hyperparameters import Hyperparameters
from mimicdp.core.errors import InputError
from mimicdp.training.examples import Examples
from mimicdp.training.model import Shape, build_model, losses, probabilities
from mimicdp.training.models.own import Builder, build_with
from mimicdp.training.sequences import Sequences


class Prediction(NamedTuple):
    probabilities: np.ndarray
    losses: np.ndarray


@torch.no_grad()
def logits_of(model: nn.Module, x: Tensor | Sequences) -> Tensor:
    if not isinstance(x, Sequences):
        return torch.cat([model(part) for part in x.split(2048)])
    order = x.lengths.argsort(stable=True)  # stays of similar length need little padding
    return torch.cat([model(x.padded(rows)) for rows in order.split(128)])[order.argsort()]


def predict(model: nn.Module, data: Examples) -> Prediction:
    logits, multiclass = logits_of(model, data.x), data.shape.multiclass
    return Prediction(
        probabilities(logits, multiclass=multiclass).cpu().numpy(),
        losses(logits, data.y, multiclass=multiclass).cpu().numpy(),
    )


def to_arrays(models: Sequence[nn.Module]) -> dict[str, np.ndarray]:
    """Each entry of the state, stacked over the seeds."""
    states = [model.state_dict() for model in models]
    return {name: np.stack([state[name].cpu().numpy() for state in states]) for name in states[0]}


def from_arrays(
    arrays: Mapping[str, np.ndarray], settings: Hyperparameters, shape: Shape
) -> list[nn.Module]:
    """A study's models. For a user's model this runs their file, so exports must not use it."""
    seeds = range(len(next(iter(arrays.values()))))
    # Opacus's LSTM stores its weights under the names of torch's own.
    return [_filled(build_model(settings, shape, seed=0, private=False), arrays, n) for n in seeds]


def from_export(
    arrays: Mapping[str, np.ndarray], settings: Hyperparameters, shape: Shape, build: Builder | None
) -> nn.Module:
    """An exported model. Nothing that the file names is imported: the caller passes `build`."""
    if not settings.kind.own:
        return from_arrays(arrays, settings, shape)[0]
    if build is None:
        raise InputError(
            f"This model was made by the function {settings.model}, and the file holds no code. "
            "Import the function and pass it, as in load_model(path, build=build), or give "
            "`mimicdp predict` --build with its name."
        )
    model = build_with(build, settings, shape)
    stored = {name: array.shape[1:] for name, array in arrays.items()}
    if stored != {name: value.shape for name, value in model.state_dict().items()}:
        raise InputError(
            f"The function builds other layers than {settings.model} did when this model was "
            "trained. Pass that version of it."
        )
    return _filled(model, arrays, 0)


def _filled(model: nn.Module, arrays: Mapping[str, np.ndarray], seed: int) -> nn.Module:
    model.load_state_dict({name: torch.tensor(arrays[name][seed]) for name in model.state_dict()})
    return model.eval()
