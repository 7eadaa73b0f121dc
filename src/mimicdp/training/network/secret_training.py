"""The training loop with secret samples, noise and dropout."""

import copy
import itertools
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn

from mimicdp.config.hyperparameters import Hyperparameters
from mimicdp.core.errors import InputError
from mimicdp.privacy.ledger import Ledger
from mimicdp.privacy.plan import Plan
from mimicdp.privacy.randomness import SecretRandomness
from mimicdp.privacy.sampled import pay_for_training
from mimicdp.training.examples import Examples
from mimicdp.training.loop import Training
from mimicdp.training.module_engine import ModuleEngine
from mimicdp.training.sampling import Batch

# Gradients are clipped and added in 32 bits, so the noise is that for a bound this much larger.
ROUNDING_MARGIN = 1.01


class SecretTraining(Training):
    """Pays the ledger for the whole plan before its first step.

    The plan's rate and steps must follow from public or noisy numbers. Its noise is set here. The
    initial weights need no secrecy, and are those of seed 0.
    """

    def __init__(
        self, settings: Hyperparameters, plan: Plan, data: Examples, ledger: Ledger, rho: float
    ) -> None:
        self.randomness = SecretRandomness()
        sensitivity = settings.clipping_bound * ROUNDING_MARGIN
        noise = pay_for_training(ledger, rho, plan.sample_rate, plan.steps, sensitivity)
        self.deviation = noise * sensitivity
        # Any delta marks a plan as private. What it costs is in the ledger.
        private = Plan(plan.sample_rate, plan.expected_batch_size, plan.steps, noise, delta=0.0)
        super().__init__(settings, private, data, seeds=[0])
        # A NaN in the weights would show that the patient who caused it took part.
        self.engine.drops_non_finite = True
        if isinstance(self.engine, ModuleEngine):
            make_dropout_secret(self.engine.model, self.randomness)

    def _batches(self) -> Iterator[Batch]:
        assert self.patients is not None
        count, rate = len(self.patients), self.plan.sample_rate
        if rate == 1:
            yield from itertools.repeat(self.patients.batch([np.arange(count)], self.device))
        while True:
            sample = np.flatnonzero(self.randomness.coins(count, rate))
            yield self.patients.batch([sample], self.device, self.width_multiple)

    def noisy_sum(self, batch: Batch) -> Tensor:
        total = self.engine.total
        norms = self.engine.accumulate(batch, self.bound, total.zero_)
        total.copy_(self.randomness.noisy(total, self.deviation))
        return norms


class SecretDropout(nn.Module):
    """Dropout is drawn by position in the sample, and one more patient shifts all the others'.

    That changes nothing only while nobody can know the draws, and torch's have a seed of 32 bits.
    """

    def __init__(self, chance: float, randomness: SecretRandomness) -> None:
        super().__init__()
        self.chance, self.randomness = chance, randomness

    def forward(self, x: Tensor) -> Tensor:
        if not (self.training and self.chance):
            return x
        kept = torch.from_numpy(self.randomness.coins(x.numel(), 1 - self.chance)).view(x.shape)
        return x * kept / ((1 - self.chance) or 1)


def make_dropout_secret(model: nn.Module, randomness: SecretRandomness) -> None:
    for name, module in list(model.named_modules(remove_duplicate=False)):
        if type(module) is nn.Dropout:
            model.set_submodule(name, SecretDropout(module.p, randomness))


def require_secret_draws(name: str, model: nn.Module, inputs: int) -> None:
    """Refuse a user's model that would still draw from torch's generator."""
    model, x = copy.deepcopy(model).float(), torch.linspace(-2, 2, 4 * inputs).view(4, inputs)
    make_dropout_secret(model, SecretRandomness())
    with torch.random.fork_rng(devices=[]):
        before = torch.get_rng_state()
        for training in (True, False):
            model.train(training)(x.clone())
        if not torch.equal(before, torch.get_rng_state()):
            raise InputError(
                f"model: {name} is refused for a release: it draws random numbers from torch, "
                "which are not secret. Use nn.Dropout layers, and no other randomness."
            )
