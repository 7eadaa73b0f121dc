"""What `mimicdp check` verifies of training on a device. Each returns its finding, or raises."""

from dataclasses import replace
from typing import Any

import numpy as np
import torch
from scipy import stats
from torch import Tensor

from mimicdp.config.hyperparameters import Hyperparameters
from mimicdp.core.errors import InputError
from mimicdp.privacy.plan import Plan, make_plan
from mimicdp.training.examples import Examples
from mimicdp.training.invented import invented_examples
from mimicdp.training.loop import Training

ARCHITECTURES: list[dict[str, Any]] = [
    {},
    {"depth": 4, "width": (32, 16, 16), "normalization": "layer", "activation": "tanh"},
    {"activation": "tempered_sigmoid", "clipping": "adaptive", "feature_limit": 2},
    {"depth": 1, "batch_size": "full", "optimizer": "sgd", "momentum": 0.5, "learning_rate": 1},
]
SAME_UPDATE = 2e-3  # relative; rounding in 32 bits gives about 1e-6


def _training(data: Examples, seeds: tuple[int, ...], stream: int = 0, **changes: Any) -> Training:
    # With little noise, the updates are mostly the clipped gradients that are to be compared.
    usual = {"epochs": 2, "batch_size": 128, "noise_multiplier": 0.5, "clipping_bound": 0.5}
    settings = Hyperparameters(**{**usual, "weight_decay": 0.001, "width": 32, **changes})
    plan = make_plan(settings, rows=len(data), epsilon=None, delta=1e-5)
    return Training(settings, plan, data, seeds, stream)


def _update(training: Training) -> Tensor:
    start = training.engine.weights.clone()
    return training.run().engine.weights - start


def engines_agree(device: torch.device) -> str:
    data, errors = invented_examples(device, rows=640, features=40), []
    for changes in ARCHITECTURES:
        ours = _update(_training(data, (0, 1), **changes))
        theirs = torch.cat(
            [_update(_training(data, (n,), engine="opacus", **changes)) for n in (0, 1)]
        )
        errors.append(float((ours - theirs).norm() / theirs.norm()))
        if not errors[-1] <= SAME_UPDATE:
            raise InputError(
                f"the fused engine's update differs from Opacus's by {errors[-1]:.1%} with "
                f"{changes or 'the default model'}. Put `engine: opacus` under `defaults`, or "
                "set device: cpu."
            )
    return f"{len(errors)} models' updates differ from Opacus's by at most {max(errors):.0e}"


def _noise_added(training: Training) -> np.ndarray:
    """What a step on an empty sample adds to the weights, in units of the promised deviation."""
    batch, before = next(training.batches), training.engine.weights.clone()
    training.batches = iter([batch._replace(mask=batch.mask * 0)] * 2)
    training.step()
    plan, settings = training.plan, training.settings
    unit = plan.noise_multiplier * settings.clipping_bound / plan.expected_batch_size
    return ((training.engine.weights - before) / unit).double().cpu().numpy()


def noise_is_sound(device: torch.device) -> str:
    data = invented_examples(device, rows=640, features=40)
    plain = {"width": 2000, "optimizer": "sgd", "learning_rate": 1, "weight_decay": 0}
    trainings = [_training(data, (0, 1), stream, **plain) for stream in (0, 1)]
    draws = np.concatenate([_noise_added(each) for each in trainings for _ in range(2)])
    shifted = np.vstack([draws, np.roll(draws, 1, axis=1)])
    correlation = np.abs(np.corrcoef(shifted) - np.eye(len(shifted))).max()
    distance = stats.kstest(draws.ravel(), "norm").statistic
    finding = (
        f"the deviation is {draws.std():.3f} of that planned, and the correlation between seeds, "
        f"steps, trials and neighbouring weights at most {correlation:.3f}"
    )
    # Sound noise fails these limits less than once in a million times.
    if not (abs(draws.std() - 1) < 0.005 and correlation < 0.02 and distance < 0.003):
        raise InputError(
            f"{finding}; its distance from a Gaussian is {distance:.3f}. No epsilon from this "
            "device would hold. Reinstall torch, or set device: cpu."
        )
    return finding


def short_training(
    settings: Hyperparameters, data: Examples, seeds: tuple[int, ...], private: bool, steps: int
) -> Training:
    """That many steps of these settings, whatever their budget."""
    settings = settings.model_copy(update={"max_seconds": None})
    plan: Plan = make_plan(settings, rows=len(data), epsilon=None, delta=None)
    if private:
        plan = replace(plan, noise_multiplier=1.0, delta=1e-5)
    return Training(settings, replace(plan, steps=steps), data, seeds)


def require_repeatable(settings: Hyperparameters, data: Examples, private: bool) -> None:
    small = settings.model_copy(update={"batch_size": settings.kind.timed_batches[0]})
    first, second = (short_training(small, data, (0,), private, 2).run() for _ in range(2))
    if not torch.equal(first.engine.weights, second.engine.weights):
        raise InputError(
            f"training the model {settings.model} twice gave different weights, so a resumed "
            "study would differ from an unbroken one. Avoid layers without a deterministic "
            "kernel, or set device: cpu."
        )
