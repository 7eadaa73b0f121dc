"""A table in memory, from text, Parquet or a DataFrame, with a list of all that is wrong in it.

Every table is read this way, apart from those that may be too large for memory.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from mimicdp.config.fields import DialectSettings
from mimicdp.core.errors import InputError
from mimicdp.data.reading.cells import is_text
from mimicdp.data.reading.chunks import parse_fields, warn_of_cut
from mimicdp.data.reading.frames import frame_columns, is_expected
from mimicdp.data.reading.layout import Dialect, TableFile, key
from mimicdp.data.reading.lines import Lines, Row
from mimicdp.data.reading.sniffing import UNDECLARED, sniff
from mimicdp.data.reading.text import open_text

# The parser pays for each column of each batch, so a batch has many rows however wide they are.
BATCH_ROWS, BATCH_CHARACTERS = 1000, 1 << 21
LINES_NAMED = 10


@dataclass
class Sheet:
    """Columns by key, as text or as the numbers that the file stores. Null is an empty cell."""

    origin: str
    header: tuple[str, ...]
    columns: dict[str, pa.ChunkedArray]
    rows: int
    lines: np.ndarray | None = None  # of a text file, the one on which each row starts
    dialect: Dialect | None = None
    skipped: Counter[str] = field(default_factory=Counter)  # lines and rows that are not data
    ends_cleanly: bool = True
    problems: list[str] = field(default_factory=list)
    # Faults of cells: cause -> each column's name, its first such row and its number of them.
    _cells: dict[str, list[tuple[str, int, int]]] = field(default_factory=dict)

    @classmethod
    def of(cls, origin: object, columns: Iterable[tuple[str, pa.ChunkedArray]]) -> "Sheet":
        keyed = [(key(name), column) for name, column in columns]
        rows = len(keyed[0][1]) if keyed else 0
        return cls(str(origin), tuple(name for name, _ in keyed), dict(keyed), rows)

    @property
    def delimiter(self) -> str | None:
        return self.dialect.delimiter if self.dialect else None

    def __contains__(self, name: str) -> bool:
        return key(name) in self.columns

    def __getitem__(self, name: str) -> pa.ChunkedArray:
        return _typed(self.columns[key(name)])

    def text(self, name: str) -> pa.ChunkedArray:
        return _as_text(self[name])

    def keep(self, kept: np.ndarray, why_not: str) -> None:
        if not kept.all():
            self.columns = {name: column.filter(kept) for name, column in self.columns.items()}
            self.lines = None if self.lines is None else self.lines[kept]
            self.skipped[why_not] += self.rows - int(kept.sum())
            self.rows = int(kept.sum())

    def drop_empty_rows(self, names: Iterable[str]) -> None:
        """Leave out the rows that have nothing in any of these columns."""
        filled = np.zeros(self.rows, bool)
        for name in names:
            filled |= self[name].is_valid().to_numpy()
            if filled.all():
                break
        self.keep(filled, "rows with nothing in the columns used")

    def place(self, row: int) -> str:
        return f"data row {row + 1:,}" if self.lines is None else f"line {self.lines[row]}"

    def refuse(self, name: str, wrong: pa.ChunkedArray | np.ndarray, why: str) -> None:
        """Note a fault of some cells, without their values. `check` reports it."""
        if not isinstance(wrong, np.ndarray):
            wrong = wrong.fill_null(False).to_numpy()
        if len(rows := np.flatnonzero(wrong)):
            self._cells.setdefault(why, []).append((name, int(rows[0]), len(rows)))

    def refuse_twins(self, names: Iterable[str]) -> None:
        counts = Counter(self.header)
        for name in sorted({key(name) for name in names if counts[key(name)] > 1}):
            self.problems.append(f"it has two columns named {name!r}. Remove or rename one")

    @property
    def has_problems(self) -> bool:
        return bool(self.problems or self._cells)

    def all_problems(self) -> list[str]:
        return [*self.problems, *self._cell_problems()]

    def unchecked_copy(self) -> "Sheet":
        """The same cells, for a trial reading whose faults are not to be noted on this sheet."""
        return replace(self, problems=[*self.problems], _cells={})

    def check(self) -> None:
        """Raise an InputError that lists every problem, if there is any."""
        problems = self.all_problems()
        if len(problems) == 1:
            raise InputError(f"{self.origin}: {problems[0]}.")
        if problems:
            listed = "".join(f"\n  - {problem}." for problem in problems)
            raise InputError(f"{self.origin} has these problems:{listed}")

    def _cell_problems(self) -> Iterator[str]:
        for why, faults in self._cells.items():
            if len(faults) > 3:
                places = ", ".join(f"{name!r} ({self.place(row)})" for name, row, _ in faults)
                yield f"in each of the columns {places}, a cell {why}"
                continue
            for name, row, count in faults:
                others = f" (and {count - 1:,} more)" if count > 1 else ""
                line = "" if self.lines is None else f". See {self.place(row)}"
                yield f"column {name!r}, data row {row + 1:,}{others}, {why}{line}"


def read_sheet(
    source: Path | pd.DataFrame | Sheet,
    expected: Sequence[str],
    declared: DialectSettings = UNDECLARED,
) -> Sheet:
    """Read every column. The `expected` names help to find the header.

    An index of pandas becomes a column if its name is expected, or if no name is.
    """
    if isinstance(source, Sheet):
        return source
    if isinstance(source, pd.DataFrame):
        sheet = Sheet.of("The table", frame_columns(source, expected))
        return replace(sheet, rows=len(source))
    return load(sniff(source, expected, declared, whole_file=True), expected)


def read_required(path: Path, names: Sequence[str]) -> Sheet:
    """Read a table that must have these columns, and no damaged row."""
    return load_required(sniff(path, names, whole_file=True), names)


def load_required(table: TableFile, names: Sequence[str]) -> Sheet:
    table.require(names)
    sheet = load(table, names)
    sheet.check()
    sheet.drop_empty_rows(names)
    if not sheet.rows:
        raise _no_rows(table.path)
    if not sheet.ends_cleanly and sheet.header[-1] in map(key, names):
        warn_of_cut(table.path)
    return sheet


def load(table: TableFile, expected: Sequence[str]) -> Sheet:
    if table.dialect is None:
        return _from_parquet(table.path, expected)
    return _from_text(table, table.dialect)


def _from_text(table: TableFile, dialect: Dialect) -> Sheet:
    with open_text(table.path, dialect.encoding) as (text, _):
        lines, numbers, parts = Lines(table, text), [], []
        for batch in _batches(lines):
            numbers += [row.line for row in batch]
            content = "".join(row.text for row in batch).encode()
            parts.append(parse_fields(table, content, dialect.fields, range(dialect.fields)))
    if not parts and not lines.faults:
        raise _no_rows(table.path)
    empty = [pa.chunked_array([], pa.string())] * dialect.fields
    columns = pa.concat_tables(parts).columns if parts else empty
    if dialect.row_names and pc.count_distinct(columns.pop(0), "all").as_py() < len(numbers):
        dialect = replace(dialect, other_reading="as likely")  # R never repeats a row name
    header = table.columns[: len(columns)]
    return Sheet(
        str(table.path),
        header,
        dict(zip(header, columns, strict=False)),
        len(numbers),
        np.array(numbers, int),
        dialect,
        lines.skipped,
        lines.ends_cleanly,
        [f"{named_lines(at)}: {cause}" for cause, at in lines.faults.items()],
    )


def _no_rows(path: Path) -> InputError:
    return InputError(f"{path} has a header but no rows. Download or export it again.")


def listed(names: Sequence[str], most: int = 8) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(repr, names[:most])) + more


def named_lines(lines: Sequence[int] | np.ndarray) -> str:
    more = f" and {len(lines) - LINES_NAMED:,} more" if len(lines) > LINES_NAMED else ""
    return f"line{'s' * (len(lines) > 1)} {', '.join(map(str, lines[:LINES_NAMED]))}{more}"


def _batches(rows: Iterable[Row]) -> Iterator[list[Row]]:
    batch, size = [], 0
    for row in rows:
        batch.append(row)
        size += len(row.text)
        if len(batch) >= BATCH_ROWS and size >= BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _from_parquet(path: Path, expected: Sequence[str]) -> Sheet:
    try:
        with path.open("rb") as stored:
            table = pq.ParquetFile(stored).read(use_threads=False)
    except (pa.ArrowException, OSError):
        raise InputError(f"{path} is a damaged Parquet file. Copy it again.") from None
    if not table.num_rows:
        raise _no_rows(path)
    columns = list(zip(table.column_names, table.columns, strict=True))
    # Of an index that counts up, pandas stores the two ends and no column.
    for index in (table.schema.pandas_metadata or {}).get("index_columns", []):
        if isinstance(index, dict) and is_expected(index["name"], expected):
            values = np.arange(index["start"], index["stop"], index["step"])
            if len(values) == table.num_rows:
                columns.insert(0, (str(index["name"]), pa.chunked_array([values])))
    return Sheet.of(path, columns)


def _typed(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Numbers and truth values stay as they are stored, and all else becomes text."""
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    kinds = (pa.types.is_integer, pa.types.is_floating, pa.types.is_boolean)
    return column if any(is_kind(column.type) for is_kind in kinds) else _as_text(column)


def _as_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Floats and times are spelt as Python spells them, which is how a CSV would hold them."""
    if is_text(column):
        return column
    if pa.types.is_floating(column.type):
        values = column.to_numpy()
        distinct, places = np.unique(values, return_inverse=True)
        text = pa.array([str(float(str(value))) for value in distinct], pa.string()).take(places)
        return pa.chunked_array([pc.if_else(np.isnan(values), None, text)])
    if not (pa.types.is_temporal(column.type) or pa.types.is_nested(column.type)):
        with suppress(pa.ArrowException):
            return column.cast(pa.string())
    cells = [None if value is None else str(value) for value in column.to_pylist()]
    return pa.chunked_array([pa.array(cells, pa.string())])
