"""Splitting a text table into rows, under a known dialect. No row changes how another is read.

No line is dropped in silence: it is a row, or is counted as skipped, or is noted as a fault.
"""

import csv
import io
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple, TextIO

from mimicdp.data.reading.cells import NUMBER
from mimicdp.data.reading.layout import MAX_LINE_LENGTH, TableFile, key, refuse_long_line

_NUMBER = re.compile(NUMBER)
_FIX_QUOTE = 'Remove the stray quote, or put the whole cell in quotes and write each " in it as ""'
_FIX_BACKSLASH = 'If quotes are escaped with a backslash, write each \\" as ""'


class Row(NamedTuple):
    line: int
    text: str  # with standard quoting, and a line end
    fields: int


class Lines:
    """Iterating gives the well-formed rows, and fills in the account of all other lines."""

    def __init__(self, table: TableFile, text: TextIO) -> None:
        assert table.dialect
        self.table, self.dialect, self.delimiter = table, table.dialect, table.dialect.delimiter
        self.total, self.ends_cleanly = 0, True
        self.skipped = Counter({"title and header lines": self.dialect.lines_before_rows})
        self.faults: defaultdict[str, list[int]] = defaultdict(list)  # cause -> lines
        self._named = table.named_columns
        mark = re.escape(self.delimiter)
        self._quoted_cell = re.compile(rf'"(?<![^{mark}]")[^"]*(?:""[^"]*)*"(?![^{mark}\n])')
        self._open_cell = re.compile(rf'(?:[^"]*{mark})?"[^"]*(?:""[^"]*)*')
        self._closed_cell = re.compile(rf'[^"]*(?:""[^"]*)*" *[{mark}\n]')
        self._blank = re.compile(rf'[\s\x1a{mark}]*(?:""[\s{mark}]+)*')
        self._lines = islice(self._read(text), self.dialect.lines_before_rows, None)

    def __iter__(self) -> Iterator[Row]:
        # Fields that the header does not name must stay empty.
        width = self.dialect.fields
        spare = width - len(self.table.columns) - self.dialect.row_names
        for row in self.of_any_width():
            if row.fields == width and (spare <= 0 or ends_empty(row, self.delimiter, spare)):
                yield row
            else:
                self.faults[self._width_fault(row)].append(row.line)

    def _read(self, text: TextIO) -> Iterator[str]:
        while line := text.readline(MAX_LINE_LENGTH + 1):
            refuse_long_line(self.table.path, line)
            self.total += 1
            if not line.endswith("\n"):
                self.ends_cleanly, line = not line.strip(" \t\x1a"), line + "\n"
            yield line.removeprefix("\ufeff")  # where two files were joined

    def of_any_width(self) -> Iterator[Row]:
        for line in self._lines:
            if self._blank.fullmatch(line):
                self.skipped["blank lines"] += 1
            elif (row := self._row(line)) and self._is_header(row):
                self.skipped["repeated headers"] += 1
            elif row:
                yield row

    def _row(self, line: str) -> Row | None:
        if '"' not in line:
            return Row(self.total, line, line.count(self.delimiter) + 1)
        if '"' not in (bare := self._quoted_cell.sub("", line)):
            return Row(self.total, line, bare.count(self.delimiter) + 1)
        if '\\"' in line and not self._open_cell.fullmatch(bare):
            doubled = line.replace('\\"', '""')
            if '"' not in (bare := self._quoted_cell.sub("", doubled)):
                return Row(self.total, doubled, bare.count(self.delimiter) + 1)
        return self._irregular_row(line)

    def _irregular_row(self, line: str) -> Row | None:
        """A row with a quote inside a cell, or with a cell that runs over several lines."""
        start, lines = self.total, [line]
        fix = _FIX_BACKSLASH if '\\"' in line else _FIX_QUOTE

        def following() -> Iterator[str]:
            yield line
            for more in self._lines:
                lines.append(more)
                yield more
            raise EOFError

        try:
            fields = self._fields(following())
        except (EOFError, csv.Error):
            cause = "a quote opens a cell and never closes. The file may be truncated"
            self.faults[f"{cause}. {fix}"].append(start)
            return None
        if len(lines) > 1 and self._swallows_rows(lines):
            cause = "a quote opens on one line and closes on a later one, with whole rows between"
            self.faults[f"{cause}. {fix}"] += [start, self.total]
            return None
        self.skipped["further lines of quoted cells"] += len(lines) - 1
        text = io.StringIO()
        csv.writer(text, delimiter=self.delimiter, lineterminator="\n").writerow(fields)
        return Row(start, text.getvalue(), len(fields))

    def _swallows_rows(self, lines: list[str]) -> bool:
        """Whether the lines of a quoted cell are other rows, and not the lines of one note."""
        first, *inner, last = lines
        whole = (each.split(self.delimiter) for each in inner)
        return (
            any(len(cells) >= self._named and any(map(_is_number, cells)) for cells in whole)
            or any(self._look_alike(first, later) for later in lines[1:])
            or not self._closed_cell.match(last)
        )

    def _look_alike(self, first: str, later: str) -> bool:
        """Whether a line inside quotes is a row of its own, and not the next line of a note."""
        if min(first.count(self.delimiter), later.count(self.delimiter)) < self._named - 1:
            return False
        pairs = zip(first.split(self.delimiter), later.split(self.delimiter), strict=False)
        beneath_numbers = [cell for above, cell in pairs if _is_number(above)]
        return 2 * sum(map(_is_number, beneath_numbers)) >= len(beneath_numbers)

    def _fields(self, lines: Iterator[str] | list[str]) -> list[str]:
        return next(csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True))

    def _is_header(self, row: Row) -> bool:
        start = row.text[: row.text.find(self.delimiter)].strip('"')
        if key(start) != self.table.columns[0]:
            return False
        return tuple(map(key, self._fields([row.text]))) == self.table.columns

    def _width_fault(self, row: Row) -> str:
        width = self.dialect.fields
        if '\\"' in row.text:
            return f"the row does not have the {width} fields expected. {_FIX_BACKSLASH}"
        if row.fields < width:
            return (
                f"the row has fewer fields than the {width} expected. If the file is "
                "truncated, export it again; if this is a footer or a comment, delete it"
            )
        return (
            f"the row has more fields than the header's {len(self.table.columns)}, which would "
            f"shift its values. Put cells that hold {self.delimiter!r} in quotes, and give every "
            "column a name"
        )


def ends_empty(row: Row, delimiter: str, count: int) -> bool:
    """Whether the last `count` fields of the row are empty."""
    return all(cell.strip() in ("", '""') for cell in row.text.rsplit(delimiter, count)[1:])


def _is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell.strip().strip('"').replace(",", ".")))
