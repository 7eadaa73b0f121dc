"""A centre and a scale for each column, found privately and without bounds from the user.

A histogram of orders of magnitude finds a column of any size. Histograms of equal bins then close
in on the middle 80% of its values, until that spans enough bins to be measured. Columns whose
values the noise hides are searched again, apart from the others. Those still hidden have no scale.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from mimicdp.privacy.ledger import Ledger
from mimicdp.privacy.sums import Patients, profiles

LIMIT = 2.5  # standard scores are limited to this
MAGNITUDES = 4.0 ** np.arange(-64, 65)
# What a histogram must show to be believed, in deviations of its noise. Noise alone often stands
# out in one of many bins, so a strange order of magnitude needs the most. The least is asked where
# patients are so few that even a column with a value in every row can hardly show more.
STRANGE_EVIDENCE, USUAL_EVIDENCE, LEAST_EVIDENCE = 8.0, 4.5, 2.5
REFINING_EVIDENCE, CLOSING_EVIDENCE = 1.5, 4.0
USUAL = (MAGNITUDES[1:] > 1e-3) & (MAGNITUDES[1:] < 1e7)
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
    scale: float  # infinite while the noise hides the column's values
    edges: np.ndarray | None = None
    sparse: bool = False  # a quarter or more of its values are zero
    middle: tuple[float, float] = (np.nan, np.nan)  # where most values lie, once that is measured

    @property
    def hidden(self) -> bool:
        return self.scale == np.inf


def private_scales(
    columns: Sequence[np.ndarray],
    patients: Patients,
    allowances: float,
    ledger: Ledger,
    rho: float,
    rare_rho: float,
) -> list[ColumnScale]:
    """Spends at most `rho` on all columns, and `rare_rho` on those that were hidden at first."""
    scales = _search("scales", columns, [None] * len(columns), patients, allowances, ledger, rho)
    hidden = [index for index, each in enumerate(scales) if each.hidden]
    rare, sparse = [columns[at] for at in hidden], [scales[at].sparse for at in hidden]
    again = _search("scales of rare columns", rare, sparse, patients, allowances, ledger, rare_rho)
    for index, scale in zip(hidden, again, strict=True):
        scales[index] = scale
    return scales


def _search(
    look: str,
    columns: Sequence[np.ndarray],
    sparse: Sequence[bool | None],
    patients: Patients,
    allowances: float,
    ledger: Ledger,
    rho: float,
) -> list[ColumnScale]:
    """Zeros are counted only for the columns of which it is not known whether they are sparse."""
    if not columns:
        return []
    bins = map(_magnitude_bins, columns, (each is None for each in sparse))
    total = profiles(bins, len(MAGNITUDES), patients)
    answer = ledger.measure(f"{look}: orders of magnitude", total, rho * MAGNITUDE_SHARE)
    full = allowances / math.sqrt(len(columns)) / answer.noise
    evidence = float(np.clip(full / 3, LEAST_EVIDENCE, USUAL_EVIDENCE))
    estimates = [_from_magnitudes(counts, answer.noise, evidence) for counts in answer.values]
    estimates = [
        each if known is None else replace(each, sparse=known)
        for each, known in zip(estimates, sparse, strict=True)
    ]
    for number, share in enumerate(ROUND_SHARES, 1):
        unsettled = {i: each.edges for i, each in enumerate(estimates) if each.edges is not None}
        if not unsettled:
            break
        bins = map(_equal_bins, (columns[index] for index in unsettled), unsettled.values())
        total = profiles(bins, BINS, patients)
        answer = ledger.measure(f"{look}: histogram {number}", total, rho * share)
        for (index, edges), counts in zip(unsettled.items(), answer.values, strict=True):
            estimates[index] = _refined(estimates[index], edges, counts, answer.noise)
    return [each if each.edges is None else _one_value(each) for each in estimates]


def _magnitude_bins(column: np.ndarray, count_zeros: bool) -> np.ndarray:
    """Bin 0 is for zeros, and bin i for sizes up to MAGNITUDES[i]."""
    bins = 1 + MAGNITUDES[1:-1].searchsorted(np.abs(column))
    return np.select([np.isnan(column), column == 0], [-1, 0 if count_zeros else -1], bins)


def _equal_bins(column: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """The end bins take all that lies beyond them. Zeros have been counted already."""
    return np.where(np.isnan(column) | (column == 0), -1, edges[1:-1].searchsorted(column))


def _from_magnitudes(counts: np.ndarray, noise: float, evidence: float) -> ColumnScale:
    zeros, found = counts[0], _above_noise(counts[1:], noise, STRANGE_EVIDENCE)
    if not found.any():
        found[USUAL] = _above_noise(counts[1:][USUAL], noise, evidence)
    sparse = bool(zeros > max(found.sum() / 3, 3 * noise))
    if not found.any():
        return ColumnScale(0.0, np.inf, sparse=sparse)
    sure = (found - noise).clip(0)  # one bin too far would make the range four times too wide
    top = MAGNITUDES[1 + np.cumsum(sure).searchsorted(MIDDLE[-1] * sure.sum())]
    return ColumnScale(0.0, top / LIMIT, np.linspace(-top, top, BINS + 1), sparse)


def _refined(
    before: ColumnScale, edges: np.ndarray, counts: np.ndarray, noise: float
) -> ColumnScale:
    """The estimate after one histogram. Closing in on noise would shrink the scale to nothing."""
    found = _above_noise(counts, noise, REFINING_EVIDENCE)
    closed_in, strong = before.centre != 0, found.sum() >= CLOSING_EVIDENCE * noise
    if not found.any() or (closed_in and not strong):
        return replace(before, edges=None)
    low, median, high = np.interp(MIDDLE, np.cumsum([0, *found]) / found.sum(), edges)
    width = edges[1] - edges[0]
    clear = strong and found.sum() >= 0.7 * counts.sum()
    signed = median < 0 or found[edges[1:] <= 0].sum() >= CLOSING_EVIDENCE * noise
    middle = (low if signed else max(low, 0), high)
    if before.sparse:  # flags and counts keep 0 as their centre
        top = max(-low, high)
        closer = np.linspace(-top, top, BINS + 1) if clear and top < 1.5 * width else None
        return ColumnScale(
            0.0, top / LIMIT, closer, sparse=True, middle=(min(middle[0], 0), max(high, 0))
        )
    if high - low >= 2.5 * width:
        return ColumnScale(median, (high - low) / MIDDLE_IN_DEVIATIONS, middle=middle)
    if closed_in and not edges[1] < median < edges[-2]:  # on the wrong place
        return replace(before, edges=None)
    closer = np.linspace(low - width / 2, high + width / 2, BINS + 1) if clear else None
    return ColumnScale(median, width, closer, middle=middle)


def _one_value(estimate: ColumnScale) -> ColumnScale:
    """Most rows share one value. Its rounding to 32 bits must not count as a departure from it."""
    return replace(estimate, edges=None, scale=max(estimate.scale, abs(estimate.centre) / 1000))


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
