"""Logistic regression by full-batch private gradient descent, with settings that need no tuning."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from mimicdp.data.private.counts import Counts
from mimicdp.privacy.ledger import Ledger
from mimicdp.privacy.sums import Vectors

RESIDUAL_GRID = 2**16
# For rows with a mean squared norm of 1, this is stable however correlated the columns are.
MAX_LEARNING_RATE = 4.0
MIN_STEPS, MAX_STEPS = 10, 100
LOGIT_NOISE = 0.6  # training lasts until noise alone would move a typical logit by this much
CLIPPING = 1.5  # in norms of a typical gradient at the start
CALIBRATION_ROUNDS = 3


@dataclass(frozen=True)
class DescentPlan:
    steps: int
    learning_rate: float
    clipping_bound: float
    patients: float
    row_norm: float  # the root mean square, by which the rows are in effect divided


def schedule_for(counts: Counts, row_norm: float, rho: float) -> DescentPlan:
    """Every argument is public, or a noisy answer."""
    patients, prevalence = counts.patients, counts.prevalence
    bound = CLIPPING * math.sqrt((prevalence * (1 - prevalence)).sum())
    gradient_noise = bound / (patients * math.sqrt(2 * rho))
    # With Nesterov's momentum, T steps go as far as T * T / 8 plain ones.
    distance = 8 * LOGIT_NOISE / gradient_noise
    steps = min(max(math.ceil(math.sqrt(distance / MAX_LEARNING_RATE)), MIN_STEPS), MAX_STEPS)
    return DescentPlan(
        steps, min(distance / steps**2, MAX_LEARNING_RATE), bound, patients, row_norm
    )


def descend(
    rows: Vectors,
    labels: np.ndarray,
    start: np.ndarray,
    plan: DescentPlan,
    ledger: Ledger,
    rho: float,
) -> np.ndarray:
    """Weights, as inputs x labels."""
    weights = ahead = start
    bound = plan.clipping_bound * plan.row_norm
    rate = plan.learning_rate * bound / (plan.patients * plan.row_norm**2)
    for step in range(plan.steps):
        total = rows.clipped_sum(_residuals(rows.times(ahead), labels), bound * RESIDUAL_GRID)
        gradient = ledger.measure("gradients", total, rho / plan.steps).values
        previous, weights = weights, ahead - rate * gradient
        ahead = weights + step / (step + 3) * (weights - previous)
    return weights


def calibrate(
    rows: Vectors,
    labels: np.ndarray,
    weights: np.ndarray,
    counts: Counts,
    ledger: Ledger,
    rho: float,
) -> np.ndarray:
    """The shift of each label's logit that makes the mean risk the prevalence.

    Clipping shrinks the gradients of the rarer class most, so descent alone underrates it.
    """
    logits, shift = rows.times(weights), np.zeros(labels.shape[1])
    ones, bound = Vectors(np.ones((len(labels), 1)), rows.rows_of_patient), math.sqrt(len(shift))
    for _ in range(CALIBRATION_ROUNDS):
        total = ones.clipped_sum(_residuals(logits + shift, labels), bound * RESIDUAL_GRID)
        answer = ledger.measure("calibration", total, rho / CALIBRATION_ROUNDS)
        excess, noise = answer.values[0] * bound, answer.noise * bound
        # Adding the noise to both counts keeps a label with few cases from being thrown far.
        positives, negatives = counts.positives + noise, counts.negatives + noise
        excess = excess.clip(-0.8 * positives, 0.8 * negatives)
        shift = shift - np.log1p(excess / positives) + np.log1p(-excess / negatives)
    return shift


def _residuals(logits: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """An unknown label has none."""
    residuals = np.rint((special.expit(logits) - labels) * RESIDUAL_GRID)
    residuals[np.isnan(residuals)] = 0
    return residuals
