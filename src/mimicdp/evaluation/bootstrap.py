"""The bootstrap: sort once, then treat every resample as a vector of weights."""

from collections.abc import Callable, Iterator
from functools import lru_cache

import numpy as np
from scipy import sparse

from mimicdp.core.metrics import METRICS, Metric, RowMean
from mimicdp.evaluation.cache import Cache

AVERAGES = ("macro", "micro", "weighted")
BLOCK = 100  # resamples that are scored together
STRIDE = 16  # see `_running_sum`
MOST_IN_32_BITS = 2**23  # entries whose resampled counts still add up exactly

# Weights (rows, resamples) -> values, with the resamples along the last axis.
Scorer = Callable[[np.ndarray], np.ndarray]


def resample_counts(rows: int, resamples: int) -> Iterator[np.ndarray]:
    """Blocks of (rows, resamples) counts. They are the same on every call, which pairs models."""
    generator = np.random.default_rng(0)
    for start in range(0, resamples, BLOCK):
        draws = generator.integers(rows, size=(min(BLOCK, resamples - start), rows))
        counts = [np.bincount(draw, minlength=rows) for draw in draws]
        yield np.array(counts, np.uint8).T.copy()


@lru_cache(maxsize=2)
def whole_then_resampled(rows: int, resamples: int) -> list[np.ndarray]:
    """Counts under which a statistic's first draw is its value on the rows as they are."""
    return [np.ones((rows, 1), np.uint8), *resample_counts(rows, resamples)]


