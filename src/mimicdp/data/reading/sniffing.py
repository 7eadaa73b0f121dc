"""Finding a file's header and dialect. This is the only step of reading that guesses."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from mimicdp.config.fields import MAX_TITLE_LINES, DialectSettings
from mimicdp.core.errors import InputError
from mimicdp.data.reading.layout import (
    MAX_COLUMNS,
    MAX_LINE_LENGTH,
    Dialect,
    TableFile,
    key,
    refuse_long_line,
)
from mimicdp.data.reading.lines import Lines, Row, ends_empty
from mimicdp.data.reading.text import encoding_of, explained, open_bytes, open_text, refuse_web_page

UNDECLARED = DialectSettings()
DELIMITERS = ",;\t|"
ROWS_THAT_SET_THE_WIDTH = 200
FEW_FILLED = 0.05  # of the last fields: so few may be rows that have shifted
_WORD = re.compile(r"^[^\W\d][^;\t|]*$")


def sniff(
    path: Path,
    expected: Sequence[str],
    declared: DialectSettings = UNDECLARED,
    *,
    whole_file: bool = False,
) -> TableFile:
    """Find the columns, and those parts of the dialect that are not declared.

    The header is the first of the opening lines that has most of the expected names. With
    `whole_file`, the encoding must fit every byte, and not only the start.
    """
    if is_parquet(path):
        return _within_limit(_parquet_table(path))
    if whole_file and not declared.encoding:
        with open_bytes(path) as (content, _):
            declared = declared.model_copy(update={"encoding": encoding_of(content.read())})
    table = _within_limit(_with_header(path, expected, declared))
    return replace(table, dialect=_with_row_layout(table, declared.row_names))


def open_table(
    path: Path, required: Sequence[str], declared: DialectSettings = UNDECLARED
) -> TableFile:
    """Sniff a file that must have these columns."""
    table = sniff(path, required, declared)
    table.require(required)
    return table


def open_list(path: Path, columns: Sequence[str]) -> TableFile:
    """Sniff a table of numbers that usually has no header. Its columns then go by position."""
    if not (table := sniff(path, columns)).missing(columns):
        return table
    for names, dialect in _candidates(path, UNDECLARED) if table.dialect else ():
        # A line that begins with a number is never passed over as a title.
        if len(names) >= len(columns) and re.match(r"[\d.]+(e|$)", names[0]):
            dialect = replace(dialect, lines_before_rows=dialect.header_line - 1)
            return TableFile(path, (*columns, *names[len(columns) :]), dialect)
    raise InputError(f"{path} must have lines of the form {','.join(columns)}, in numbers.")


def is_parquet(path: Path) -> bool:
    with explained(path), path.open("rb") as stored:
        return stored.read(4) == b"PAR1"


def other_encoding_fits(path: Path, dialect: Dialect) -> bool:
    """Whether a few rows may have forced this encoding on text that was written in another."""
    if str(dialect.encoding).startswith("utf"):
        return False
    with open_bytes(path) as (unpacked, _):
        content = unpacked.read()
    as_windows = content.decode("cp1252", "ignore")
    has_utf8 = not content.decode("utf-8", "ignore").isascii()
    return has_utf8 or as_windows != content.decode(str(dialect.encoding))


def other_header_fits(path: Path, dialect: Dialect) -> bool:
    """Whether a line that was passed over as a title has enough cells to be the header."""
    lines = _opening_lines(path, dialect.encoding)[: dialect.header_line]
    *titles, header = (len(re.findall(rf"\w[^{DELIMITERS}]*", line)) for line in lines)
    return any(cells > max(2, header / 2) or cells >= header - 1 > 0 for cells in titles)


def _within_limit(table: TableFile) -> TableFile:
    if len(table.columns) > MAX_COLUMNS:
        raise InputError(
            f"{table.path} has {len(table.columns):,} columns, and the limit is {MAX_COLUMNS:,}."
        )
    return table


def _parquet_table(path: Path) -> TableFile:
    try:
        with path.open("rb") as stored:
            return TableFile(path, tuple(map(key, pq.read_schema(stored).names)))
    except (pa.ArrowException, OSError):
        raise InputError(f"{path} is a truncated or damaged Parquet file. Copy it again.") from None


def _with_header(path: Path, expected: Sequence[str], declared: DialectSettings) -> TableFile:
    wanted, ranked = set(map(key, expected)), []
    for columns, dialect in _candidates(path, declared):
        table, names = TableFile(path, columns, dialect), set(columns) - {""}
        # A title such as "died" must lose to the header that holds the same word.
        rank = (len(wanted & names), len(names) > 1)
        if wanted and rank == (len(wanted), True):
            return table
        words = 0 if rank[0] else sum(bool(_WORD.search(name)) for name in names)
        ranked.append(((*rank, words), table))
    if not ranked:
        raise InputError(f"{path} ends before line {declared.header_line}. Correct header_line.")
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


def _candidates(path: Path, declared: DialectSettings) -> Iterator[tuple[tuple[str, ...], Dialect]]:
    """Every way to read one of the opening lines as the header."""
    lines = _opening_lines(path, declared.encoding)
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_LENGTH * MAX_TITLE_LINES))
    for start, line in enumerate(lines):
        if declared.header_line not in (None, start + 1):
            continue
        for delimiter in sorted(declared.delimiter or DELIMITERS, key=line.count, reverse=True):
            records = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True)
            names, end = tuple(map(key, next(records))), start + records.line_num
            yield names, Dialect(declared.encoding, delimiter, start + 1, end, len(names))


def _with_row_layout(table: TableFile, row_names: bool | None) -> Dialect:
    """The dialect with the number of fields that most of the first rows have."""
    assert table.dialect
    dialect, header = table.dialect, len(table.columns)
    if row_names:
        return replace(dialect, fields=header + 1, row_names=True)
    with open_text(table.path, dialect.encoding) as (text, _):
        rows = list(islice(Lines(table, text).of_any_width(), ROWS_THAT_SET_THE_WIDTH))
    counts = Counter([header, *(row.fields for row in rows)])
    width = max(counts, key=counts.__getitem__)
    if width <= header:
        return replace(dialect, fields=width) if width >= table.named_columns else dialect
    rows = [row for row in rows if row.fields == width]
    filled = sum(not ends_empty(row, dialect.delimiter, width - header) for row in rows) / len(rows)
    names = _row_names(rows, dialect.delimiter)
    if row_names is None and width == header + 1 and names:
        return _with_surplus_field(replace(dialect, fields=width), names, filled)
    return replace(dialect, fields=width) if filled < FEW_FILLED else dialect


def _row_names(rows: list[Row], delimiter: str) -> list[str]:
    """The first fields, unless one repeats."""
    names = [row.text.partition(delimiter)[0] for row in rows]
    return names if len(set(names)) == len(names) else []


def _with_surplus_field(dialect: Dialect, names: list[str], filled: float) -> Dialect:
    """Choose between R's row names and a spare delimiter at the end of every row.

    `filled` is the share of rows whose last field is not empty.
    """
    like_r = names[0] == "1" or all(re.fullmatch(r'"\d+"', name) for name in names)
    if filled >= FEW_FILLED:
        sure = like_r or all(name.startswith('"') for name in names)
        return replace(dialect, row_names=True, other_reading="impossible" if sure else "as likely")
    if like_r or (filled and names[0].startswith('"')):
        return replace(dialect, row_names=names[0] != "1", other_reading="as likely")
    return replace(dialect, other_reading="possible")
