"""Two convolutions, for the reward search on images."""

from torch import nn

from mimicdp.config.hyperparameters import Hyperparameters
from mimicdp.training.model import InputLayer, Shape


def build(settings: Hyperparameters, shape: Shape, *, private: bool) -> nn.Module:
    if shape.image is None:
        raise ValueError("the cnn needs images")
    width = settings.hidden_widths[0]
    return nn.Sequential(
        InputLayer(settings, shape),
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
    )
