"""A user's table in memory, from text, Parquet or a DataFrame, with all that is wrong in it."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from mimicdp.core.errors import InputError
from mimicdp.data.reading.cells import is_text
from mimicdp.data.reading.chunks import parse_fields
from mimicdp.data.reading.layout import TableFile, inspect_table, is_parquet, key
from mimicdp.data.reading.lines import Lines, Row
from mimicdp.data.reading.text import encoding_of, open_bytes, open_text

logger = logging.getLogger(__name__)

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
    delimiter: str | None = None
    encoding: str | None = None
    skipped: Counter[str] = field(default_factory=Counter)  # lines and rows that are not data
    ends_cleanly: bool = True
    problems: list[str] = field(default_factory=list)
    # Faults of cells: cause -> each column's name, its first such row and its number of them.
    _cells: dict[str, list[tuple[str, int, int]]] = field(default_factory=dict)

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

    def check(self) -> None:
        problems = [*self.problems, *self._cell_problems()]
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
    source: Path | pd.DataFrame, expected: Sequence[str], encoding: str | None = None
) -> Sheet:
    """`expected` names help to find the header, and make an index of that name a column."""
    if isinstance(source, pd.DataFrame):
        return _from_frame(source, expected)
    if is_parquet(source):
        return _from_parquet(inspect_table(source, expected).path, expected)
    if encoding is None:
        with open_bytes(source) as (content, _):
            encoding = encoding_of(content.read())
    return _from_text(inspect_table(source, expected, encoding=encoding))


def _from_text(table: TableFile) -> Sheet:
    with open_text(table.path, table.encoding) as (text, _):
        lines, numbers, parts = Lines(table, text), [], []
        for batch in _batches(lines):
            numbers += [row.line for row in batch]
            parts.append(_parse(batch, lines))
    if not parts and not lines.faults:
        raise InputError(f"{table.path} has a header but no rows. Download or export it again.")
    empty = [pa.chunked_array([], pa.string())] * lines.width
    columns = (pa.concat_tables(parts).columns if parts else empty)[lines.has_row_names :]
    header = table.columns[: len(columns)]
    if lines.has_row_names:
        logger.warning(
            "Each row of %s has one field more than its header. The first is taken for a row "
            "name, as R writes it, and is left out.",
            table.path.name,
        )
    return Sheet(
        str(table.path),
        header,
        dict(zip(header, columns, strict=False)),
        len(numbers),
        np.array(numbers, int),
        table.delimiter,
        table.encoding,
        lines.skipped,
        lines.ends_cleanly,
        [f"{named_lines(at)}: {cause}" for cause, at in lines.faults.items()],
    )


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


def _parse(batch: list[Row], lines: Lines) -> pa.Table:
    content = "".join(row.text for row in batch).encode()
    return parse_fields(lines.table, content, lines.width, range(lines.width))


def _from_parquet(path: Path, expected: Sequence[str]) -> Sheet:
    try:
        with path.open("rb") as stored:
            table = pq.ParquetFile(stored).read(use_threads=False)
    except (pa.ArrowException, OSError):
        raise InputError(f"{path} is a damaged Parquet file. Copy it again.") from None
    if not table.num_rows:
        raise InputError(f"{path} has a header but no rows. Download or export it again.")
    columns = list(zip(table.column_names, table.columns, strict=True))
    # Of an index that counts up, pandas stores the two ends and no column.
    for index in (table.schema.pandas_metadata or {}).get("index_columns", []):
        if isinstance(index, dict) and key(str(index["name"])) in map(key, expected):
            values = np.arange(index["start"], index["stop"], index["step"])
            if len(values) == table.num_rows:
                columns.insert(0, (str(index["name"]), pa.chunked_array([values])))
    return _from_columns(str(path), columns, table.num_rows)


def _from_frame(frame: pd.DataFrame, expected: Sequence[str]) -> Sheet:
    wanted = set(map(key, expected)) - {key(str(name)) for name in frame.columns}
    levels = [name for name in frame.index.names if name is not None and key(str(name)) in wanted]
    series = [*((name, frame.index.get_level_values(name)) for name in levels), *frame.items()]
    columns = [(str(name), pa.chunked_array([_array(values)])) for name, values in series]
    return _from_columns("The table", columns, len(frame))


def _array(values: pd.Series | pd.Index) -> pa.Array:
    try:
        return pa.array(values, from_pandas=True)
    except (pa.ArrowException, TypeError, OverflowError):  # numbers and words in one column
        return pa.array(values.astype("string"), from_pandas=True)


def _from_columns(origin: str, columns: list[tuple[str, pa.ChunkedArray]], rows: int) -> Sheet:
    header = tuple(key(name) for name, _ in columns)
    return Sheet(origin, header, {key(name): each for name, each in columns}, rows)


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
