"""The metrics, one record each. Rows whose label is unknown (NaN) are left out of them all."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from mimicdp.core.logistic import fit_logistic, log_odds


@dataclass(frozen=True)
class Metric:
    title: str
    # From one label's known rows (at least one): which are positive, and their predicted risks.
    # The value is NaN where it is undefined. With `better`, it must lie between 0 and 1.
    score: Callable[[np.ndarray, np.ndarray], float]
    better: Literal["higher", "lower"] | None = None  # without one, no study can select on it
    needs_probabilities: bool = False  # and not merely scores in the right order

    def by_label(self, labels: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """One value per column of `labels`."""
        values = np.full(labels.shape[1], np.nan)
        columns = (each.T.copy() for each in (~np.isnan(labels), labels == 1, scores))
        for column, (known, positive, score) in enumerate(zip(*columns, strict=True)):
            if known.any():
                values[column] = self.score(positive[known], score[known])
        return values

    def macro(self, labels: np.ndarray, scores: np.ndarray) -> float:
        """The mean over the labels that have a value."""
        return float(np.nanmean(self.by_label(labels, scores)))

    def objective(self, labels: np.ndarray, scores: np.ndarray) -> float:
        """What a search maximises. The worst is 0, which is also a failed trial's score."""
        value = self.macro(labels, scores)
        return 1 - value if self.better == "lower" else value


def _auroc(positive: np.ndarray, risk: np.ndarray) -> float:
    """Ties count as half."""
    positives, everyone = np.sort(risk.compress(positive)), np.sort(risk)
    cases, others = len(positives), len(risk) - len(positives)
    if not (cases and others):
        return np.nan
    below = everyone.searchsorted(positives) + everyone.searchsorted(positives, "right")
    return (below.sum() - cases**2) / (2 * cases * others)


def _auprc(positive: np.ndarray, risk: np.ndarray) -> float:
    """Average precision: the mean, over the positives, of the precision at each one's risk."""
    positives = np.sort(risk[positive])
    if not len(positives):
        return np.nan
    found = len(positives) - positives.searchsorted(positives)
    flagged = len(risk) - np.sort(risk).searchsorted(positives)
    return float(np.mean(found / flagged))


def calibration_line(positive: np.ndarray, risk: np.ndarray) -> tuple[float, float]:
    """The slope and intercept of the outcome's logistic regression on the predicted log odds.

    They do not exist unless the risks of the two classes overlap.
    """
    x = log_odds(risk)
    ill, well = x[positive], x[~positive]
    if not (len(ill) and len(well) and ill.min() < well.max() and well.min() < ill.max()):
        return np.nan, np.nan
    return fit_logistic(x, positive)


@dataclass(frozen=True)
class RowMean:
    """A score that is the mean of one term per row, which makes it quick to bootstrap."""

    term: Callable[[np.ndarray, np.ndarray], np.ndarray]

    def __call__(self, positive: np.ndarray, risk: np.ndarray) -> float:
        return float(np.mean(self.term(positive, risk.astype(np.float64))))


METRICS = {
    "auroc": Metric("AUC-ROC", _auroc, "higher"),
    "auprc": Metric("AUC-PR", _auprc, "higher"),
    "brier": Metric(
        "Brier score", RowMean(lambda y, risk: (risk - y) ** 2), "lower", needs_probabilities=True
    ),
    "calibration_slope": Metric(
        "Calibration slope", lambda y, risk: calibration_line(y, risk)[0], needs_probabilities=True
    ),
    "mean_risk": Metric(
        "Mean predicted risk", RowMean(lambda y, risk: risk), needs_probabilities=True
    ),
    "prevalence": Metric("Prevalence", RowMean(lambda y, risk: y)),
}

macro_auc = METRICS["auroc"].macro
