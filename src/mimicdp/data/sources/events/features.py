"""Events -> each sample's features and hourly series, from its own window alone."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from mimicdp.core.columns import STATISTICS, WINDOWS
from mimicdp.data.cohort import Encoded, HourlySeries
from mimicdp.data.sources.events import ranges
from mimicdp.data.sources.events.stored import EventRows, Scanned
from mimicdp.data.sources.events.timeline import Timeline
from mimicdp.data.sources.events.times import HOUR
from mimicdp.data.sources.events.variables import FIXED, TIMED, Variable
from mimicdp.data.windows import MARGIN_HOURS, last_in_hour, run_starts, window_edges

YEAR = 365.25 * 24 * HOUR
BATCH = 1 << 17  # values at a time: few enough for the processor's cache


class Windows(NamedTuple):
    """For each pair of a sample and a variable, the range of sorted events that it may use."""

    sample: np.ndarray
    slot: np.ndarray
    origin: np.ndarray  # where the record's events of this variable begin
    start: np.ndarray
    stop: np.ndarray

    def take(self, rows: np.ndarray | slice) -> "Windows":
        return Windows(*(column[rows] for column in self))


def encode(
    found: Scanned, timeline: Timeline, variables: Sequence[Variable], series_hours: int
) -> Encoded:
    """The variables' columns for every sample, and their series unless `series_hours` is 0."""
    columns = [column for each in variables for column in each.columns]
    widths = np.array([len(each.columns) for each in variables], int)
    offsets = dict(zip(variables, np.cumsum(widths) - widths, strict=True))
    features = np.full((len(timeline.record), len(columns)), np.nan, np.float32)
    fixed = [each for each in variables if each.kind in FIXED]
    features[:, [offsets[each] for each in fixed]] = fixed_columns(found, timeline, fixed)
    if not (timed := [each for each in variables if each.kind in TIMED]):
        return Encoded(features, columns)
    offset = np.array([offsets[each] for each in timed])
    numeric = np.array([each.kind == "numeric" for each in timed])
    features[:, offset[~numeric]] = 0
    slots = found.slots(timed)
    hourly: list[tuple[np.ndarray, np.ndarray, np.ndarray]] = []
    for bucket in found.buckets.read("Features"):
        events, windows = _windows(EventRows.of(bucket), slots, len(timed), timeline)
        codes = windows.take(~numeric[windows.slot])
        features[codes.sample, offset[codes.slot]] = codes.stop - codes.start
        for batch, statistics in _statistics(events, windows.take(numeric[windows.slot])):
            places = offset[batch.slot, None] + np.arange(statistics.shape[1])
            features[batch.sample[:, None], places] = statistics
        if series_hours:
            hourly += _hourly(events, windows, timeline, numeric, series_hours)
    series = _series(hourly, len(features), timed, series_hours) if series_hours else None
    return Encoded(features, columns, series)


def fixed_columns(found: Scanned, timeline: Timeline, variables: Sequence[Variable]) -> np.ndarray:
    """Samples x variables: whether the record has a code, its greatest value, or the age."""
    kinds = np.array([each.kind for each in variables], str)
    values = np.full((len(timeline.patient), len(variables)), np.nan)
    values[:, kinds == "fixed_code"] = 0
    slots = found.slots(variables)
    for events in found.fixed:
        events = events.take(slots[events.variable] >= 0)
        slot = slots[events.variable]
        cases = [kinds[slot] == "fixed_code", kinds[slot] == "birth"]
        np.fmax.at(
            values,
            (events.record, slot),
            np.select(cases, [1, -events.time], events.value.astype(float)),
        )
    values = values[timeline.record]
    age = (timeline.time[:, None] + values[:, kinds == "birth"]) / YEAR
    values[:, kinds == "birth"] = np.where(age >= 0, age, np.nan)
    return values


def _windows(
    events: EventRows, slots: np.ndarray, variables: int, timeline: Timeline
) -> tuple[EventRows, Windows]:
    """The events of the chosen variables in order, and each window that holds any."""
    events = events._replace(variable=slots[events.variable])
    used = np.flatnonzero((events.variable >= 0) & (timeline.samples_per_record > 0)[events.record])
    channel = events.record[used].astype(np.int64) * variables + events.variable[used]
    channel, events = _sorted(channel, events, used)
    starts = run_starts(channel)
    stops = np.append(starts[1:], len(channel))
    sample, owner = timeline.samples_of(events.record[starts])
    origin, until = starts[owner], timeline.time[sample]
    stop = ranges.search(events.time, origin, stops[owner], until)
    start = ranges.search(events.time, origin, stop, until - timeline.lookback - 1)
    windows = Windows(sample, events.variable[origin], origin, start, stop)
    return events, windows.take(start < stop)


