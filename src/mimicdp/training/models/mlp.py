"""The thesis's multi-layer perceptron."""

from itertools import pairwise

import torch
from torch import Tensor, nn

from mimicdp.config.hyperparameters import Hyperparameters
from mimicdp.training.model import InputLayer, Shape


class TemperedSigmoid(nn.Module):
    """s * sigmoid(T * x) - o, of Papernot et al. (2021). (2, 2, 1) is tanh."""

    def __init__(self, scale: float, temperature: float, offset: float) -> None:
        super().__init__()
        self.scale, self.temperature, self.offset = scale, temperature, offset

    def forward(self, x: Tensor) -> Tensor:
        return self.scale * torch.sigmoid(self.temperature * x) - self.offset


def build(settings: Hyperparameters, shape: Shape, *, private: bool) -> nn.Module:
    first = InputLayer(settings, shape)
    widths = (first.outputs, *settings.hidden_widths)
    layers: list[nn.Module] = []
    for inputs, outputs in pairwise(widths):
        layers.append(nn.Linear(inputs, outputs))
        if settings.groups:
            layers.append(nn.GroupNorm(settings.groups, outputs))
        elif settings.normalization == "batch":
            layers.append(nn.BatchNorm1d(outputs))
        layers.append(_activation(settings))
    return nn.Sequential(first, *layers, nn.Linear(widths[-1], shape.outputs))


def _activation(settings: Hyperparameters) -> nn.Module:
    if settings.activation == "tempered_sigmoid":
        return TemperedSigmoid(
            settings.sigmoid_scale, settings.sigmoid_temperature, settings.sigmoid_offset
        )
    return nn.ReLU() if settings.activation == "relu" else nn.Tanh()
