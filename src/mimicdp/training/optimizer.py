"""Adam and SGD on an engine's flat weights, as torch.optim defines them.

torch.optim takes seconds to import, and its Adam touches CUDA even for weights on the CPU.
"""

from collections.abc import Iterator
from itertools import count

import torch
from torch import Tensor

from mimicdp.config.hyperparameters import Hyperparameters


def _counts(device: torch.device) -> Iterator[Tensor]:
    """1, 2, 3, ... on the device, made many at a time so that counting launches nothing."""
    for start in count(1, 128):
        yield from torch.arange(start, start + 128, device=device).float()


class Optimizer:
    """The gradient is `total` over `divisor`. A step may overwrite `total`."""

    def __init__(
        self, settings: Hyperparameters, weights: Tensor, total: Tensor, divisor: float
    ) -> None:
        self.settings, self.weights, self.total, self.divisor = settings, weights, total, divisor
        self.first_moment, self.second_moment = weights.new_zeros(2, *weights.shape)
        self.counts = _counts(weights.device)

    def step(self) -> None:
        rate, decay = self.settings.learning_rate, self.settings.weight_decay
        if self.settings.optimizer == "sgd":
            velocity = self.total.add_(self.weights, alpha=decay * self.divisor)
            if self.settings.momentum:
                moment = self.first_moment
                velocity = torch.add(velocity, moment, alpha=self.settings.momentum, out=moment)
            self.weights.add_(velocity, alpha=-rate / self.divisor)
            return
        # This is the kernel of torch.optim.Adam, whose Python side takes seconds to import. It is
        # private, so pyproject.toml bounds torch's version and the tests compare the two. Adam
        # ignores the gradient's scale, so scaling eps and the decay stands in for the division.
        torch._fused_adam_(
            [self.weights],
            [self.total],
            [self.first_moment],
            [self.second_moment],
            [],
            [next(self.counts)],
            lr=rate,
            beta1=0.9,
            beta2=0.999,
            weight_decay=decay * self.divisor,
            eps=1e-8 * self.divisor,
            amsgrad=False,
            maximize=False,
        )
