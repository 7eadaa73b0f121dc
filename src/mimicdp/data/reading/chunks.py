"""A text table as chunks of whole rows, in plain UTF-8 that DuckDB can parse on every core.

Unpacking here notices a truncated gzip, shows progress, and keeps the user's path out of SQL,
where it would be read as a pattern.
"""

import logging
import os
import re
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import cycle
from typing import BinaryIO, TextIO

import numpy as np

from mimicdp.data.reading.layout import MAX_LINE_LENGTH, Table, refuse_long_line
from mimicdp.data.reading.text import open_text

logger = logging.getLogger(__name__)

CHUNK_BYTES = 96 << 20
BLOCK_LENGTH = 1 << 18
_SPACES_ONLY = re.compile(rb"^[ \t\x1a]+$", re.MULTILINE)


def chunks(table: Table, *, uses_last_column: bool) -> Iterator[tuple[BinaryIO, int]]:
    """Yield each chunk and the bytes of the file read so far, while the next is prepared."""
    with (
        open_text(table.path, table.encoding) as (text, stored),
        _nameless_file() as first,
        _nameless_file() as second,
        ThreadPoolExecutor(1) as pool,
    ):
        for _ in range(table.lines_before_rows):
            text.readline()
        read = partial(_next_block, table, text, uses_last_column)
        filling = pool.submit(_fill, first, read)
        for chunk, spare in cycle([(first, second), (second, first)]):
            if not filling.result():
                return
            position = stored.tell()
            filling = pool.submit(_fill, spare, read)
            yield chunk, position


def empty_lines_of_spaces(chunk: BinaryIO) -> bool:
    """Whether there were any. The search is too slow to run on every chunk."""
    chunk.seek(0)
    content, found = _SPACES_ONLY.subn(b"", chunk.read())
    chunk.seek(0)
    chunk.write(content)
    chunk.truncate()
    chunk.seek(0)
    return bool(found)


def _nameless_file() -> BinaryIO:
    """Patients' rows stay in memory where the system allows, and vanish if the job is killed."""
    if hasattr(os, "memfd_create"):
        return os.fdopen(os.memfd_create("chunk"), "w+b")
    return tempfile.TemporaryFile()


def _fill(chunk: BinaryIO, read: Callable[[int], bytes]) -> int:
    """Overwrite the chunk with the next rows, and return its size."""
    quotes, length = 0, BLOCK_LENGTH
    chunk.seek(0)
    while block := read(length):
        chunk.write(block)
        quotes += int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord('"')))
        if (excess := chunk.tell() - CHUNK_BYTES) >= 0:
            # An odd count means a line break inside quotes, or a stray quote that never closes.
            if quotes % 2 == 0 or excess > 2 * MAX_LINE_LENGTH:
                break
            length = 0
    size = chunk.truncate()
    chunk.seek(0)
    return size


def _next_block(table: Table, text: TextIO, warn: bool, length: int) -> bytes:
    start, rest = text.read(length), text.readline(MAX_LINE_LENGTH + 1)
    block, last_line = start + rest, start[start.rfind("\n") + 1 :] + rest
    refuse_long_line(table.path, last_line)
    if block and not block.endswith("\n"):
        # A cut in any field but the last changes the number of fields, and is refused.
        if warn and last_line.strip(" \t\x1a"):
            logger.warning(
                "%s has no line end after its last row. If it was cut there, copy it again.",
                table.path.name,
            )
        block += "\n"
    return block.encode()
