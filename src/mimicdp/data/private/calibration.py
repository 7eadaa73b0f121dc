"""A slope and an intercept for each label's log odds, fitted privately to the training rows.

Clipping shrinks the gradients of the rarer class most, so training alone underrates that class and
misjudges how far apart the classes are.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from mimicdp.core.calibration import Calibration
from mimicdp.data.private.bounds import private_load
from mimicdp.data.private.counts import Counts
from mimicdp.privacy.ledger import Answer, Ledger
from mimicdp.privacy.sums import Patients, Vectors

GRID = 2**14  # steps to a residual of 1
LONGER = 4  # these few sums can afford this many times training's cap on a patient's rows
# Shares of the budget for calibration. Cheap steps come first, while the answer is clearly far.
LOAD_SHARE, ROUGH_SHARE = 0.05, 0.04
FEWEST_ROUGH_STEPS, MOST_ROUGH_STEPS = 2, 10
CLEAR = 4.0  # deviations of the noise
FINAL_SHARES = (0.3, 0.7)  # of what is left then
CURVATURE_SHARE = 0.25  # of each step
# For the slope, a row's log odds are taken in units that follow their spread, and are limited.
UNITS, LONGEST_LEVER = (0.3, 3.0), 1.6
MAX_SHIFT, MAX_STRETCH = 1.5, (0.6, 2.0)  # in one step
LARGEST_LOGIT = 1e6


def residuals_of(logits: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Each risk less its label, and 0 where the label is unknown."""
    residuals = special.expit(logits)
    residuals -= labels
    residuals[np.isnan(residuals)] = 0
    return residuals


@dataclass(frozen=True)
class _Estimate:
    """A row's log odds are those of the prevalence, plus `level`, plus `slope` times its spread."""

    centre: np.ndarray  # the log odds of the prevalence
    level: np.ndarray
    slope: np.ndarray
    unit: np.ndarray

    def terms(
        self, spread: np.ndarray, labels: np.ndarray, slopes: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each row's gradient and curvature of the log loss, on the grid."""
        distance = self.level + self.slope * spread
        lever = (distance / self.unit).clip(-LONGEST_LEVER, LONGEST_LEVER)
        residuals = residuals_of(self.centre + distance, labels)
        weights = np.abs(residuals) * (1 - np.abs(residuals))
        gradient = [residuals, residuals * lever] if slopes else [residuals]
        curvature = [weights, weights * lever, weights * lever * lever] if slopes else [weights]
        return np.rint(GRID * np.hstack(gradient)), np.rint(GRID * np.hstack(curvature))

    def stepped(self, gradient: Answer, curvature: Answer) -> "_Estimate":
        """After one Newton step. The noise damps it, so that a rare label is not thrown far."""
        damping = curvature.noise + gradient.noise
        mass = curvature.values[0].clip(0) + damping
        shift = -gradient.values[0] / mass
        if len(gradient.values) == 1:
            return replace(self, level=self.level + shift.clip(-MAX_SHIFT, MAX_SHIFT))
        pivot = curvature.values[1] / mass
        inertia = (curvature.values[2] - pivot**2 * mass).clip(0) + damping
        torque = gradient.values[1] - pivot * gradient.values[0]
        stretch = (1 - torque / (inertia * self.unit)).clip(*MAX_STRETCH)
        shift = (shift - pivot * self.unit * (stretch - 1)).clip(-MAX_SHIFT, MAX_SHIFT)
        spread = (
            self.unit * stretch * np.sqrt((curvature.values[2].clip(0) + curvature.noise) / mass)
        )
        return _Estimate(
            self.centre,
            self.level * stretch + shift,
            self.slope * stretch,
            (2 * spread).clip(*UNITS),
        )


def private_calibration(
    logits: np.ndarray,
    labels: np.ndarray,
    patients: Patients,
    counts: Counts,
    ledger: Ledger,
    rho: float,
    slopes: bool = True,
) -> Calibration:
    """Take Newton's steps on the log loss, for at most `rho`. Without `slopes`, they stay 1."""
    reserved, centre = ledger.left - rho, special.logit(counts.prevalence)
    spread = np.nan_to_num(logits - centre).clip(-LARGEST_LOGIT, LARGEST_LOGIT)
    estimate = _Estimate(centre, *np.outer([0, 1, UNITS[1]], np.ones(len(centre))))
    sums = _Sums.suiting(estimate.terms(spread, labels, slopes)[0], patients, counts, ledger, rho)

    def measure(rho: float) -> tuple[Answer, Answer]:
        return sums.measure(*estimate.terms(spread, labels, slopes), ledger, rho)

    for step in range(1, MOST_ROUGH_STEPS + 1):
        gradient, curvature = measure(ROUGH_SHARE * rho)
        estimate = estimate.stepped(gradient, curvature)
        if step >= FEWEST_ROUGH_STEPS and np.abs(gradient.values).max() < CLEAR * gradient.noise:
            break
    left = ledger.left - reserved
    for share in FINAL_SHARES:
        estimate = estimate.stepped(*measure(share * left))
    return Calibration(estimate.slope, estimate.level + (1 - estimate.slope) * centre)


@dataclass(frozen=True)
class _Sums:
    """How the rows' terms are clipped. Few rows or patients should be, as that biases the fit."""

    ones: Vectors
    labels: int
    bound: float
    load: float

    @classmethod
    def suiting(
        cls, terms: np.ndarray, patients: Patients, counts: Counts, ledger: Ledger, rho: float
    ) -> "_Sums":
        ones = Vectors.ones(Patients(patients.owners, LONGER * counts.cap if counts.cap > 1 else 1))
        variances = counts.prevalence * (1 - counts.prevalence)
        bound = GRID * max(1.4, 2 * math.sqrt(variances.sum()))
        tolerated, cost = math.sqrt(terms.shape[1] / (2 * rho)), LOAD_SHARE * rho
        # Few patients may be cases, and the noise may hide how many rows they need.
        look, least_rows = "calibration: clipping bound", math.sqrt(counts.cap)
        load = private_load(look, ones, terms, bound, tolerated, ledger, cost, least_rows)
        return cls(ones, len(variances), bound, load)

    def measure(
        self, gradient: np.ndarray, curvature: np.ndarray, ledger: Ledger, rho: float
    ) -> tuple[Answer, Answer]:
        def total(look: str, terms: np.ndarray, bound: float, share: float) -> Answer:
            clipped = self.ones.clipped_sum(terms, bound, self.load)
            answer = ledger.measure(f"calibration: {look}", clipped, share * rho)
            unit = bound * self.load * self.ones.patients.cap / GRID
            return Answer(answer.values.reshape(-1, self.labels) * unit, answer.noise * unit)

        return (
            total("gradient", gradient, self.bound, 1 - CURVATURE_SHARE),
            total("curvature", curvature, self.bound / 2.5, CURVATURE_SHARE),
        )
