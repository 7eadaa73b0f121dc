"""Observations -> six statistics in seven windows of each variable, and an hourly series."""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np

from mimicdp.core.columns import STATISTICS, WINDOWS, Column
from mimicdp.data.cohort import HourlySeries

MARGIN_HOURS = 1e-6


class Summary:
    """Gathers features and series batch by batch. A stay's values must come in one batch."""

    def __init__(self, stays: int, variables: Sequence[str]) -> None:
        self.variables = variables
        self.columns = [Column.in_window(*each) for each in product(variables, WINDOWS, STATISTICS)]
        self.features = np.full((stays, len(self.columns)), np.nan, np.float32)
        self.observed = np.zeros(stays, bool)
        no_rows = np.empty(0, np.int32)
        self._hourly = [(no_rows, no_rows, np.empty((0, len(variables)), np.float32))]

    def add(
        self, stay: np.ndarray, variable: np.ndarray, hours: np.ndarray, value: np.ndarray
    ) -> None:
        """Values must be in time order within a stay's variable, as that fixes every sum."""
        if not len(stay):
            return
        channel = stay.astype(np.int64) * len(self.variables) + variable
        order = np.argsort(channel, kind="stable")
        channel, hours, value = channel[order], hours[order], value[order]
        by_channel = self.features.reshape(-1, len(WINDOWS), len(STATISTICS))
        starts = run_starts(channel)
        by_channel[channel[starts]] = _window_statistics(starts, hours, value)
        self.observed[stay] = True
        self._hourly.append(last_in_hour(channel, hours, value, len(self.variables)))

    def counts(self, variable: str) -> np.ndarray:
        """How many values of the variable each stay has."""
        position = self.columns.index(Column.in_window(variable, "all", "len"))
        return np.nan_to_num(self.features[:, position])

    def series(self) -> HourlySeries:
        stay, hour, values = (np.concatenate(parts) for parts in zip(*self._hourly, strict=True))
        return HourlySeries(stay, hour, values, self.variables)


def run_starts(values: np.ndarray) -> np.ndarray:
    """Where each run of equal values begins. No value may be negative."""
    return np.flatnonzero(np.diff(values, prepend=-1))


def _window_statistics(starts: np.ndarray, hours: np.ndarray, value: np.ndarray) -> np.ndarray:
    """Windows span each channel's own first to last observation, so none is empty."""
    lengths = np.diff(starts, append=len(hours))
    channel = np.repeat(np.arange(len(starts)), lengths)
    first, last = hours[starts], hours[starts + lengths - 1]
    statistics = []
    for end, edge in window_edges(first, last, MARGIN_HOURS):
        edges = np.repeat(edge, lengths)
        inside = hours < edges if end == "first" else hours > edges
        statistics.append(_statistics(channel[inside], value[inside]))
    return np.stack(statistics, axis=1)


def window_edges(
    first: np.ndarray, last: np.ndarray, margin: float
) -> Iterator[tuple[str, np.ndarray]]:
    """For each window, the end of the span that it touches, and the time of its other edge."""
    for end, share in WINDOWS.values():
        span = (last - first) * share / 100
        yield end, first + span + margin if end == "first" else last - span - margin


def _statistics(channel: np.ndarray, value: np.ndarray) -> np.ndarray:
    # bincount adds strictly in order, and the rest is correctly rounded arithmetic (no pow),
    # so the result is the same to the bit on any machine and numpy version.
    count = np.bincount(channel)
    starts = np.cumsum(count) - count
    low, high = np.minimum.reduceat(value, starts), np.maximum.reduceat(value, starts)
    mean = np.bincount(channel, value) / count
    deviation = value - np.repeat(mean, count)
    square = deviation * deviation
    m2 = np.bincount(channel, square) / count
    m3 = np.bincount(channel, square * deviation) / count
    return describe(low, high, mean, m2, m3, count)


def describe(
    low: np.ndarray,
    high: np.ndarray,
    mean: np.ndarray,
    m2: np.ndarray,
    m3: np.ndarray,
    count: np.ndarray,
) -> np.ndarray:
    """A row of STATISTICS for each window, given its second and third central moments."""
    std = np.sqrt(m2)
    varies = (low < high) & (m2 > np.square(1e-15 * mean)) & (m2 * std > 0)
    skew = np.divide(m3, m2 * std, out=np.zeros_like(m3), where=varies)
    return np.stack([low, high, mean, std, skew, count], axis=1)


def last_in_hour(
    channel: np.ndarray, hours: np.ndarray, value: np.ndarray, variables: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Stays, hours, and each variable's last value. A channel is one stay's variable."""
    hour = np.maximum(np.floor(hours), 0).astype(np.int64)
    width = hour.max() + 1
    last = np.flatnonzero(np.diff(channel * width + hour, append=-1))
    stay, variable = np.divmod(channel[last], variables)
    slots, row = np.unique(stay * width + hour[last], return_inverse=True)
    values = np.full((len(slots), variables), np.nan, np.float32)
    values[row, variable] = value[last]
    return (slots // width).astype(np.int32), (slots % width).astype(np.int32), values
