"""Newton-like steps that keep every noisy gradient, for when patients are many.

Where the loss is quadratic with curvature M, the gradient g at weights w gives M w - g, an
observation of M times the best weights. Its noise is known. Each step averages all observations so
far, and moves to the posterior mean under a learned prior. So there is no stopping time to tune.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mimicdp.core.calibration import Calibration
from mimicdp.privacy.ledger import Answer, Ledger
from mimicdp.training.additive.gradients import Gradients
from mimicdp.training.additive.prior import Likelihood, Prior
from mimicdp.training.additive.whitening import NORM_SHARE, Whitened, whiten, with_intercept

STEPS = 20
# Later gradients are taken nearer the answer, so they get more of the budget.
STEP_SHARES = np.arange(1, STEPS + 1) ** 2 / np.sum(np.arange(1, STEPS + 1) ** 2)
# The loss's curvature at the start, as a share of the second moment. Clipping flattens it.
CURVATURE = 0.4
FLATTENING = 3.0  # the mean squared log odds at which it has fallen by a factor of sqrt(2)
SAMPLING = 1.0  # the variance of a row's clipped gradient, in curvatures
START_DEVIATION = 1.5  # of the log odds, under the first prior
MOST_DISCOUNT = 0.3  # of a calibration's slope
LEARN_FROM, AIM_AFTER = 3, 7  # steps


@dataclass(frozen=True)
class Overfit:
    """For each label, the variance of the log odds over the rows, and the part due to chance."""

    variance: np.ndarray
    chance: np.ndarray

    def discounted(self, calibration: Calibration, mean: np.ndarray) -> Calibration:
        """A calibration on the training rows, with the slope that new rows would have given.

        The shrinkage is van Houwelingen and le Cessie's (1990). `mean` is the mean log odds before
        calibration, and the mean risk stays as it is, by the probit approximation.
        """
        variance = self.variance * calibration.slope**2
        kept = 1 - self.chance / np.maximum(variance, self.chance / MOST_DISCOUNT + 1e-12)
        level = np.sqrt((8 + np.pi * variance * kept**2) / (8 + np.pi * variance))
        slope = kept * calibration.slope
        return Calibration(slope, level * calibration.apply(mean) - slope * mean)


def newton(
    gradients: Gradients,
    rows: Whitened,
    moment: np.ndarray,
    levels: Sequence[np.ndarray],
    ledger: Ledger,
    rho: float,
) -> tuple[np.ndarray, Overfit]:
    """Weights, as inputs x labels, and how far they fit the training rows by chance."""
    rho -= NORM_SHARE * ledger.rho
    prior = _first_prior(moment, gradients.deviations)
    weights = np.zeros((len(moment), len(prior.labels)))
    seen = _Observations(np.zeros_like(moment), np.zeros_like(weights), np.zeros_like(weights))
    independent_rows = math.sqrt(gradients.counts.rows * gradients.counts.patients)
    for step, share in enumerate(STEP_SHARES, 1):
        look = f"gradients: step {step}"
        answer = gradients.measure(look, weights, rows.vectors, rows.norm, ledger, share * rho)
        seen.add(moment @ weights, answer, rows.matrix)
        curvature = _curvature(gradients, moment, weights)
        posterior = prior.posterior(seen.evidence(curvature, moment, independent_rows))
        weights = posterior.weights
        if step >= LEARN_FROM:
            prior = prior.learned(posterior, levels)
        if step == AIM_AFTER:
            rows = whiten(gradients.inputs, _aimed(prior, moment), moment, gradients.counts, ledger)
    variance = np.sum(weights[:-1] * (moment[:-1, :-1] @ weights[:-1]), axis=0)
    chance = posterior.label_freedom.diagonal() / independent_rows
    squares = gradients.deviations**2
    return weights, Overfit(variance / squares, chance / squares)


@dataclass
class _Observations:
    """Sums over the steps so far. The last two are weighted by each step's precision."""

    precision: np.ndarray
    positions: np.ndarray  # the second moment times the weights
    gradients: np.ndarray

    def add(self, position: np.ndarray, gradient: Answer, whitening: np.ndarray) -> None:
        root = whitening / gradient.noise
        self.precision += root @ root.T
        self.positions += root @ (root.T @ position)
        self.gradients += root @ gradient.values / gradient.noise

    def evidence(self, curvature: float, moment: np.ndarray, rows: float) -> Likelihood:
        """What they say of the weights, once the sampling of rows is added to their noise."""
        relative = curvature * self.precision @ moment
        both = np.hstack([relative, curvature * self.positions - self.gradients])
        both = np.linalg.solve(np.eye(len(moment)) + SAMPLING / rows * relative, both)
        return Likelihood(*np.hsplit(curvature * moment @ both, [len(moment)]))


def _curvature(gradients: Gradients, moment: np.ndarray, weights: np.ndarray) -> float:
    """The curvature over the second moment. It falls as the log odds spread and risks grow sure."""
    squared_log_odds = np.sum(weights * (moment @ weights), axis=0) / gradients.deviations**2
    flattening = math.sqrt(1 + min(np.median(squared_log_odds), 16) / FLATTENING)
    return CURVATURE * math.sqrt(gradients.clipping) / flattening


def _first_prior(moment: np.ndarray, deviations: np.ndarray) -> Prior:
    total = START_DEVIATION**2 * np.mean(deviations**2)
    variances = np.full(len(moment), total / moment.diagonal()[:-1].sum())
    variances[-1] = 4 * total / moment[-1, -1]
    return Prior(variances, np.eye(len(deviations)))


def _aimed(prior: Prior, moment: np.ndarray) -> np.ndarray:
    """A whitening that gives more of the budget to the inputs that have mattered so far."""
    sizes = moment.diagonal()[:-1]
    wanted = prior.variances[:-1] + 0.05 * np.average(prior.variances[:-1], weights=sizes)
    deviations = np.sqrt(wanted)[:, None]
    values, axes = np.linalg.eigh(deviations * moment[:-1, :-1] * deviations.T)
    matrix = deviations * axes / np.sqrt(values.clip(0) + 0.3 * values.mean())
    return with_intercept(matrix, moment)
