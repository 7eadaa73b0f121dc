"""Trained models -> predictions, and -> plain arrays that need no pickle."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from mimicdp.config.hyperparameters import Hyperparameters
from mimicdp.training.examples import Examples
from mimicdp.training.model import Shape, build_model, losses, probabilities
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
    """A study's models. For a user's model, this runs their file."""
    seeds = range(len(next(iter(arrays.values()))))
    # Opacus's LSTM stores its weights under the names of torch's own.
    return [_filled(build_model(settings, shape, seed=0, private=False), arrays, n) for n in seeds]


def _filled(model: nn.Module, arrays: Mapping[str, np.ndarray], seed: int) -> nn.Module:
    model.load_state_dict({name: torch.tensor(arrays[name][seed]) for name in model.state_dict()})
    return model.eval()
