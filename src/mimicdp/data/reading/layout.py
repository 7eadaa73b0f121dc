"""Finding a table's delimiter, header and columns from its first lines."""

import csv
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from mimicdp.core.errors import InputError
from mimicdp.data.reading.text import explained, open_text, refuse_web_page

MAX_LINE_LENGTH = 1_000_000
MAX_COLUMNS = 10_000
MAX_TITLE_LINES = 50
DELIMITERS = ",;\t|"
_WORD = re.compile(r"^[^\W\d][^;\t|]*$")


def key(name: str) -> str:
    """A column's name without regard to case, padding or the mark between its words."""
    return re.sub(
        r"[\s_]+", "_", unicodedata.normalize("NFC", name).strip().lstrip("\ufeff")
    ).casefold()


@dataclass(frozen=True)
class TableFile:
    """A file whose header is known. `columns` holds keys; Parquet has no delimiter."""

    path: Path
    columns: tuple[str, ...]
    delimiter: str | None = None
    lines_before_rows: int = 0
    encoding: str | None = None

    def missing(self, names: Sequence[str]) -> list[str]:
        present = set(self.columns)
        return [name for name in names if key(name) not in present]

    def require(self, names: Sequence[str]) -> None:
        if missing := self.missing(names):
            raise InputError(
                f"{self.path} has no column named {', '.join(map(repr, missing))}. Check that it "
                f"is the right file, with a header in its first {MAX_TITLE_LINES} lines."
            )
        counts = Counter(self.columns)
        for name in names:
            if counts[key(name)] > 1:
                raise InputError(f"{self.path} has two columns named {name!r}. Remove one.")


def open_table(path: Path, required: Sequence[str], *, encoding: str | None = None) -> TableFile:
    table = inspect_table(path, required, encoding=encoding)
    table.require(required)
    return table


def inspect_table(path: Path, expected: Sequence[str], *, encoding: str | None = None) -> TableFile:
    """Take as the header the first of the opening lines that has most of the expected names."""
    table = _parquet_table(path) if is_parquet(path) else _text_table(path, expected, encoding)
    if len(table.columns) > MAX_COLUMNS:
        raise InputError(
            f"{path} has {len(table.columns):,} columns, and the limit is {MAX_COLUMNS:,}."
        )
    return table


def open_list(path: Path, columns: Sequence[str]) -> TableFile:
    """A table of numbers that usually has no header; the columns are then known by position."""
    if not (table := inspect_table(path, columns)).missing(columns):
        return table
    for line in [] if table.delimiter is None else _candidates(path, None):
        # A line that begins with a number is never passed over as a title.
        if len(line.columns) >= len(columns) and re.match(r"[\d.]+(e|$)", line.columns[0]):
            names = (*columns, *line.columns[len(columns) :])
            return TableFile(path, names, line.delimiter, line.lines_before_rows - 1)
    raise InputError(f"{path} must have lines of the form {','.join(columns)}, in numbers.")


def refuse_long_line(path: Path, line: str) -> None:
    if len(line) > MAX_LINE_LENGTH:
        raise InputError(
            f"{path} has a line longer than the limit of {MAX_LINE_LENGTH:,} characters. "
            "Check that it is a CSV file."
        )


def is_parquet(path: Path) -> bool:
    with explained(path), path.open("rb") as stored:
        return stored.read(4) == b"PAR1"


def _parquet_table(path: Path) -> TableFile:
    try:
        with path.open("rb") as stored:
            return TableFile(path, tuple(map(key, pq.read_schema(stored).names)))
    except (pa.ArrowException, OSError):
        raise InputError(f"{path} is a truncated or damaged Parquet file. Copy it again.") from None


def _text_table(path: Path, expected: Sequence[str], encoding: str | None) -> TableFile:
    wanted, ranked = set(map(key, expected)), []
    for table in _candidates(path, encoding):
        names = set(table.columns) - {""}
        # A title such as "died" must lose to the header that holds the same word.
        rank = (len(wanted & names), len(names) > 1)
        if wanted and rank == (len(wanted), True):
            return table
        words = 0 if rank[0] else sum(bool(_WORD.search(name)) for name in names)
        ranked.append(((*rank, words), table))
    return max(ranked, key=lambda each: each[0])[1]


def _opening_lines(path: Path, encoding: str | None) -> list[str]:
    with open_text(path, encoding) as (text, _):
        lines = list(islice(iter(lambda: text.readline(MAX_LINE_LENGTH + 1), ""), MAX_TITLE_LINES))
    if not (start := "".join(lines)).strip():
        raise InputError(f"{path} is empty. Download or export it again.")
    refuse_web_page(path, start)
    if "\0" in start:
        raise InputError(f"{path} holds binary data, not a CSV or Parquet table.")
    refuse_long_line(path, max(lines, key=len))
    return lines


def _candidates(path: Path, encoding: str | None) -> Iterator[TableFile]:
    """Every way to read one of the opening lines as the header."""
    lines = _opening_lines(path, encoding)
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_LENGTH * MAX_TITLE_LINES))
    for start, line in enumerate(lines):
        for delimiter in sorted(DELIMITERS, key=line.count, reverse=True):
            records = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True)
            names = tuple(map(key, next(records)))
            yield TableFile(path, names, delimiter, start + records.line_num, encoding)
