"""The arithmetic of the bootstrap: sort once, then treat a resample as a weight per patient."""

from collections.abc import Callable, Iterator
from functools import lru_cache

import numpy as np
from scipy import sparse, special

from mimicdp.core.logistic import log_odds
from mimicdp.core.metrics import METRICS, Metric, RowMean, calibration_line

AVERAGES = ("macro", "micro", "weighted")
BLOCK = 100  # resamples that are scored together
STRIDE = 16  # see `_running_sum`
MOST_IN_32_BITS = 2**23  # entries whose resampled counts still add up exactly

# Weights (patients, resamples) -> values, with the resamples along the last axis.
Scorer = Callable[[np.ndarray], np.ndarray]


def resample_counts(patients: int, resamples: int) -> Iterator[np.ndarray]:
    """How often each patient is drawn, in blocks of (patients, resamples).

    The counts are the same on every call, which pairs models.
    """
    generator = np.random.default_rng(0)
    for start in range(0, resamples, BLOCK):
        draws = generator.integers(patients, size=(min(BLOCK, resamples - start), patients))
        counts = [np.bincount(draw, minlength=patients) for draw in draws]
        yield np.array(counts, np.uint8).T.copy()


@lru_cache(maxsize=2)
def whole_then_resampled(patients: int, resamples: int) -> list[np.ndarray]:
    """Counts under which a statistic's first draw is its value on the data as it is."""
    return [np.ones((patients, 1), np.uint8), *resample_counts(patients, resamples)]


