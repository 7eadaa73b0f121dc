"""The files of events, the roles of their columns, and reading them piece by piece."""

import codecs
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

import numpy as np

from mimicdp.config.data import DataSettings, TableSettings
from mimicdp.config.events import EventSettings
from mimicdp.core.errors import InputError
from mimicdp.core.progress import progress
from mimicdp.data.cohort import Purpose
from mimicdp.data.locations import data_location, event_files, meds_root
from mimicdp.data.reading.chunks import Chunk, parse_chunk
from mimicdp.data.reading.layout import TableFile, key
from mimicdp.data.reading.query import pieces
from mimicdp.data.reading.sheet import Sheet, listed
from mimicdp.data.reading.sniffing import is_parquet, sniff
from mimicdp.data.reading.text import SAMPLE_BYTES, encoding_of, open_bytes
from mimicdp.data.sources.events import meds_format
from mimicdp.data.sources.events.variables import plain
from mimicdp.data.sources.table import names
from mimicdp.data.sources.table.dialect import settle_row_names

# What each column is called if the config does not say. The first names are those of MEDS.
USUAL_NAMES = {
    "patient": ("subject_id", "patient", "patient_id"),
    "time": ("time",),
    "variable": ("code", "variable"),
    "value": ("numeric_value", "value"),
}
VALUE_NAMES = (*USUAL_NAMES["value"], "valuenum", "value_as_number", "result", "result_value")


@dataclass(frozen=True)
class EventFiles:
    """A long table has a column of variables. A wide one has a column for each variable."""

    tables: Sequence[TableFile]
    patient: str
    time: str
    variable: str | None
    values: Sequence[str]  # of a long table, one column or none
    is_meds: bool = False

    def spelt(self, name: str) -> str:
        """MEDS's codes keep their spelling. Other names are typed by people, in many ways."""
        return name if self.is_meds else plain(name)

    def sheets(self) -> Iterator[Sheet]:
        """Yield the used columns of some rows at a time."""
        used = [self.patient, self.time, *filter(None, [self.variable]), *self.values]
        total, done = sum(table.path.stat().st_size for table in self.tables), 0
        with progress("Events", total, "byte") as report:
            for table in self.tables:
                for sheet, read in _sheets(table, used):
                    yield sheet
                    report(done + read)
                done += table.path.stat().st_size


def open_events(settings: DataSettings, purpose: Purpose) -> EventFiles:
    """Check every header. For a release, no part of the dialect is guessed from the rows."""
    path, options, samples = data_location(settings), settings.events, settings.table
    if not (paths := event_files(settings)):
        raise InputError(f"{path} holds no CSV or Parquet file of events.")
    if root := meds_root(path):
        meds_format.check_events(root, paths)
    declared = {role: name for role in USUAL_NAMES if (name := getattr(options, role))}
    possible = [*declared.values(), *filter(None, [samples.patient]), *chain(*USUAL_NAMES.values())]
    with naming_event_keys():
        first = sniff_events(paths[0], possible, options, private=purpose.private)
        if purpose.columns is not None:  # new events may have the usual names, or another layout
            absent = [role for role, name in declared.items() if first.missing([name])]
            options = options.model_copy(update=dict.fromkeys(absent))
        # The header is the first line with these two names, whatever any later line holds.
        likely = _roles([first], options, samples)
        needed = [likely.patient, likely.time]
        tables = [sniff_events(path, needed, options, private=purpose.private) for path in paths]
    files = _roles(tables, options, samples)
    for table in tables:
        table.require([files.patient, files.time, *filter(None, [files.variable]), *files.values])
        if not files.variable and _named(table) != _named(tables[0]):
            differing = listed(sorted(_named(table) ^ _named(tables[0])))
            raise InputError(
                f"{table.path} and {tables[0].path} differ in the columns {differing}. Give all "
                "the files of a wide table the same columns."
            )
    if files.variable and not files.values and not root:
        _refuse_unread_values(files, options)
    return replace(files, is_meds=bool(root))


