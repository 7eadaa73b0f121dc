"""Derives the inputs of the warm-start guide from noise, batch size, epochs and learning rate.

These estimates only steer a search, over hundreds of candidates at once. The steps and the epsilon
of a training always come from its Plan.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np

from mimicdp.config.study import Study
from mimicdp.privacy.accounting import conversion_cost, step_divergences
from mimicdp.search.outcome import Outcome

SCHEDULE = ("noise_multiplier", "batch_size", "epochs", "learning_rate", "max_seconds")
ORDERS = (2, 3, 4, 6, 8, 11, 16, 24, 40)
# How many length scales of the guide's kernel a factor of e in each quantity counts for.
DISTANCE, SIGNAL, STEPS, SHRINKAGE = 1.5, 2.0, 0.5, 0.8
SLIGHT_SHRINKAGE = 0.3  # much less than this is as good as no weight decay
STEP_OVERHEAD = 300  # a step takes about as long as this many more rows would


@dataclass(frozen=True)
class SearchBudget:
    rows: float
    epsilon: float | None
    delta: float | None
    step_seconds: tuple[float, float]  # per row of the batch, and for any step

    @classmethod
    def of(cls, study: Study, own: Sequence[Outcome], pilot: Sequence[Outcome]) -> Self:
        timed = [each for each in (*pilot, *own) if each.steps]
        sizes = np.array([[each.expected_batch_size, 1] for each in timed])
        seconds = np.array([each.train_seconds[0] / each.steps[0] for each in timed]).clip(1e-9)
        line = np.linalg.lstsq(sizes / seconds[:, None], np.ones(len(timed)))[0].clip(1e-12)
        rows = round(timed[0].expected_batch_size / timed[0].sample_rate)
        return cls(rows, study.epsilon, study.delta, (line[0], line[1]))

    def allowed_steps(self, rate: np.ndarray, noise: np.ndarray) -> np.ndarray:
        if self.epsilon is None or self.delta is None:
            return np.full(len(rate), np.inf)
        steps = np.full(len(rate), 0.0)
        for order in ORDERS:
            if (left := self.epsilon - conversion_cost(order, self.delta)) > 0:
                divergence = step_divergences(rate, noise.clip(0.5), order).clip(1e-15)
                steps = np.maximum(steps, left / divergence)
        return steps


def _column(rows: list[dict[str, Any]], name: str, otherwise: float) -> np.ndarray:
    return np.array(
        [row[name] if isinstance(row[name], int | float) else otherwise for row in rows]
    )


def cost_per_row(rows: list[dict[str, Any]], budget: SearchBudget) -> np.ndarray:
    return 1 + STEP_OVERHEAD / _column(rows, "batch_size", budget.rows).clip(max=budget.rows)


def overspending(rows: list[dict[str, Any]], budget: SearchBudget) -> np.ndarray:
    """0 where epsilon allows a step. Elsewhere it is over 1, and grows with the cost of a step."""
    rate = _column(rows, "batch_size", budget.rows).clip(max=budget.rows) / budget.rows
    noise = _column(rows, "noise_multiplier", math.nan)
    steps = budget.allowed_steps(rate, np.nan_to_num(noise, nan=1)).clip(1e-15)
    return np.where((steps >= 1) | np.isnan(noise), 0, 1 - np.log(steps))


@dataclass(frozen=True)
class _Schedules:
    """The schedules of many candidates, as arrays."""

    batch: np.ndarray
    noise: np.ndarray
    steps: np.ndarray  # those that the epochs, epsilon and any time limit allow
    learning_rate: np.ndarray
    is_adam: np.ndarray


def _schedules(rows: list[dict[str, Any]], budget: SearchBudget) -> _Schedules:
    column = partial(_column, rows)
    batch = column("batch_size", budget.rows).clip(max=budget.rows)
    rate, noise = batch / budget.rows, column("noise_multiplier", math.nan)
    in_time = column("max_seconds", math.inf) / np.polyval(budget.step_seconds, batch)
    planned = column("epochs", 1) / rate
    steps = np.minimum(planned, in_time)
    if budget.delta is not None:
        calibrated = np.isnan(noise)
        # By the central limit theorem, steps * rate**2 * (exp(noise**-2) - 1) is what is spent.
        whole_budget = max(budget.allowed_steps(np.ones(1), np.ones(1))[0], 1e-9)
        noise = np.where(calibrated, np.log1p(whole_budget / (planned * rate**2)) ** -0.5, noise)
        steps = np.where(calibrated, steps, np.minimum(steps, budget.allowed_steps(rate, noise)))
        steps = steps.clip(0.1)
    is_adam = np.array([row["optimizer"] == "adam" for row in rows])
    return _Schedules(batch, noise, steps, column("learning_rate", 1), is_adam)


def schedule_features(
    rows: list[dict[str, Any]], budget: SearchBudget, *, with_decay: bool = False
) -> list[np.ndarray]:
    """The logs of the distance that the weights move, the signal-to-noise ratio, and the steps.

    `with_decay` adds the shrinkage that weight decay causes over a private training.
    """
    each = _schedules(rows, budget)
    if budget.delta is None:
        distance = each.learning_rate * each.steps
        return [DISTANCE * np.log(distance), *(STEPS * np.log([each.steps, each.batch]))]
    # Adam scales mostly noisy gradients to one size, so the weights move as in a random walk.
    distance = each.learning_rate * each.steps ** np.where(each.is_adam, 0.5, 1)
    signal = each.batch / budget.rows * np.sqrt(each.steps) / each.noise
    features = [DISTANCE * np.log(distance), SIGNAL * np.log(signal), STEPS * np.log(each.steps)]
    if with_decay:
        features.append(SHRINKAGE * np.log(_shrinkage(rows, each) + SLIGHT_SHRINKAGE))
    return features


def _shrinkage(rows: list[dict[str, Any]], each: _Schedules) -> np.ndarray:
    """The factors of e by which weight decay alone would shrink a weight during the training."""
    # Adam divides the decay, like the gradient, by the size of the noise. So a decay that suits
    # one clipping bound stops all learning at a bound a hundred times smaller.
    noise = each.noise * _column(rows, "clipping_bound", 1) / each.batch
    decay = _column(rows, "weight_decay", 0) / np.where(each.is_adam, noise, 1)
    return each.learning_rate * each.steps * decay
