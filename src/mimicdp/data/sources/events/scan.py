"""The one pass over the events. Each row is read by itself, and kept if some sample may use it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mimicdp.config.events import EventSettings
from mimicdp.core.errors import InputError
from mimicdp.data.buckets import Buckets
from mimicdp.data.reading import cells
from mimicdp.data.reading.columns import read_ids
from mimicdp.data.reading.sheet import Sheet
from mimicdp.data.sources.events import times
from mimicdp.data.sources.events.files import EventFiles, naming_event_keys
from mimicdp.data.sources.events.samples import Samples
from mimicdp.data.sources.events.stored import EventRows, Scanned
from mimicdp.data.sources.events.timeline import FOREVER, Timeline
from mimicdp.data.sources.events.times import Form
from mimicdp.data.sources.events.values import Piece, RowNames, ValueReader
from mimicdp.data.sources.events.variables import BIRTH, Variable, is_birth, plain
from mimicdp.data.sources.table.dialect import decimal_mark

BYTES_PER_BUCKET, SAMPLES_PER_BUCKET = 2_000_000, 2000
NO_SAMPLE, UNUSED = "rows of patients without a sample", "rows outside every sample's window"
Role = Literal["ignored", "unwanted", "categorical", "numeric"]


def scan_all(
    files: EventFiles,
    samples: Samples,
    options: EventSettings,
    wanted: Sequence[Variable] | None,
    folder: Path,
) -> Scanned:
    """Sort the events into buckets. Without `wanted` variables, all are kept."""
    size = sum(table.path.stat().st_size for table in files.tables)
    count = math.ceil(max(size / BYTES_PER_BUCKET, len(samples.cohort) / SAMPLES_PER_BUCKET))
    found = Scanned(Buckets.in_folder(folder, count), np.zeros(len(samples.records), bool))
    scanner = _Scanner(files, samples, options, _Roles(options, wanted), found)
    with found.buckets.filling() as add, naming_event_keys():
        for sheet in files.sheets():
            if sheet.rows and (parts := list(scanner.events(sheet))):
                events = EventRows(*map(np.concatenate, zip(*parts, strict=True)))
                add(pa.table(events._asdict()), samples.timeline.patient[events.record])
    if not found.dropped:  # every piece with a row adds to these counts, even if it adds 0
        raise InputError(f"{files.tables[0].path} has a header but no rows. Export it again.")
    return found


class _Roles:
    """How each name is read. This follows from the config or the model, never from the rows."""

    def __init__(self, options: EventSettings, wanted: Sequence[Variable] | None) -> None:
        self._ignored = set(map(plain, options.ignore))
        self._ignored_starts = tuple(name[:-1] for name in self._ignored if name.endswith("*"))
        numeric = {plain(each.name) for each in wanted or () if not each.is_code}
        stems = {plain(each.stem) for each in wanted or () if each.is_code}
        self._categorical = set(map(plain, options.categorical)) | (stems - numeric)
        self._wanted = None if wanted is None else {plain(each.name) for each in wanted} | stems
        self.of = cache(self._role)

    def _role(self, name: str) -> Role:
        name = plain(name)
        if name in self._ignored or name.startswith(self._ignored_starts):
            return "ignored"
        if self._wanted is not None and name not in self._wanted:
            return "unwanted"
        return "categorical" if name in self._categorical else "numeric"


@dataclass(frozen=True)
class _Scanner:
    files: EventFiles
    samples: Samples
    options: EventSettings
    roles: _Roles
    found: Scanned

    @cached_property
    def _values(self) -> ValueReader:
        return ValueReader(self.found, self.options.missing, is_wide=not self.files.variable)

    @cached_property
    def _without_lookback(self) -> Timeline:
        return replace(self.samples.timeline, lookback=FOREVER)

    def events(self, sheet: Sheet) -> Iterator[EventRows]:
        name, options = self.files.time, self.options
        record, mark = self._records(sheet), self._decimal(sheet)
        time, form = times.read_times(sheet, name, options.time_format, options.decimal)
        form = form * (known := record >= 0)
        times.refuse_faults(sheet, name, form, self.samples.clock)
        sheet.check()
        usable = known & (self.samples.timeline.uses(record, time) | (form == Form.BLANK))
        self.found.dropped[UNUSED] += int(np.count_nonzero(known & ~usable))
        piece = Piece(sheet, record, time, form, usable, mark)
        yield from (
            self._long(piece, self.files.variable) if self.files.variable else self._wide(piece)
        )

    def _records(self, sheet: Sheet) -> np.ndarray:
        """Each row's record, or -1 if the row is blank or its patient has no sample."""
        name, filled = self.files.patient, sheet.unchecked_copy()
        distinct, places = _distinct(sheet, name)
        ids = read_ids(distinct, name)
        if distinct.has_problems:  # again row by row, to name the line
            filled.drop_empty_rows(sheet.columns)
            read_ids(filled, name)
            filled.check()
        known = self.samples.records.get_indexer(ids).astype(np.int32)
        self.found.has_events[known[known >= 0]] = True
        if (respelt := self.samples.resembles_a_record(ids[known < 0])).any():
            why = "differs from a sample's id only in leading zeros or in case. Spell ids one way"
            sheet.refuse(name, np.isin(places, np.flatnonzero(known < 0)[respelt]), why)
        record = known[places]
        self.found.dropped[NO_SAMPLE] += filled.rows - int(np.count_nonzero(record >= 0))
        return record

    def _decimal(self, sheet: Sheet) -> str:
        """A mark is only ever accepted as the decimal mark, so no row can change its meaning."""
        values = self.files.values
        numeric = [
            name for name in values if self.files.variable or self.roles.of(name) == "numeric"
        ]
        return self.options.decimal or decimal_mark(sheet, numeric) or "."

    def _long(self, piece: Piece, column: str) -> Iterator[EventRows]:
        distinct, places = _distinct(piece.sheet, column)
        written = cells.without_zero_fraction(cells.trimmed(distinct.text(column))).to_pylist()
        names = [
            BIRTH if is_birth(name or "") else self.files.spelt(name or "") for name in written
        ]
        if "" in names:
            blank = np.array([not name for name in names])[places] & piece.usable
            piece.sheet.refuse(column, blank, "is empty. Name the variable, or remove the row")
            piece.sheet.check()
        role = np.array([self.roles.of(name) for name in names])
        # Subgroups need the fixed facts and the birth, whether or not they are features.
        kept = piece.usable & ((role != "unwanted")[places] | (piece.form == Form.BLANK))
        if BIRTH in names:
            at = np.flatnonzero((np.array(names) == BIRTH)[places] & (piece.record >= 0))
            kept[at] = self._without_lookback.uses(piece.record[at], piece.time[at])
        kept &= (role != "ignored")[places]
        named = RowNames(names, role == "categorical", places)
        yield self._values.events(piece, next(iter(self.files.values), None), named, kept)

    def _wide(self, piece: Piece) -> Iterator[EventRows]:
        places = np.zeros(piece.sheet.rows, np.int32)
        for name in self.files.values:
            if (role := self.roles.of(name)) in ("numeric", "categorical"):
                kept = piece.usable & piece.sheet[name].is_valid().to_numpy()
                named = RowNames([plain(name)], np.array([role == "categorical"]), places)
                yield self._values.events(piece, name, named, kept)


def _distinct(sheet: Sheet, name: str) -> tuple[Sheet, np.ndarray]:
    """The column's different cells, and each row's position among them."""
    encoded = pc.dictionary_encode(sheet[name], null_encoding="encode").combine_chunks()
    distinct = Sheet.of(sheet.origin, [(name, pa.chunked_array([encoded.dictionary]))])
    return distinct, encoded.indices.to_numpy()
