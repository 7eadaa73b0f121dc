"""The one model builder. Both engines and all predictions use these modules' weights."""

from dataclasses import dataclass
from pkgutil import resolve_name

import torch
from torch import Tensor, nn

from mimicdp.config.hyperparameters import Hyperparameters


@dataclass(frozen=True)
class Shape:
    """What a model needs to know about its data."""

    inputs: int
    outputs: int
    multiclass: bool = False
    image: tuple[int, ...] | None = None


def build_model(settings: Hyperparameters, shape: Shape, *, seed: int, private: bool) -> nn.Module:
    build = resolve_name(settings.kind.build)
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        return build(settings, shape, private=private)


def input_limit(settings: Hyperparameters) -> nn.Module:
    limit = settings.feature_limit
    return nn.Hardtanh(-limit, limit) if limit else nn.Identity()


def losses(logits: Tensor, labels: Tensor, *, multiclass: bool) -> Tensor:
    """One loss per row. Labels are averaged: a sum would rescale every clipping bound."""
    if multiclass:
        return -(labels * logits.log_softmax(1)).sum(1)
    return nn.functional.binary_cross_entropy_with_logits(logits, labels, reduction="none").mean(1)


def probabilities(logits: Tensor, *, multiclass: bool) -> Tensor:
    # In 64 bits, so that confident predictions do not all round to 1 and tie.
    return logits.double().softmax(1) if multiclass else logits.double().sigmoid()
