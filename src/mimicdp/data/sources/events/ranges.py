"""Searches and statistics in many overlapping ranges of one array.

A patient with a sample for each hour has as many windows as hours. Adding up each window afresh
would cost the square of the stay's length. Here n values cost at most n log n, however many
ranges there are.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from mimicdp.data.windows import describe


def search(values: np.ndarray, start: np.ndarray, stop: np.ndarray, at: np.ndarray) -> np.ndarray:
    """For each sorted range values[start:stop], the position after its last value up to `at`."""
    found = start.astype(np.int64)
    for power in reversed(range(int(np.max(stop - start, initial=0)).bit_length())):
        tried = found + ((1 << power) - 1)
        passed = (values.take(tried, mode="clip") <= at) & (tried < stop)
        found += passed * (1 << power)
    return found


def positions(start: np.ndarray, count: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """All positions of the ranges, end to end, and the number of the range that each is in."""
    owner = np.repeat(np.arange(len(start)), count)
    return np.arange(len(owner)) + np.repeat(start - np.cumsum(count) + count, count), owner


def statistics(
    values: np.ndarray, origin: np.ndarray, start: np.ndarray, stop: np.ndarray
) -> np.ndarray:
    """The window statistics of each values[start:stop], none of which may be empty.

    Each range is cut at its roundest position in binary, counted from `origin`, and summed outwards
    from that pivot. Overlapping ranges mostly share their pivot, and so their running sums (this is
    a disjoint sparse table). Unlike a difference of two running sums, the result is untouched, to
    the bit, by any value outside the range.
    """
    first, last = start - origin, stop - 1 - origin
    level = np.maximum(np.frexp(first ^ last)[1] - 1, 0)
    pivot = origin + (last >> level << level)
    after = _outwards(values, pivot, stop - 1 - pivot)
    before = _outwards(values[::-1], len(values) - 1 - pivot, pivot - start)
    count = stop - start
    # Powers of the distance from the pivot's value stay small where those of the values would not.
    shift, square, cube = (before[2:] + after[2:]) / count
    m2 = np.maximum(square - shift * shift, 0)
    m3 = cube - shift * (3 * m2 + shift * shift)
    low, high = np.minimum(before[0], after[0]), np.maximum(before[1], after[1])
    return describe(low, high, values[pivot] + shift, m2, m3, count)


def _outwards(values: np.ndarray, pivot: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Five rows on each values[pivot : pivot + steps + 1]: its minimum, its maximum, and the sums
    of the first three powers of its differences from values[pivot]."""
    reach = np.zeros(len(values), np.int64)
    np.maximum.at(reach, pivot, steps + 1)
    pivots = np.flatnonzero(reach)
    # Runs of about one length are computed together, as the rows of a matrix.
    rounding = 1 << np.maximum(np.frexp(reach[pivots])[1] - 2, 0)
    widths = -(-reach[pivots] // rounding) * rounding
    padded = np.concatenate([values, np.zeros(widths.max())])
    running, place, used = np.empty((5, widths.sum())), reach, 0
    for width in np.unique(widths):
        starts = pivots[widths == width]
        place[starts] = used + width * np.arange(len(starts))
        block = running[:, used : (used := used + width * len(starts))]
        _accumulate(sliding_window_view(padded, width)[starts], block)
    return running.take(place[pivot] + steps, axis=1)


def _accumulate(runs: np.ndarray, out: np.ndarray) -> None:
    low, high, *sums = (row.reshape(runs.shape) for row in out)
    np.minimum.accumulate(runs, axis=1, out=low)
    np.maximum.accumulate(runs, axis=1, out=high)
    difference = runs - runs[:, :1]
    square = difference * difference
    for power, total in zip((difference, square, square * difference), sums, strict=True):
        np.cumsum(power, axis=1, out=total)
