"""What the accountant assumes of the loop: Poisson samples, and noise of the stated size."""

import itertools

import numpy as np
import pytest
import torch
from helpers import examples, training
from scipy import stats
from torch.utils._python_dispatch import TorchDispatchMode

from mimicdp.privacy.plan import Plan
from mimicdp.training.sampling import batches


def memberships(rate, rows, steps, seeds=2):
    generators = [np.random.default_rng(seed) for seed in range(seeds)]
    stream = batches(Plan(rate, rate * rows, steps), rows, generators, torch.device("cpu"))
    drawn = torch.zeros(steps, seeds, rows)
    for step, batch in zip(drawn, stream, strict=False):
        step.scatter_add_(1, batch.rows, batch.mask)
    return drawn.numpy()


@pytest.mark.parametrize("rate", [0.01, 0.3, 0.95])
def test_samples_are_poisson(rate):
    rows, steps = 50, 6000
    drawn = memberships(rate, rows, steps)
    assert set(np.unique(drawn)) == {0, 1}
    z = (drawn.mean(0) - rate) / np.sqrt(rate * (1 - rate) / steps)
    assert stats.chi2.sf((z**2).sum(), z.size) > 0.001
    sizes = drawn.sum(2)
    assert sizes.var() == pytest.approx(rows * rate * (1 - rate), rel=0.06)
    assert (sizes == 0).mean() == pytest.approx((1 - rate) ** rows, abs=0.02)
    neighbours = {
        "seeds": (drawn[:, 0], drawn[:, 1]),
        "steps": (drawn[1:], drawn[:-1]),
        "rows": (drawn[..., 1:], drawn[..., :-1]),
    }
    for name, (one, other) in neighbours.items():
        assert abs(np.corrcoef(one.ravel(), other.ravel())[0, 1]) < 0.01, name


def test_the_loop_samples_at_the_accountants_rate_for_the_planned_steps():
    sizes = []
    run = training(
        examples(200), epochs=100, observer=lambda _, mask: sizes.append(mask.sum().item())
    )
    assert run.run().steps == run.plan.steps == len(sizes)
    assert np.mean(sizes) / 200 == pytest.approx(run.plan.sample_rate, rel=0.02)


@pytest.mark.parametrize("engine", ["fused", "opacus"])
@pytest.mark.parametrize("clipping", ["fixed", "adaptive"])
def test_an_empty_sample_takes_noise_of_the_stated_deviation(engine, clipping):
    settings = {"optimizer": "sgd", "learning_rate": 1, "weight_decay": 0, "width": 3000}
    run = training(examples(), noise_multiplier=2.5, engine=engine, clipping=clipping, **settings)
    batch = next(run.batches)
    run.batches = itertools.repeat(batch._replace(mask=batch.mask * 0))
    before = run.engine.weights.clone()
    run.step()
    noise = (before - run.engine.weights).flatten().cpu().numpy() * 12
    multiplier = 2.5 if clipping == "fixed" else 2.5 / np.sqrt(0.75)
    assert noise.std() == pytest.approx(multiplier * 0.4, rel=0.015)
    assert stats.kstest(noise / (multiplier * 0.4), "norm").pvalue > 0.001
    assert run.steps == 1


def test_noise_is_independent_between_seeds_steps_and_streams():
    draws = []
    for stream in (0, 1):
        run = training(examples(), seeds=(0, 1), stream=stream, width=2000)
        for _ in range(2):
            run.draw_noise()
            draws += list(run.engine.total.cpu().numpy().copy())
    assert np.abs(np.corrcoef(draws) - np.eye(8)).max() < 0.03


def test_the_adaptive_bound_settles_at_its_quantile():
    clipped = []

    def observe(norms, mask):
        clipped.append(float(((norms > run.bound) * mask).sum() / mask.sum()))

    settings = {"clipping_bound": 0.001, "clipping_quantile": 0.7, "batch_size": 200, "epochs": 60}
    run = training(examples(1000), clipping="adaptive", observer=observe, **settings)
    run.run()
    assert clipped[0] > 0.95
    assert np.mean(clipped[-100:]) == pytest.approx(0.3, abs=0.03)


def test_a_time_limit_stops_training_early():
    run = training(examples(), epochs=100_000, max_seconds=1e-9).run()
    assert run.steps == 1


class Recorder(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.operations, self.host_operations = [], []

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        self.operations.append(str(function))
        if any(torch.is_tensor(arg) and arg.is_cpu and arg.dim() for arg in args):
            self.host_operations.append(str(function))
        return function(*args, **(kwargs or {}))


@pytest.mark.parametrize(
    "settings",
    [
        {"normalization": "layer", "depth": 3, "averaging": 0.5, "feature_limit": 3},
        {"clipping": "adaptive", "activation": "tempered_sigmoid"},
        {"batch_size": "full", "optimizer": "sgd"},
        {"private": False, "normalization": "batch"},
    ],
    ids=str,
)
def test_steps_stay_on_the_device_and_never_wait_for_it(settings):
    """Meta tensors have no values, so any call that would synchronise a GPU raises here."""
    run = training(examples(device="meta", dtype=torch.float32), seeds=(0, 1, 2), **settings)
    run.step()
    with Recorder() as recorder:
        for _ in range(3):
            run.step()
    assert any("baddbmm" in operation for operation in recorder.operations)
    assert recorder.host_operations == []
    with pytest.raises(RuntimeError):
        run.engine.weights.sum().item()


def test_more_seeds_add_only_their_noise_draws_to_a_step():
    counts = []
    for seeds in ([0], range(5)):
        run = training(examples(device="meta", dtype=torch.float32), seeds=seeds, batch_size="full")
        run.step()
        with Recorder() as recorder:
            run.step()
        counts.append(len(recorder.operations))
    assert counts[1] - counts[0] == 4
