"""A large text table as chunks of whole rows, each of which can be parsed on its own."""

import io
import logging
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TextIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from mimicdp.core.errors import InputError
from mimicdp.data.reading.layout import MAX_LINE_LENGTH, TableFile, refuse_long_line
from mimicdp.data.reading.lines import Lines
from mimicdp.data.reading.text import open_text

logger = logging.getLogger(__name__)

CHUNK_BYTES = 32 << 20
# Decoding and counting are fastest on a block that fits in the processor's cache.
BLOCK_LENGTH = 1 << 18


@dataclass(frozen=True)
class Chunk:
    content: bytearray  # UTF-8, ending with a line end
    lines_before: int
    lines: int


def chunks(table: TableFile, *, uses_last_column: bool) -> Iterator[tuple[Chunk, int]]:
    """Yield each chunk, and the bytes of the stored file read so far."""
    assert table.dialect
    with open_text(table.path, table.dialect.encoding) as (text, stored):
        for _ in range(done := table.dialect.lines_before_rows):
            text.readline()
        while (chunk := _next_chunk(table, text, done, uses_last_column)).content:
            yield chunk, stored.tell()
            done += chunk.lines


def parse_chunk(table: TableFile, chunk: Chunk, positions: Sequence[int]) -> pa.Table:
    """The columns at these positions, as text. Every line is accounted for, or refused."""
    dialect = table.dialect
    assert dialect
    if dialect.fields == len(table.columns):
        with suppress(pa.ArrowInvalid):
            rows = parse_fields(table, chunk.content, dialect.fields, positions)
            if _each_line_is_a_row(table, chunk, rows, positions[-1]):
                return rows
    headless = replace(table, dialect=replace(dialect, lines_before_rows=0))
    lines = Lines(headless, io.StringIO(chunk.content.decode()))
    content = "".join(row.text for row in lines).encode()
    for cause, found in lines.faults.items():
        raise InputError(f"{table.path}, line {chunk.lines_before + found[0]:,}: {cause}.")
    shifted = [position + dialect.row_names for position in positions]
    return parse_fields(table, content or b"\n", dialect.fields, shifted)


def parse_fields(
    table: TableFile, content: bytes | bytearray, width: int, positions: Sequence[int]
) -> pa.Table:
    """Rows of `width` fields, in UTF-8 and without a header -> text, with null where empty."""
    names, wanted = list(map(str, range(width))), list(map(str, positions))
    return pyarrow.csv.read_csv(
        pa.py_buffer(content),
        pyarrow.csv.ReadOptions(use_threads=False, block_size=len(content) + 1, column_names=names),
        pyarrow.csv.ParseOptions(delimiter=table.delimiter, newlines_in_values=True),
        pyarrow.csv.ConvertOptions(
            check_utf8=False,
            include_columns=wanted,
            column_types=dict.fromkeys(wanted, pa.string()),
            null_values=[""],
            strings_can_be_null=True,
        ),
    )


def warn_of_cut(path: Path) -> None:
    logger.warning(
        "%s has no line end after its last row. If it was cut there, copy it again.", path.name
    )


def _each_line_is_a_row(table: TableFile, chunk: Chunk, rows: pa.Table, position: int) -> bool:
    """Whether the fast parser can be trusted. It knows nothing of repeated headers or of a space
    before a quote, and it lets a stray quote swallow the lines that follow."""
    last_line = chunk.content[chunk.content.rfind(b"\n", 0, -1) + 1 :]
    is_header = pc.equal(pc.ascii_lower(rows[str(position)]), table.columns[position])
    return (
        len(rows) == chunk.lines
        and last_line.count(b'"') % 2 == 0
        and f'{table.delimiter} "'.encode() not in last_line
        and not pc.any(is_header).as_py()
    )


def _next_chunk(table: TableFile, text: TextIO, lines_before: int, warn: bool) -> Chunk:
    content, lines, quotes, length = bytearray(), 0, 0, BLOCK_LENGTH
    while block := _next_block(table, text, length, warn):
        content += block
        characters = np.frombuffer(block, np.uint8)
        lines += int(np.count_nonzero(characters == ord("\n")))
        quotes += int(np.count_nonzero(characters == ord('"')))
        if (excess := len(content) - CHUNK_BYTES) >= 0:
            # An odd count means a line break inside quotes, or a stray quote that never closes.
            if quotes % 2 == 0 or excess > 2 * MAX_LINE_LENGTH:
                break
            length = 0
    return Chunk(content, lines_before, lines)


def _next_block(table: TableFile, text: TextIO, length: int, warn: bool) -> bytes:
    start, rest = text.read(length), text.readline(MAX_LINE_LENGTH + 1)
    block, last_line = start + rest, start[start.rfind("\n") + 1 :] + rest
    refuse_long_line(table.path, last_line)
    if block and not block.endswith("\n"):
        # A cut in any field but the last changes the number of fields, and is refused.
        if warn and last_line.strip(" \t\x1a"):
            warn_of_cut(table.path)
        block += "\n"
    return block.encode()
