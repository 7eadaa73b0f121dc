"""The training loop of every network: sample, noise, step.

With the fused engine and no time limit, a step never waits for a GPU.
"""

import copy
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from importlib import import_module

import torch
from torch import Tensor, nn

from mimicdp.config.hyperparameters import Hyperparameters
from mimicdp.privacy.plan import Plan
from mimicdp.training.device import clock
from mimicdp.training.examples import Examples
from mimicdp.training.fused import FusedEngine
from mimicdp.training.model import build_model, trainable
from mimicdp.training.module_engine import ModuleEngine
from mimicdp.training.optimizer import Optimizer
from mimicdp.training.sampling import Batch, batches, patient_batches
from mimicdp.training.streams import sampler_and_noise_seed

BOUND_LEARNING_RATE = 0.2  # of adaptive clipping, from Andrew et al. (2021)

Observer = Callable[[Tensor, Tensor], None]  # a step's gradient norm for each unit, and their mask


def is_fused(settings: Hyperparameters) -> bool:
    return "engine" in settings.kind.settings and settings.engine == "fused"


def seed_groups(settings: Hyperparameters, seeds: Sequence[int]) -> list[Sequence[int]]:
    """The seeds that can share one Training."""
    return [seeds] if is_fused(settings) and seeds else [[seed] for seed in seeds]


class Training:
    """A seed fixes the initial weights; with `stream`, it fixes the samples and the noise.

    Trainings whose privacy is composed need independent noise, and so different streams.
    """

    def __init__(
        self,
        settings: Hyperparameters,
        plan: Plan,
        data: Examples,
        seeds: Sequence[int],
        stream: int = 0,
        observer: Observer | None = None,
    ) -> None:
        self.settings, self.plan, self.observer, self.device = (
            settings,
            plan,
            observer,
            data.y.device,
        )
        if settings.kind.own:  # again here, since a search draws arguments between those checked
            from mimicdp.training.safety import check_model

            check_model(settings, data.shape, private=plan.private)
        self.initial = [
            build_model(settings, data.shape, seed=seed, private=plan.private) for seed in seeds
        ]
        engine = FusedEngine if is_fused(settings) else ModuleEngine
        self.engine = engine(self.initial, data, settings)
        self.optimizer = Optimizer(
            settings, self.engine.weights, self.engine.total, plan.expected_batch_size
        )
        self.data = data
        self.samplers, noise_seeds = zip(
            *(sampler_and_noise_seed(n, stream) for n in seeds), strict=True
        )
        where = self.device if data.y.is_cuda else "cpu"
        self.generators = [torch.Generator(where).manual_seed(seed) for seed in noise_seeds]
        self.patients = data.patients if plan.private else None
        # Whole multiples of 16 suit the matrix kernels, and let the engine reuse its views.
        self.width_multiple = 16 if is_fused(settings) and plan.expected_batch_size >= 128 else 1
        self.batches = self._batches()
        self.bound: Tensor | None = None
        if plan.private or observer:
            bound = settings.clipping_bound if plan.private else math.inf
            self.bound = data.y.new_full((len(seeds), 1), bound)
            if not is_fused(settings):
                import_module("opacus")  # its seconds must not count against a time limit
        self.noise_rows = self.engine.total.unbind()
        self.average = self.engine.weights.clone() if settings.averaging else None
        self.steps, self.seconds = 0, 0.0

    def _batches(self) -> Iterator[Batch]:
        how = self.samplers, self.device, self.width_multiple
        if self.patients:
            return patient_batches(self.plan, self.patients, *how)
        return batches(self.plan, len(self.data), *how)

    def run(self, share: float = 1.0) -> "Training":
        """Train up to that share of the planned steps, and of the time limit (per seed)."""
        steps, limit = math.ceil(self.plan.steps * share), self.settings.max_seconds or math.inf
        seeds = len(self.generators)
        if self.settings.max_seconds and not self.steps and self.device.type != "cpu":
            self._warm_up()
        start = clock(self.device) - self.seconds * seeds
        with self._context():
            while self.steps < steps and self._next_step_fits(limit * share):
                self.step()
                if self.settings.max_seconds:
                    self.seconds = (clock(self.device) - start) / seeds
        self.seconds = (clock(self.device) - start) / seeds
        return self

    def _warm_up(self) -> None:
        """A GPU loads each kernel at its first use, which must not count against a time limit."""
        settings = self.settings.model_copy(update={"max_seconds": None})
        Training(
            settings, replace(self.plan, steps=1), self.data, range(len(self.generators))
        ).run()

    def _next_step_fits(self, seconds: float) -> bool:
        """The first always does, since nothing is known of a step's time before it."""
        return self.seconds * (self.steps + 1) <= seconds * max(self.steps, 1)

    def step(self) -> None:
        batch = next(self.batches)
        norms = self.noisy_sum(batch)
        self.optimizer.step()
        self.steps += 1
        if self.observer:
            self.observer(norms, batch.unit_mask)
        if self.plan.adaptive_clipping and self.bound is not None:
            self._adapt(self.bound, norms, batch.unit_mask)
        if self.average is not None:
            self.average.lerp_(
                self.engine.weights, min(1 / (self.settings.averaging * self.steps), 1)
            )

    def noisy_sum(self, batch: Batch) -> Tensor:
        """Leave the noisy sum of the clipped gradients in the engine, and return their norms."""
        return self.engine.accumulate(batch, self.bound, self.draw_noise)

    def draw_noise(self) -> None:
        """Start the engine's sum of gradients from the noise."""
        if not self.plan.private:
            self.engine.total.zero_()
            return
        adaptive = self.bound if self.plan.adaptive_clipping else None
        bound = self.settings.clipping_bound if adaptive is None else 1
        for row, generator in zip(self.noise_rows, self.generators, strict=True):
            row.normal_(0, self.plan.gradient_noise * bound, generator=generator)
        if adaptive is not None:
            self.engine.total.mul_(adaptive)

    def _adapt(self, bound: Tensor, norms: Tensor, mask: Tensor) -> None:
        # Votes of +-1/2 halve the sensitivity, and the sample's true size is never used.
        votes = (((norms <= bound).to(norms) - 0.5) * mask).sum(1, keepdim=True)
        for vote, generator in zip(votes, self.generators, strict=True):
            vote += torch.empty_like(vote).normal_(0, self.plan.count_noise, generator=generator)
        voters = self.plan.expected_batch_size * (len(self.patients or self.data) / len(self.data))
        excess = votes / voters + 0.5 - self.settings.clipping_quantile
        bound.mul_(excess.mul_(-BOUND_LEARNING_RATE).exp_())

    @contextmanager
    def _context(self) -> Iterator[None]:
        # Weight decay breeds denormal numbers, which some CPUs handle a hundred times slower.
        torch.set_flush_denormal(True)
        try:
            with torch.inference_mode(is_fused(self.settings)):
                if self.settings.dropout or self.settings.kind.own:
                    torch.manual_seed(self.generators[0].initial_seed() + 1 + self.steps)
                yield
        finally:
            torch.set_flush_denormal(False)

    def models(self) -> list[nn.Module]:
        """A copy of each seed's model as it stands, ready to predict."""
        weights = self.engine.weights if self.average is None else self.average
        models = [copy.deepcopy(model).to(weights).eval() for model in self.initial]
        for seed, model in enumerate(models):
            nn.utils.vector_to_parameters(weights[seed].clone(), trainable(model))
            buffers = (buffer for buffer in model.buffers() if buffer.is_floating_point())
            for buffer, value in zip(buffers, self.engine.buffers(seed), strict=True):
                buffer.copy_(value)
        return models