def _sorted(
    channel: np.ndarray, events: EventRows, rows: np.ndarray
) -> tuple[np.ndarray, EventRows]:
    """Sort by channel, time and value, so that the order of a file's rows changes nothing."""
    # Most files are in time order already, and a stable sort of small numbers is linear.
    codes, distinct = pd.factorize(channel, sort=True)
    order = np.argsort(codes.astype(np.min_scalar_type(len(distinct))), kind="stable")
    codes, events = codes[order], events.take(rows[order])
    time, value = events.time, events.value
    falls = (time[1:] < time[:-1]) | ((time[1:] == time[:-1]) & (value[1:] < value[:-1]))
    unsorted = np.zeros(len(distinct), bool)
    unsorted[codes[1:][falls & (codes[1:] == codes[:-1])]] = True
    if (again := np.flatnonzero(unsorted[codes])).size:
        moved = again[np.lexsort((value[again], time[again], codes[again]))]
        time[again], value[again] = time[moved], value[moved]
    return codes, events


def _batches(group: np.ndarray, cost: np.ndarray) -> Iterator[slice]:
    """Cut rows into batches that cost about BATCH, never within a run of one group."""
    starts = run_starts(group)
    cuts = starts[run_starts((np.cumsum(cost) - cost)[starts] // BATCH)]
    return (slice(*ends) for ends in pairwise([*cuts, len(group)]))


def _statistics(events: EventRows, windows: Windows) -> Iterator[tuple[Windows, np.ndarray]]:
    """Yield some windows at a time, with a row of statistics for each."""
    new_values = np.diff(windows.stop, prepend=0)
    for rows in _batches(windows.origin, new_values + 4 * len(WINDOWS)):
        batch = windows.take(rows)
        low, high = batch.origin[0], batch.stop.max()
        time, value = events.time[low:high], events.value[low:high].astype(np.float64)
        start, stop = batch.start - low, batch.stop - low
        edges = list(window_edges(time[start], time[stop - 1], MARGIN_HOURS * HOUR))
        opens = np.array([end == "first" for end, _ in edges])
        at = np.column_stack([edge for _, edge in edges]).astype(np.int64)
        start, stop, origin = (
            np.repeat(each, len(edges)) for each in (start, stop, batch.origin - low)
        )
        cut, opens = ranges.search(time, start, stop, at.ravel()), np.tile(opens, len(at))
        found = ranges.statistics(
            value, origin, np.where(opens, start, cut), np.where(opens, cut, stop)
        )
        yield batch, found.reshape(-1, len(WINDOWS) * len(STATISTICS))


def _hourly(
    events: EventRows, windows: Windows, timeline: Timeline, numeric: np.ndarray, hours: int
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Yield rows of the series. Hours end at the prediction time, in the hour numbered `hours`."""
    windows = windows.take(np.argsort(windows.sample, kind="stable"))
    until = timeline.time[windows.sample]
    start = ranges.search(events.time, windows.start, windows.stop, until - hours * HOUR - 1)
    count, channel = windows.stop - start, windows.sample * len(numeric) + windows.slot
    value = np.where(numeric[events.variable], events.value, 1)
    for rows in _batches(windows.sample, count):
        at, owner = ranges.positions(start[rows], count[rows])
        if len(at):
            hour = hours - (until[rows][owner] - events.time[at]) // HOUR
            yield last_in_hour(channel[rows][owner], hour, value[at], len(numeric))


def _series(
    parts: list[tuple[np.ndarray, np.ndarray, np.ndarray]],
    samples: int,
    variables: Sequence[Variable],
    hours: int,
) -> HourlySeries:
    """Every series runs from its first observation, in hour 0, to the prediction time."""
    open_ended = np.ones(samples, bool)
    for sample, hour, _ in parts:
        open_ended[sample[hour == hours]] = False
    last = np.flatnonzero(open_ended).astype(np.int32)
    empty = np.full((len(last), len(variables)), np.nan, np.float32)
    parts.append((last, np.full(len(last), hours, np.int32), empty))
    sample, hour, values = (np.concatenate(each) for each in zip(*parts, strict=True))
    first = np.full(samples, hours, np.int32)
    np.minimum.at(first, sample, hour)
    return HourlySeries(sample, hour - first[sample], values, [v.hourly_name for v in variables])
