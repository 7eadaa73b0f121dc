"""Noisy mean gradients of the log loss, clipped by row and then by patient."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from mimicdp.data.private.bounds import private_load
from mimicdp.data.private.calibration import residuals_of
from mimicdp.data.private.counts import Counts
from mimicdp.privacy.ledger import Answer, Ledger
from mimicdp.privacy.sums import Vectors

RESIDUAL_GRID = 2**12
LOAD_SHARE = 0.003  # of the total rho
# The bound on a patient is set so that this many exceed it, times the norm of a gradient's noise.
OVER_LOAD = 100
# Clipping a row at the typical norm biases the fit a little. The bound rises by one such norm for
# this many patients, times the norm of a gradient's noise.
PATIENTS_PER_NORM, MOST_NORMS = 600, 8


@dataclass(frozen=True)
class Gradients:
    """Weights are in units of each label's deviation, so that rare labels count like common ones.

    A row's log odds are those of the prevalence, plus its inputs times the weights over that
    deviation. Near the start, the curvature of the loss is then the inputs' second moment.
    """

    inputs: Vectors
    labels: np.ndarray
    counts: Counts
    clipping: float = 1.0  # the bound on a row's gradient, in typical norms
    load: float = 1.0  # the bound on a patient's; see Vectors.clipped_sum

    @property
    def deviations(self) -> np.ndarray:
        counts = self.counts
        known = np.minimum((counts.positives + counts.negatives) / counts.rows, 1)
        return np.sqrt(counts.prevalence * (1 - counts.prevalence) * known)

    def logits(self, weights: np.ndarray) -> np.ndarray:
        return self.inputs.times(weights / self.deviations) + special.logit(self.counts.prevalence)

    def noise(self, norm: float, rho: float) -> float:
        """The deviation of the noise on each entry of a gradient."""
        return self._unit(norm) / math.sqrt(2 * rho)

    def bounded(self, directions: Vectors, norm: float, ledger: Ledger) -> "Gradients":
        """With bounds on rows and on patients that suit the noise and the first gradients."""
        residuals = self._residuals(np.zeros((self.inputs.width, self.labels.shape[1])))
        noise = math.sqrt(directions.width * residuals.shape[1] / (2 * ledger.rho))
        clipping = np.clip(self.counts.patients / (PATIENTS_PER_NORM * noise), 1, MOST_NORMS)
        by_row = replace(self, clipping=float(clipping))
        tolerated = min(OVER_LOAD * noise, self.counts.patients / 2)
        bound, rho = by_row._bound(norm), LOAD_SHARE * ledger.rho
        load = private_load("clipping bound", directions, residuals, bound, tolerated, ledger, rho)
        return replace(by_row, load=load)

    def measure(
        self,
        look: str,
        weights: np.ndarray,
        directions: Vectors,
        norm: float,
        ledger: Ledger,
        rho: float,
    ) -> Answer:
        """The gradient along `directions`: a linear map of the inputs, of typical `norm`."""
        total = directions.clipped_sum(self._residuals(weights), self._bound(norm), self.load)
        answer, unit = ledger.measure(look, total, rho), self._unit(norm)
        return Answer(answer.values * unit, answer.noise * unit)

    def _residuals(self, weights: np.ndarray) -> np.ndarray:
        residuals = residuals_of(self.logits(weights), self.labels)
        residuals *= np.minimum(1 / self.deviations, 100) * RESIDUAL_GRID
        return np.rint(residuals, out=residuals)

    def _bound(self, norm: float) -> float:
        """At the start, a residual is typically 1 for each label."""
        return self.clipping * norm * math.sqrt(self.labels.shape[1]) * RESIDUAL_GRID

    def _unit(self, norm: float) -> float:
        return self._bound(norm) * self.load / (RESIDUAL_GRID * self.counts.allowances)
