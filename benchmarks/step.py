"""One training step: ours, Opacus's modes, a non-private one, and the floor."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import torch
from opacus import GradSampleModule
from opacus.grad_sample import GradSampleModuleFastGradientClipping
from opacus.optimizers import DPOptimizer, DPOptimizerFastGradientClipping
from opacus.utils.fast_gradient_clipping_utils import DPLossFastGradientClipping
from torch import nn

from benchmarks.timing import DEVICE, Runner, medians, peak_mb, random_examples
from mimicdp.config.hyperparameters import Hyperparameters
from mimicdp.privacy.plan import make_plan
from mimicdp.training.examples import Examples
from mimicdp.training.loop import Training
from mimicdp.training.model import build_model, losses

MODELS = {
    "default": {},
    "deep": {"depth": 6},
    "wide": {"width": 714},
    "layer_norm": {"normalization": "layer"},
}
BATCHES = (32, 128, 512, 2048, "full")
MICROBATCH = 32  # keeps Opacus's per-stay gradients in cache
HELD_VALUES, STREAMED_VALUES = 2**29, 2**32  # per-stay gradients beyond which a mode is left out
PRIVACY = {"noise_multiplier": 1.0, "max_grad_norm": 1.0}


class RowLoss(nn.Module):
    """Ghost clipping needs one loss per row."""

    reduction = "mean"

    def forward(self, logits: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
        rows = losses(logits, labels, multiclass=False)
        return rows if self.reduction == "none" else rows.mean()


def ours(
    settings: Hyperparameters, data: Examples, seeds: int = 1, delta: float | None = 1e-5
) -> Runner:
    plan = replace(make_plan(settings, rows=len(data), epsilon=None, delta=delta), steps=2**30)
    training = Training(settings, plan, data, range(seeds))
    return lambda count: training.run((training.steps + count) / plan.steps)


def _size(settings: Hyperparameters, data: Examples) -> int:
    return len(data) if settings.batch_size == "full" else settings.batch_size


def _batches(settings: Hyperparameters, data: Examples) -> Iterator[tuple]:
    """Fixed-size batches from memory: the peers pay for no loader and no Poisson draw."""
    if settings.batch_size == "full":
        return itertools.repeat((data.x, data.y))
    order = torch.randperm(len(data), device=DEVICE).split(settings.batch_size)[:-1]
    return ((data.inputs(rows), data.y.index_select(0, rows)) for rows in itertools.cycle(order))


def peer(settings: Hyperparameters, data: Examples, mode: str) -> Runner:
    model = build_model(settings, data.shape, seed=0, private=mode != "non_private").to(DEVICE)
    optimizer = torch.optim.Adam(model.parameters(), weight_decay=0.001, fused=True)
    criterion, size, batches = (
        nn.BCEWithLogitsLoss(),
        _size(settings, data),
        _batches(settings, data),
    )
    if mode == "opacus_ghost":
        model = GradSampleModuleFastGradientClipping(model, max_grad_norm=1.0)
        optimizer = DPOptimizerFastGradientClipping(optimizer, expected_batch_size=size, **PRIVACY)
        criterion = DPLossFastGradientClipping(model, optimizer, RowLoss())
    elif mode != "non_private":
        model = GradSampleModule(model)
        optimizer = DPOptimizer(optimizer, expected_batch_size=size, **PRIVACY)

    def step(x: torch.Tensor, y: torch.Tensor) -> None:
        optimizer.zero_grad(set_to_none=True)
        criterion(model(x), y).backward()
        optimizer.step()

    def run(count: int) -> None:
        for x, y in itertools.islice(batches, count):
            while mode == "opacus_microbatched" and len(x) > MICROBATCH:
                optimizer.signal_skip_step(True)
                step(x[:MICROBATCH], y[:MICROBATCH])
                x, y = x[MICROBATCH:], y[MICROBATCH:]
            step(x, y)

    return run


def _layers(settings: Hyperparameters, data: Examples) -> list[tuple[int, int]]:
    return list(
        itertools.pairwise((data.shape.inputs, *settings.hidden_widths, data.shape.outputs))
    )


def floor(settings: Hyperparameters, data: Examples) -> Runner:
    """Only the matrix products, in their fastest layout, and the noise draw."""
    size, layers, products = _size(settings, data), _layers(settings, data), []
    random = partial(torch.randn, device=DEVICE)
    for index, (inputs, outputs) in enumerate(layers):
        a = random(inputs, size) if index else data.x[:size].T
        weight, d = random(outputs, inputs), random(outputs, size)
        pairs = [(weight, a), (d, a.T), *([(weight.T, d)] if index else [])]
        products += [partial(torch.mm, left, right, out=left @ right) for left, right in pairs]
    work = [*products, random(sum((inputs + 1) * outputs for inputs, outputs in layers)).normal_]
    return lambda count: [each() for _ in range(count) for each in work]


def _contenders(settings: Hyperparameters, data: Examples) -> dict[str, Callable[[], Runner]]:
    values = _size(settings, data) * sum(a * b for a, b in _layers(settings, data))
    modes = ["opacus_default"] * (values < HELD_VALUES)
    modes += ["opacus_microbatched"] * (
        values < STREAMED_VALUES and settings.batch_size != MICROBATCH
    )
    modes += ["opacus_ghost", "non_private"]
    peers = {mode: partial(peer, settings, data, mode) for mode in modes}
    return {"ours": partial(ours, settings, data), **peers, "floor": partial(floor, settings, data)}


def measure(models: list[str]) -> Iterator[dict]:
    data = random_examples()
    for name, batch in itertools.product(models, BATCHES):
        settings = Hyperparameters(batch_size=batch, weight_decay=0.001, **MODELS[name])
        makers = _contenders(settings, data)
        runners = {name: make() for name, make in makers.items()}
        times = medians(runners | {"three_seeds": ours(settings, data, seeds=3)})
        del runners
        memory = {name: peak_mb(lambda make=make: make()(1)) for name, make in makers.items()}
        for contender in list(makers)[1:]:
            yield {
                "case": f"step/{name}/{batch}",
                "peer": contender,
                "ours_seconds": times["ours"],
                "peer_seconds": times[contender],
                "ours_seconds_per_seed_of_3": times["three_seeds"] / 3,
                "ours_peak_mb": memory["ours"],
                "peer_peak_mb": memory[contender],
            }
