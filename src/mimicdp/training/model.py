"""The one model builder. Both engines and all predictions use these modules' weights."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pkgutil import resolve_name

import torch
from torch import Tensor, nn

from mimicdp.config.hyperparameters import Hyperparameters
from mimicdp.core.errors import InputError


@dataclass(frozen=True)
class Shape:
    """What a model needs to know about its data."""

    inputs: int
    outputs: int
    multiclass: bool = False
    image: tuple[int, ...] | None = None
    # The columns of each pooled feature; None if the data has no windows to pool.
    pools: Sequence[Sequence[int]] | None = None


@dataclass(frozen=True)
class Traits:
    """What decides how a model is trained privately. For a user's model, its check finds out."""

    ghost: bool = False  # ghost norms give the gradients that Opacus's default mode gives
    random: bool = False  # a training pass draws random numbers, as dropout does
    row_values: int | None = None  # how many values ghost norms keep for a row; None if unknown


class InputLayer(nn.Module):
    """Limits, pools and scales each row by itself. It has no weights.

    It is part of the model, so that a stored model takes the same columns whatever its settings.
    """

    members: Tensor
    sizes: Tensor

    def __init__(self, settings: Hyperparameters, shape: Shape) -> None:
        super().__init__()
        pools = shape.pools if settings.features == "pooled" and shape.pools else ()
        self.limit, self.pooled = settings.feature_limit, bool(pools)
        self.outputs = len(pools) or shape.inputs
        self.scale = settings.input_norm / math.sqrt(self.outputs) if settings.input_norm else 1
        # Short pools are filled up with the position of an added column of zeros.
        longest = max(map(len, pools), default=0)
        members = [[*pool, *[shape.inputs] * (longest - len(pool))] for pool in pools]
        for name, values in (("members", members), ("sizes", [len(pool) for pool in pools])):
            self.register_buffer(name, torch.tensor(values, dtype=torch.int64), persistent=False)

    def forward(self, x: Tensor) -> Tensor:
        if self.limit:
            x = x.clamp(-self.limit, self.limit)
        if self.pooled:
            members, sizes = self.members.to(x.device), self.sizes.to(x.device)
            x = nn.functional.pad(x, (0, 1))[:, members].sum(2) / sizes
        return x if self.scale == 1 else x * self.scale


def build_model(settings: Hyperparameters, shape: Shape, *, seed: int, private: bool) -> nn.Module:
    try:
        settings.check_size(shape.inputs, shape.outputs)
    except ValueError as error:
        raise InputError(f"With {shape.inputs:,} inputs, {error}.") from None
    build = resolve_name(settings.kind.build)
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        return build(settings, shape, private=private)


def trainable(model: nn.Module) -> list[nn.Parameter]:
    return [parameter for parameter in model.parameters() if parameter.requires_grad]


def losses(logits: Tensor, labels: Tensor, *, multiclass: bool) -> Tensor:
    """One loss per row. Labels are averaged: a sum would rescale every clipping bound.

    An unknown label (NaN) adds nothing, and the row's other labels weigh what they always do.
    """
    known, labels = ~labels.isnan(), labels.nan_to_num()
    if multiclass:
        return -(labels * logits.log_softmax(1)).sum(1)
    each = nn.functional.binary_cross_entropy_with_logits(logits, labels, reduction="none")
    return (each * known).mean(1)


def probabilities(logits: Tensor, *, multiclass: bool) -> Tensor:
    # In 64 bits, so that confident predictions do not all round to 1 and tie.
    return logits.double().softmax(1) if multiclass else logits.double().sigmoid()
