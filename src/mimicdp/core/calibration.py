"""Turning a model's raw log odds into calibrated ones."""

from dataclasses import dataclass

import numpy as np

from mimicdp.core.logistic import fit_logistic

FEWEST_CASES = 10  # patients in the rarer class; with fewer, only the intercept is fitted
SMALLEST_SLOPE = 0.01  # a positive slope keeps the order of the risks, and so each label's AUC
OUTLIER_REACH = 10.0  # in log odds


@dataclass(frozen=True, eq=False)
class Calibration:
    """A slope and an intercept for each label."""

    slope: np.ndarray
    intercept: np.ndarray

    @classmethod
    def identity(cls, labels: int) -> "Calibration":
        return cls(np.ones(labels), np.zeros(labels))

    def apply(self, logits: np.ndarray) -> np.ndarray:
        return logits * self.slope + self.intercept

    @classmethod
    def fit(cls, logits: np.ndarray, labels: np.ndarray, patients: np.ndarray) -> "Calibration":
        """Platt's scaling of each label, on rows that the model was not trained on."""
        lines = []
        for x, y in zip(logits.T.astype(np.float64), labels.T, strict=True):
            known = ~np.isnan(y)
            lines.append(_line(x[known], y[known] == 1, patients[known]) if known.any() else (1, 0))
        return cls(*np.array(lines, np.float64).T)


def _line(logits: np.ndarray, positive: np.ndarray, patients: np.ndarray) -> tuple[float, float]:
    cases = min(len(np.unique(patients[rows])) for rows in (positive, ~positive))
    fits_slope = cases >= FEWEST_CASES and logits.min() < logits.max()
    # Targets just short of 0 and 1 keep the line finite where the classes do not overlap.
    targets = np.where(positive, 1 - 1 / (positive.sum() + 2), 1 / ((~positive).sum() + 2))
    slopes = (SMALLEST_SLOPE, np.inf) if fits_slope else (1, 1)
    return fit_logistic(_without_outliers(logits), targets, slopes)


def _without_outliers(logits: np.ndarray) -> np.ndarray:
    """One mistyped lab value can give a logit of thousands, which would flatten the slope."""
    low, high = np.quantile(logits, [0.05, 0.95])
    reach = max(high - low, OUTLIER_REACH)
    return logits.clip(low - reach, high + reach)
