"""The one model builder. Both engines and all predictions use these modules' weights."""

from dataclasses import dataclass
from itertools import pairwise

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


class TemperedSigmoid(nn.Module):
    """s * sigmoid(T * x) - o, of Papernot et al. (2021). (2, 2, 1) is tanh."""

    def __init__(self, scale: float, temperature: float, offset: float) -> None:
        super().__init__()
        self.scale, self.temperature, self.offset = scale, temperature, offset

    def forward(self, x: Tensor) -> Tensor:
        return self.scale * torch.sigmoid(self.temperature * x) - self.offset


class Recurrent(nn.Module):
    """Reads padded hourly steps whose last channel is 1 at a stay's final hour."""

    def __init__(self, settings: Hyperparameters, shape: Shape, *, private: bool) -> None:
        super().__init__()
        layer: type = nn.LSTM
        if private:
            from opacus.layers import DPLSTM

            layer = DPLSTM
        self.limit = settings.feature_limit or torch.inf
        self.lstm = layer(shape.inputs, settings.hidden_widths[0], batch_first=True)
        self.dropout = nn.Dropout(settings.dropout)
        self.output = nn.Linear(settings.hidden_widths[0], shape.outputs)

    def forward(self, steps: Tensor) -> Tensor:
        states, _ = self.lstm(steps[..., :-1].clamp(-self.limit, self.limit))
        return self.output(self.dropout((steps[..., -1:].mT @ states).squeeze(1)))


def build_model(settings: Hyperparameters, shape: Shape, *, seed: int, private: bool) -> nn.Module:
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        if settings.model == "lstm":
            return Recurrent(settings, shape, private=private)
        limit = settings.feature_limit
        layers = (
            _convolutional(settings, shape) if settings.model == "cnn" else _mlp(settings, shape)
        )
        return nn.Sequential(nn.Hardtanh(-limit, limit) if limit else nn.Identity(), *layers)


def _mlp(settings: Hyperparameters, shape: Shape) -> list[nn.Module]:
    widths = (shape.inputs, *settings.hidden_widths)
    layers: list[nn.Module] = []
    for inputs, outputs in pairwise(widths):
        layers.append(nn.Linear(inputs, outputs))
        if settings.groups:
            layers.append(nn.GroupNorm(settings.groups, outputs))
        elif settings.normalization == "batch":
            layers.append(nn.BatchNorm1d(outputs))
        layers.append(_activation(settings))
    return [*layers, nn.Linear(widths[-1], shape.outputs)]


def _activation(settings: Hyperparameters) -> nn.Module:
    if settings.activation == "tempered_sigmoid":
        return TemperedSigmoid(
            settings.sigmoid_scale, settings.sigmoid_temperature, settings.sigmoid_offset
        )
    return nn.ReLU() if settings.activation == "relu" else nn.Tanh()


def _convolutional(settings: Hyperparameters, shape: Shape) -> list[nn.Module]:
    if shape.image is None:
        raise ValueError("the cnn needs images")
    width = settings.hidden_widths[0]
    return [
        nn.Unflatten(1, shape.image),
        nn.Conv2d(shape.image[0], 16, kernel_size=4, stride=2, padding=1),
        nn.GroupNorm(4, 16),
        nn.Tanh(),
        nn.AvgPool2d(2),
        nn.Conv2d(16, 32, kernel_size=3, stride=2, padding=1),
        nn.GroupNorm(4, 32),
        nn.Tanh(),
        nn.Flatten(),
        nn.Linear(32 * ((shape.image[1] // 4 + 1) // 2) * ((shape.image[2] // 4 + 1) // 2), width),
        nn.Tanh(),
        nn.Linear(width, shape.outputs),
    ]


def losses(logits: Tensor, labels: Tensor, *, multiclass: bool) -> Tensor:
    """One loss per row. Labels are averaged: a sum would rescale every clipping bound."""
    if multiclass:
        return -(labels * logits.log_softmax(1)).sum(1)
    return nn.functional.binary_cross_entropy_with_logits(logits, labels, reduction="none").mean(1)


def probabilities(logits: Tensor, *, multiclass: bool) -> Tensor:
    # In 64 bits, so that confident predictions do not all round to 1 and tie.
    return logits.double().softmax(1) if multiclass else logits.double().sigmoid()
