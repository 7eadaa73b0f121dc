"""What noise, batch size, epochs and learning rate amount to under a budget.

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
from mimicdp.privacy.tuning import conversion_cost, step_divergences
from mimicdp.search.outcome import Outcome

SCHEDULE = ("noise_multiplier", "batch_size", "epochs", "learning_rate", "max_seconds")
ORDERS = (2, 3, 4, 6, 8, 11, 16, 24, 40)
# The distance that a factor of e in each quantity counts for.
TRAVEL, SIGNAL, STEPS = 1.5, 2.0, 0.5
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


def schedule_features(rows: list[dict[str, Any]], budget: SearchBudget) -> list[np.ndarray]:
    """The logs of how far the weights travel, of the signal in the noise, and of the steps."""
    column = partial(_column, rows)
    batch = column("batch_size", budget.rows).clip(max=budget.rows)
    rate, noise = batch / budget.rows, column("noise_multiplier", math.nan)
    in_time = column("max_seconds", math.inf) / np.polyval(budget.step_seconds, batch)
    planned = column("epochs", 1) / rate
    steps, learning_rate = np.minimum(planned, in_time), column("learning_rate", 1)
    if budget.delta is None:
        return [TRAVEL * np.log(learning_rate * steps), *(STEPS * np.log([steps, batch]))]
    calibrated = np.isnan(noise)
    # By the central limit theorem, steps * rate**2 * (exp(noise**-2) - 1) is what is spent.
    whole_budget = max(budget.allowed_steps(np.ones(1), np.ones(1))[0], 1e-9)
    noise = np.where(calibrated, np.log1p(whole_budget / (planned * rate**2)) ** -0.5, noise)
    steps = np.where(calibrated, steps, np.minimum(steps, budget.allowed_steps(rate, noise)))
    steps = steps.clip(0.1)
    # Adam scales mostly noisy gradients to one size, so the weights move as in a random walk.
    exponent = np.array([0.5 if row["optimizer"] == "adam" else 1 for row in rows])
    travel, signal = learning_rate * steps**exponent, rate * np.sqrt(steps) / noise
    return [TRAVEL * np.log(travel), SIGNAL * np.log(signal), STEPS * np.log(steps)]
