"""A centre and a scale for each column, found privately and without bounds from the user.

A histogram of orders of magnitude finds a column of any size. Histograms of equal bins then close
in on the middle 80% of its values, until that spans enough bins to be measured.
"""

from dataclasses import dataclass

import numpy as np

from mimicdp.privacy.ledger import Ledger
from mimicdp.privacy.sums import histograms

LIMIT = 2.5  # standard scores are limited to this
MAGNITUDES = 4.0 ** np.arange(-64, 65)
BINS = 16
# Shares of the budget for scales. Most columns are settled early, so the later rounds need little.
MAGNITUDE_SHARE = 0.3
ROUND_SHARES = (0.25, 0.15, *[0.03] * 10)
MIDDLE = (0.1, 0.5, 0.9)
MIDDLE_IN_DEVIATIONS = 2.56  # its width in a normal distribution


@dataclass(frozen=True)
class ColumnScale:
    """What is known of a column. `edges` are the bins to try next, while it is unsettled."""

    centre: float
    scale: float
    edges: np.ndarray | None = None
    sparse: bool = False  # a quarter or more of its values are zero


# With too few values to find, a column still tells positive from zero or missing.
_SIGN_ONLY = ColumnScale(0.0, MAGNITUDES[0])


def private_scales(
    columns: list[np.ndarray], rows_of_patient: np.ndarray, ledger: Ledger, rho: float
) -> list[ColumnScale]:
    if not columns:
        return []
    total = histograms(map(_magnitude_bins, columns), len(MAGNITUDES), rows_of_patient)
    answer = ledger.measure("scales: orders of magnitude", total, rho * MAGNITUDE_SHARE)
    estimates = [_from_magnitudes(counts, answer.noise) for counts in answer.values]
    for number, share in enumerate(ROUND_SHARES, 1):
        unsettled = {i: each.edges for i, each in enumerate(estimates) if each.edges is not None}
        if not unsettled:
            break
        bins = (_equal_bins(columns[index], edges) for index, edges in unsettled.items())
        total = histograms(bins, BINS, rows_of_patient)
        answer = ledger.measure(f"scales: histogram {number}", total, rho * share)
        for (index, edges), counts in zip(unsettled.items(), answer.values, strict=True):
            estimates[index] = _refined(estimates[index], edges, counts, answer.noise)
    return [each if each.edges is None else _one_value(each) for each in estimates]


def _magnitude_bins(column: np.ndarray) -> np.ndarray:
    """Bin 0 is for zeros, and bin i for sizes up to MAGNITUDES[i]."""
    bins = 1 + MAGNITUDES[1:-1].searchsorted(np.abs(column))
    return np.select([np.isnan(column), column == 0], [-1, 0], bins)


def _equal_bins(column: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """The end bins take all that lies beyond them. Zeros have been counted already."""
    return np.where(np.isnan(column) | (column == 0), -1, edges[1:-1].searchsorted(column))


def _from_magnitudes(counts: np.ndarray, noise: float) -> ColumnScale:
    zeros, found = counts[0], _above_noise(counts[1:], noise, evidence=2.5)
    if not found.any():
        return _SIGN_ONLY
    sure = (found - noise).clip(0)  # one bin too far would make the range four times too wide
    top = MAGNITUDES[1 + np.cumsum(sure).searchsorted(MIDDLE[-1] * sure.sum())]
    sparse = zeros > max(found.sum() / 3, 3 * noise)
    return ColumnScale(0.0, top / LIMIT, np.linspace(-top, top, BINS + 1), sparse)


def _refined(
    before: ColumnScale, edges: np.ndarray, counts: np.ndarray, noise: float
) -> ColumnScale:
    found = _above_noise(counts, noise, evidence=1.5)
    if not found.any():
        return ColumnScale(before.centre, before.scale)
    low, median, high = np.interp(MIDDLE, np.cumsum([0, *found]) / found.sum(), edges)
    width = edges[1] - edges[0]
    if before.sparse:  # flags and counts keep 0 as their centre
        top = max(-low, high)
        closer = np.linspace(-top, top, BINS + 1) if top < 1.5 * width else None
        return ColumnScale(0.0, top / LIMIT, closer, sparse=True)
    if high - low >= 2.5 * width:
        return ColumnScale(median, (high - low) / MIDDLE_IN_DEVIATIONS)
    return ColumnScale(median, width, np.linspace(low - width / 2, high + width / 2, BINS + 1))


def _one_value(estimate: ColumnScale) -> ColumnScale:
    """Most rows share one value. Its rounding to 32 bits must not count as a departure from it."""
    return ColumnScale(estimate.centre, max(estimate.scale, abs(estimate.centre) / 1000))


def _above_noise(counts: np.ndarray, noise: float, evidence: float) -> np.ndarray:
    """The counts of the run of bins that most exceeds the noise, and zeros elsewhere.

    All are zeros unless that excess is at least `evidence` times the noise.
    """
    excess = np.cumsum([0, *(counts - noise)])
    gain = excess - np.minimum.accumulate(excess)
    end = gain.argmax()
    start, found = excess[: end + 1].argmin(), np.zeros(len(counts))
    if gain[end] >= evidence * noise:
        found[start:end] = counts[start:end].clip(0)
    return found