def _refuse_unread_values(files: EventFiles, options: EventSettings) -> None:
    """Without a column of values, every measurement would be taken for a code."""
    known = {files.patient, files.time, files.variable, *map(key, options.ignore)}
    if others := [name for name in sorted(_named(files.tables[0]) - known) if not is_id(name)]:
        raise InputError(
            f"{files.tables[0].path}: name its column of values in events.value. If it has only "
            f"codes, list {listed(others)} in events.ignore."
        )


def sniff_events(
    path: Path, expected: Sequence[str], options: EventSettings, *, private: bool = False
) -> TableFile:
    if not options.encoding and not is_parquet(path):
        encoding = "utf-8" if private else encoding_of_start(path)
        options = options.model_copy(update={"encoding": encoding})
    table = sniff(path, expected, options)
    header = Sheet(str(path), table.columns, {}, 0, dialect=table.dialect)
    settle_row_names(header, options, private=private)
    return table


@contextmanager
def naming_event_keys() -> Iterator[None]:
    """The shared readers advise on the keys of `table`, which the events have too."""
    try:
        yield
    except InputError as error:
        message = str(error).replace("your own table", "your events")
        for name in ("encoding", "decimal", "row_names"):
            message = message.replace(f"table.{name}", f"events.{name}")
        raise InputError(message) from None


def encoding_of_start(path: Path) -> str:
    with open_bytes(path) as (content, _):
        found = codecs.lookup(encoding_of(content.read(SAMPLE_BYTES))).name
    return "utf-8" if found == "ascii" else found


def _roles(tables: list[TableFile], options: EventSettings, samples: TableSettings) -> EventFiles:
    first = tables[0]

    def column(role: str, *others: str | None) -> str | None:
        if declared := getattr(options, role):
            return key(declared)
        usual = map(key, [*filter(None, others), *USUAL_NAMES[role]])
        return next((name for name in usual if name in first.columns), None)

    patient, time = column("patient", samples.patient), column("time")
    if patient is None or time is None:
        role = "time" if patient else "patient"
        raise InputError(
            f"{first.path} has no column named {USUAL_NAMES[role][0]!r}. Name its column of "
            f"{role}s in events.{role}. Its columns are {listed(first.columns)}."
        )
    variable, value = column("variable"), column("value")
    unnamed = [name for name in first.columns if name in VALUE_NAMES]
    if (value or unnamed) and not (variable and value):
        raise InputError(
            f"{first.path} has a column of values, {value or unnamed[0]!r}, as a long table does. "
            f"Name its columns in events.variable and events.value: {listed(first.columns)}."
        )
    if variable:
        return EventFiles(tables, patient, time, variable, [value] if value else [])
    # A wide table may hold the samples' own columns too, and a label must never be a feature.
    roles = [patient, time, *samples.labels, *samples.ignore, samples.split, samples.id]
    taken = set(map(key, filter(None, [*roles, samples.patient, *options.ignore])))
    measured = [name for name in sorted(_named(first) - taken) if not is_id(name)]
    return EventFiles(tables, patient, time, None, measured)


def is_id(name: str) -> bool:
    return bool(names.PATIENT.fullmatch(name) or names.SURE_ID.fullmatch(name))


def _named(table: TableFile) -> set[str]:
    return {name for name in table.columns if not names.UNNAMED.fullmatch(name)}


def _sheets(table: TableFile, used: Sequence[str]) -> Iterator[tuple[Sheet, int]]:
    """Yield each piece, with the bytes of the file read so far."""
    places, before = sorted({table.columns.index(name) for name in used}), 0
    header = tuple(table.columns[place] for place in places)
    for piece, read in pieces(table, places):
        rows, lines = parse_chunk(table, piece, places) if isinstance(piece, Chunk) else piece, None
        if isinstance(piece, Chunk) and len(rows) == piece.lines:
            lines = piece.lines_before + 1 + np.arange(len(rows))
        origin = (
            f"{table.path}, after its first {before:,} data rows" if before else str(table.path)
        )
        columns = dict(zip(header, rows.columns, strict=True))
        yield Sheet(origin, header, columns, len(rows), lines, table.dialect), read
        before += len(rows)