def _tally(level: np.ndarray, row: np.ndarray, levels: int, rows: int) -> sparse.csr_array:
    """A map from the rows' weights to their sum at each level, with a spare level at the end."""
    ones = np.ones(len(level), np.float32 if len(level) <= MOST_IN_32_BITS else np.float64)
    return sparse.csr_array((ones, (level, row)), ((levels // STRIDE + 1) * STRIDE, rows))


def _running_sum(table: np.ndarray) -> np.ndarray:
    """`cumsum(axis=0)`, overwriting `table`. NumPy's own is not vectorised, and far slower."""
    runs = table.reshape(-1, STRIDE, table.shape[1])
    for index in range(1, STRIDE):
        runs[:, index] += runs[:, index - 1]
    runs[1:] += runs[:-1, -1:].cumsum(axis=0)
    return runs.reshape(table.shape)


def _column_products(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->j", left, right, dtype=np.float64)


def _auroc(labels: np.ndarray, scores: np.ndarray, row: np.ndarray, rows: int) -> Scorer:
    """The levels are the distinct scores of the positives; `row` says whose each score is."""
    positive, negative = labels == 1, labels == 0
    levels, level_of = np.unique(scores[positive], return_inverse=True)
    positives = _tally(level_of, row[positive], len(levels), rows)
    # A negative counts once from the level that ties with it, and twice above.
    reach = [levels.searchsorted(scores[negative], side) for side in ("left", "right")]
    negatives = _tally(np.concatenate(reach), np.tile(row[negative], 2), len(levels), rows)

    def score(weights: np.ndarray) -> np.ndarray:
        found, below = positives @ weights, _running_sum(negatives @ weights)
        return _column_products(found, below) / (found.sum(axis=0).astype(float) * below[-1])

    return score


def _auprc(labels: np.ndarray, scores: np.ndarray, row: np.ndarray, rows: int) -> Scorer:
    positive, known = labels == 1, ~np.isnan(labels)
    levels, level_of = np.unique(-scores[positive], return_inverse=True)
    positives = _tally(level_of, row[positive], len(levels), rows)
    everyone = _tally(levels.searchsorted(-scores[known]), row[known], len(levels), rows)

    def score(weights: np.ndarray) -> np.ndarray:
        new = positives @ weights
        found, flagged = _running_sum(new.copy()), _running_sum(everyone @ weights)
        return _column_products(new, found / flagged.clip(min=1, out=flagged)) / found[-1]

    return score


_SORTED_ONCE = {METRICS["auroc"]: _auroc, METRICS["auprc"]: _auprc}


def _scorer(metric: Metric, labels: np.ndarray, scores: np.ndarray) -> Scorer:
    rows = np.arange(len(labels))
    if metric in _SORTED_ONCE:
        pairs = zip(labels.T, scores.T, strict=True)
        scorers = [_SORTED_ONCE[metric](*pair, rows, len(rows)) for pair in pairs]
        return lambda weights: np.array([each(weights) for each in scorers])
    if isinstance(metric.score, RowMean):
        known = ~np.isnan(labels)
        terms = np.where(known, metric.score.term(labels == 1, scores), 0).astype(np.float32)
        return lambda weights: (terms.T @ weights) / (known.T.astype(np.float32) @ weights)

    def resample_by_resample(weights: np.ndarray) -> np.ndarray:
        drawn = (rows.repeat(column.astype(int)) for column in weights.T)
        return np.transpose([metric.by_label(labels[each], scores[each]) for each in drawn])

    return resample_by_resample


def _draws(scorer: Scorer, counts: list[np.ndarray]) -> np.ndarray:
    with np.errstate(invalid="ignore"):
        return np.hstack([scorer(block.astype(np.float32)) for block in counts]).astype(float)


def _average(values: np.ndarray, weights: np.ndarray | float = 1) -> np.ndarray:
    """Over the labels that have a value."""
    with np.errstate(invalid="ignore"):
        return np.nansum(values * weights, axis=0) / (~np.isnan(values) * weights).sum(axis=0)


def bootstrap(
    metric: Metric, labels: np.ndarray, scores: np.ndarray, counts: list[np.ndarray]
) -> np.ndarray:
    """(resamples, labels + 1): every label, then their macro average."""
    values = _draws(_scorer(metric, labels, scores), counts)
    return np.vstack([values, _average(values)]).T


def bootstrap_aucs(labels: np.ndarray, scores: np.ndarray, counts: list[np.ndarray]) -> np.ndarray:
    """(resamples, labels + 3): every label, then AVERAGES over the labels that have an AUC."""
    aucs = _draws(_scorer(METRICS["auroc"], labels, scores), counts)
    positive = (labels == 1).T.astype(np.float32)
    positives = _draws(lambda weights: positive @ weights, counts)
    rows = np.arange(len(labels)).repeat(labels.shape[1])
    pooled = _draws(_auroc(labels.ravel(), scores.ravel(), rows, len(labels)), counts)
    return np.vstack([aucs, _average(aucs), pooled, _average(aucs, positives)]).T


def point_aucs(labels: np.ndarray, scores: np.ndarray) -> np.ndarray:
    return bootstrap_aucs(labels, scores, [np.ones((len(labels), 1))])[0]


def interval(draws: np.ndarray, alpha: float = 0.05) -> tuple[float, float]:
    """The percentile interval of the resamples in which the statistic exists."""
    draws = draws[~np.isnan(draws)]
    if not len(draws):
        return np.nan, np.nan
    low, high = np.quantile(draws, [alpha / 2, 1 - alpha / 2])
    return float(low), float(high)


def intervals(
    metric: str, labels: np.ndarray, scores: np.ndarray, resamples: int, cache: Cache
) -> np.ndarray:
    """Low and high for every label, then for the macro average or, of `auroc`, for AVERAGES."""

    def compute() -> np.ndarray:
        _, *counts = whole_then_resampled(len(labels), resamples)
        if metric == "auroc":
            draws = bootstrap_aucs(labels, scores, counts)
        else:
            draws = bootstrap(METRICS[metric], labels, scores, counts)
        return np.array([interval(column) for column in draws.T])

    return cache.get(compute, "intervals", metric, labels, scores, resamples)


def macro_auc_draws(
    labels: np.ndarray, scores: np.ndarray, members: np.ndarray, resamples: int, cache: Cache
) -> np.ndarray:
    """The macro AUC of the rows in `members`, then its draws as all rows are resampled."""

    def compute() -> np.ndarray:
        counts = [block[members] for block in whole_then_resampled(len(labels), resamples)]
        return bootstrap(METRICS["auroc"], labels[members], scores[members], counts)[:, -1]

    return cache.get(compute, "macro draws", labels, scores, members, resamples)


def with_interval(estimate: np.ndarray) -> tuple[float, float, float]:
    """From a statistic's value followed by its draws."""
    return estimate[0], *interval(estimate[1:])
