"""Bootstrap AUC-ROC: sort once, then treat every resample as a vector of weights."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

AVERAGES = ("macro", "micro", "weighted")
BLOCK = 100


def resample_counts(rows: int, resamples: int) -> Iterator[np.ndarray]:
    """Blocks of (rows, resamples) counts. They are the same on every call, which pairs models."""
    generator = np.random.default_rng(0)
    for start in range(0, resamples, BLOCK):
        draws = generator.integers(rows, size=(min(BLOCK, resamples - start), rows))
        counts = [np.bincount(draw, minlength=rows) for draw in draws]
        yield np.array(counts, np.uint8).T.copy()


class Ranking:
    """One label's scores, as two sparse maps from stays to the distinct positive scores."""

    def __init__(self, labels: np.ndarray, scores: np.ndarray, stay: np.ndarray, rows: int):
        positive, negative = labels == 1, labels == 0
        levels, level_of = np.unique(scores[positive], return_inverse=True)
        shape = (len(levels) + 1, rows)
        ones = np.ones(len(level_of), np.float32)
        self.positives = sparse.csr_array((ones, (level_of, stay[positive])), shape)
        # A negative counts half from the level that ties with it, and whole above.
        reach = [levels.searchsorted(scores[negative], side) for side in ("left", "right")]
        halves = np.full(2 * len(reach[0]), 0.5, np.float32)
        where = (np.concatenate(reach), np.tile(stay[negative], 2))
        self.negatives = sparse.csr_array((halves, where), shape)

    def aucs(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The AUC and the number of positives under each column of weights."""
        positives = self.positives @ weights
        below = (self.negatives @ weights).cumsum(axis=0, dtype=np.float64)
        count = positives.sum(axis=0, dtype=np.float64)
        with np.errstate(invalid="ignore"):
            return np.einsum("ij,ij->j", positives, below) / (count * below[-1]), count


def bootstrap_aucs(
    labels: np.ndarray, scores: np.ndarray, counts: list[np.ndarray], *, micro: bool = True
) -> np.ndarray:
    """(resamples, labels + 3): every label, then AVERAGES over the labels that have an AUC."""
    rows = len(labels)
    stays = np.arange(rows)
    rankings = [Ranking(*pair, stays, rows) for pair in zip(labels.T, scores.T, strict=True)]
    pooled = None
    if micro:
        pooled = Ranking(labels.ravel(), scores.ravel(), stays.repeat(labels.shape[1]), rows)
    return np.vstack([_block(rankings, pooled, block.astype(np.float32)) for block in counts])


def _block(rankings: list[Ranking], pooled: Ranking | None, weights: np.ndarray) -> np.ndarray:
    aucs, positives = np.array([ranking.aucs(weights) for ranking in rankings]).swapaxes(0, 1)
    defined = ~np.isnan(aucs)
    with np.errstate(invalid="ignore"):
        macro = np.nansum(aucs, axis=0) / defined.sum(axis=0)
        weighted = np.nansum(aucs * positives, axis=0) / (positives * defined).sum(axis=0)
    micro = pooled.aucs(weights)[0] if pooled else np.full_like(macro, np.nan)
    return np.vstack([aucs, macro, micro, weighted]).T


def point_aucs(labels: np.ndarray, scores: np.ndarray) -> np.ndarray:
    return bootstrap_aucs(labels, scores, [np.ones((len(labels), 1))])[0]


def interval(draws: np.ndarray, alpha: float = 0.05) -> tuple[float, float]:
    """The percentile interval of the resamples in which the statistic exists."""
    draws = draws[~np.isnan(draws)]
    if not len(draws):
        return np.nan, np.nan
    low, high = np.quantile(draws, [alpha / 2, 1 - alpha / 2])
    return float(low), float(high)