def _tally(level: np.ndarray, owner: np.ndarray, levels: int, patients: int) -> sparse.csr_array:
    """A map from the patients' weights to their sum at each level, and a spare last level."""
    ones = np.ones(len(level), np.float32 if len(level) <= MOST_IN_32_BITS else np.float64)
    return sparse.csr_array((ones, (level, owner)), ((levels // STRIDE + 1) * STRIDE, patients))


def _by_patient(terms: np.ndarray, owner: np.ndarray, patients: int) -> np.ndarray:
    """Sum (terms, rows) to (terms, patients)."""
    return np.array([np.bincount(owner, term, patients) for term in terms], np.float32)


def _running_sum(table: np.ndarray) -> np.ndarray:
    """`cumsum(axis=0)`, overwriting `table`. NumPy's own is not vectorised, and far slower."""
    runs = table.reshape(-1, STRIDE, table.shape[1])
    for index in range(1, STRIDE):
        runs[:, index] += runs[:, index - 1]
    runs[1:] += runs[:-1, -1:].cumsum(axis=0)
    return runs.reshape(table.shape)


def _column_products(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->j", left, right, dtype=np.float64)


def _auroc(labels: np.ndarray, scores: np.ndarray, owner: np.ndarray, patients: int) -> Scorer:
    """The levels are the distinct scores of the positives. `owner` is each score's patient."""
    positive, negative = labels == 1, labels == 0
    levels, level_of = np.unique(scores[positive], return_inverse=True)
    positives = _tally(level_of, owner[positive], len(levels), patients)
    # A negative counts once from the level that ties with it, and twice above.
    reach = [levels.searchsorted(scores[negative], side) for side in ("left", "right")]
    negatives = _tally(np.concatenate(reach), np.tile(owner[negative], 2), len(levels), patients)

    def score(weights: np.ndarray) -> np.ndarray:
        found, below = positives @ weights, _running_sum(negatives @ weights)
        return _column_products(found, below) / (found.sum(axis=0).astype(float) * below[-1])

    return score


def _auprc(labels: np.ndarray, scores: np.ndarray, owner: np.ndarray, patients: int) -> Scorer:
    positive, known = labels == 1, ~np.isnan(labels)
    levels, level_of = np.unique(-scores[positive], return_inverse=True)
    positives = _tally(level_of, owner[positive], len(levels), patients)
    everyone = _tally(levels.searchsorted(-scores[known]), owner[known], len(levels), patients)

    def score(weights: np.ndarray) -> np.ndarray:
        new = positives @ weights
        found, flagged = _running_sum(new.copy()), _running_sum(everyone @ weights)
        return _column_products(new, found / flagged.clip(min=1, out=flagged)) / found[-1]

    return score


def _slope(labels: np.ndarray, scores: np.ndarray, owner: np.ndarray, patients: int) -> Scorer:
    """A resample's calibration slope is one Newton step from the slope of all the data."""
    known = ~np.isnan(labels)
    slope, intercept = calibration_line(labels[known] == 1, scores[known])
    if np.isnan(slope):
        return lambda weights: np.full(weights.shape[1], np.nan)
    x = log_odds(scores[known])
    fitted = special.expit(slope * x + intercept)
    error, variance = labels[known] - fitted, fitted * (1 - fitted)
    x -= np.average(x, weights=variance)  # so that the sums below do not cancel in 32 bits
    terms = np.array([error, error * x, variance, variance * x, variance * x**2])
    sums = _by_patient(terms, owner[known], patients)

    def score(weights: np.ndarray) -> np.ndarray:
        g0, g1, h00, h01, h11 = sums @ weights
        return slope + (h00 * g1 - h01 * g0) / (h00 * h11 - h01**2)

    return score


_BY_LABEL = {
    METRICS["auroc"]: _auroc,
    METRICS["auprc"]: _auprc,
    METRICS["calibration_slope"]: _slope,
}


def _scorer(
    metric: Metric, labels: np.ndarray, scores: np.ndarray, owner: np.ndarray, patients: int
) -> Scorer:
    if metric in _BY_LABEL:
        pairs = zip(labels.T, scores.T, strict=True)
        scorers = [_BY_LABEL[metric](*pair, owner, patients) for pair in pairs]
        return lambda weights: np.array([each(weights) for each in scorers])
    if isinstance(metric.score, RowMean):
        known = ~np.isnan(labels)
        terms = np.where(known, metric.score.term(labels == 1, scores), 0)
        sums, sizes = (_by_patient(each.T, owner, patients) for each in (terms, known))
        return lambda weights: (sums @ weights) / (sizes @ weights)

    def resample_by_resample(weights: np.ndarray) -> np.ndarray:
        drawn = (np.arange(len(labels)).repeat(each[owner].astype(int)) for each in weights.T)
        return np.transpose([metric.by_label(labels[each], scores[each]) for each in drawn])

    return resample_by_resample


def _draws(scorer: Scorer, counts: list[np.ndarray]) -> np.ndarray:
    with np.errstate(invalid="ignore", divide="ignore"):
        values = np.hstack([scorer(block.astype(np.float32)) for block in counts]).astype(float)
    return np.where(np.isfinite(values), values, np.nan)


def _average(values: np.ndarray, weights: np.ndarray | float = 1) -> np.ndarray:
    """Over the labels that have a value."""
    with np.errstate(invalid="ignore"):
        return np.nansum(values * weights, axis=0) / (~np.isnan(values) * weights).sum(axis=0)


def bootstrap(
    metric: Metric,
    labels: np.ndarray,
    scores: np.ndarray,
    counts: list[np.ndarray],
    patient_of: np.ndarray,
) -> np.ndarray:
    """(resamples, labels + 1): every label, then their macro average."""
    values = _draws(_scorer(metric, labels, scores, patient_of, len(counts[0])), counts)
    return np.vstack([values, _average(values)]).T


def bootstrap_aucs(
    labels: np.ndarray,
    scores: np.ndarray,
    counts: list[np.ndarray],
    patient_of: np.ndarray | None = None,
) -> np.ndarray:
    """(resamples, labels + 3): every label, then AVERAGES over the labels that have an AUC."""
    owner, patients = np.arange(len(labels)) if patient_of is None else patient_of, len(counts[0])
    aucs = _draws(_scorer(METRICS["auroc"], labels, scores, owner, patients), counts)
    positive = _by_patient((labels == 1).T, owner, patients)
    positives = _draws(lambda weights: positive @ weights, counts)
    together = _auroc(labels.ravel(), scores.ravel(), owner.repeat(labels.shape[1]), patients)
    return np.vstack([aucs, _average(aucs), _draws(together, counts), _average(aucs, positives)]).T


def point_aucs(labels: np.ndarray, scores: np.ndarray) -> np.ndarray:
    return bootstrap_aucs(labels, scores, [np.ones((len(labels), 1))])[0]


def interval(draws: np.ndarray, alpha: float = 0.05) -> tuple[float, float]:
    """The percentile interval of the resamples in which the statistic exists."""
    draws = draws[~np.isnan(draws)]
    if not len(draws):
        return np.nan, np.nan
    low, high = np.quantile(draws, [alpha / 2, 1 - alpha / 2])
    return float(low), float(high)
