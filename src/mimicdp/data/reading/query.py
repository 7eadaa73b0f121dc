"""Streaming a table through DuckDB, whose own errors quote patients' rows and are never shown.

Python unpacks and decodes the file and feeds DuckDB through a pipe. That notices a truncated
gzip, shows progress, and keeps the path out of SQL, where it would be read as a pattern.
"""

import logging
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

import duckdb
import pyarrow as pa

from mimicdp.data.reading.layout import MAX_LINE_LENGTH, Table, key, refuse_long_line
from mimicdp.data.reading.text import explained, open_text
from mimicdp.errors import InputError

Connection = duckdb.DuckDBPyConnection
Result = TypeVar("Result")
Report = Callable[[int], None]
logger = logging.getLogger(__name__)

# What pandas read as missing when the benchmark was written. "None" is an eye-opening value.
MISSING = (
    "", "#N/A", "#N/A N/A", "#NA", "-1.#IND", "-1.#QNAN", "-NaN", "-nan", "1.#IND", "1.#QNAN",
    "<NA>", "N/A", "NA", "NULL", "NaN", "n/a", "nan", "null",
)  # fmt: skip
_BLOCK_LENGTH = 1 << 20
_SPACES_ONLY = re.compile(r"^[ \t\x1a]+$", re.MULTILINE)
_CELL_FAULTS = {
    "id": "a value that is not a whole number. Export the ids again, unformatted",
    "empty": "an empty cell, which it cannot have. Export the table again",
    "order": (
        "dates that do not begin with a four-digit year, so day or month first is ambiguous and "
        "the century may be lost. Use the original file, or write YYYY-MM-DD HH:MM:SS"
    ),
    "time": "a value that is not a time of the form YYYY-MM-DD HH:MM:SS, without a zone offset",
    "clock": "dates that have lost their time of day. Use the original file",
}


def quoted(text: object) -> str:
    return "'" + str(text).replace("'", "''") + "'"


# Each macro tries the usual spelling first, as a pattern costs more than reading the row did.
_MACROS = rf"""
CREATE MACRO fault(name, kind) AS error('fault:' || kind || ':' || name || ':');
CREATE MACRO present(x) AS CASE WHEN x NOT IN ({", ".join(map(quoted, MISSING))}) THEN x END;
CREATE MACRO is_blank(x) AS x IS NULL OR present(trim(x)) IS NULL OR x IN ('\N', 'NaT');
CREATE MACRO needed(x, name) AS coalesce(x, fault(name, 'empty'));
CREATE MACRO as_id(x, name) AS coalesce(
    CASE WHEN NOT contains(x, '.') THEN try_cast(x AS BIGINT) END,
    CASE WHEN is_blank(x) THEN NULL
         WHEN regexp_full_match(x, '\s*\d{{1,18}}\.0*\s*') THEN split_part(x, '.', 1)::BIGINT
         ELSE fault(name, 'id') END);
CREATE MACRO as_date(x, name) AS CASE
    WHEN is_blank(x) THEN NULL
    WHEN regexp_matches(x, '^\s*\d\d?[-/. ]') THEN fault(name, 'order')
    WHEN regexp_full_match(trim(x),
        '\d{{4}}[-/]\d\d?[-/]\d\d?([ T]\d\d?:\d\d(:\d\d(\.\d+)?)?(Z| UTC|\+00(:?00)?)?)?')
    THEN coalesce(try_cast(regexp_replace(trim(x), '(Z| UTC|\+.*)$', '') AS TIMESTAMP),
                  fault(name, 'time'))
    ELSE fault(name, 'time') END;
CREATE MACRO as_time(x, name) AS coalesce(
    CASE WHEN strlen(x) = 19 AND x LIKE '____-__-__ __:__:__' THEN try_cast(x AS TIMESTAMP) END,
    CASE WHEN as_date(x, name) IS NULL THEN NULL
         WHEN contains(x, ':') THEN as_date(x, name)
         ELSE fault(name, 'clock') END);
"""


def connect(
    spill: Path | None = None, threads: int = 1, memory_mb: int | None = None
) -> Connection:
    config = {"threads": threads, "temp_directory": str(spill or "")}
    if memory_mb is not None:
        config["memory_limit"] = f"{memory_mb}MB"
    db = duckdb.connect(config={**config, "autoinstall_known_extensions": False})  # type: ignore[dict-item]
    # Every file arrives under a reused /dev/fd name, so nothing may be cached by name.
    db.execute("SET enable_external_file_cache = false; SET enable_progress_bar = false")
    db.execute("SET TimeZone = 'UTC'")
    db.execute(_MACROS)
    return db


def read_text(table: Table, names: Sequence[str]) -> pa.Table:
    """The named columns as text, in file order, with null for an empty cell."""
    aliases = {f"t{index}": name for index, name in enumerate(names)}
    with connect() as db:
        found = query(table, aliases, lambda rows: db.sql(f"FROM {rows}").to_arrow_table())
    return found.rename_columns(list(names))


def read_typed(db: Connection, table: Table, expressions: Mapping[str, str]) -> pa.Table:
    """Each named column, converted by an SQL expression."""
    select = ", ".join(f"{expression} AS {name}" for name, expression in expressions.items())
    aliases = {name: name for name in expressions}
    return query(
        table, aliases, lambda rows: db.sql(f"FROM {rows} SELECT {select}").to_arrow_table()
    )


def query(
    table: Table,
    aliases: Mapping[str, str],
    run: Callable[[str], Result],
    report: Report | None = None,
) -> Result:
    """Call `run(rows)`, where rows is a subquery of text columns: alias -> name in the file.

    A caller that follows progress, in bytes of the file, has one too long to tidy line by line.
    """
    select = ", ".join(
        f"c{table.columns.index(key(name))}::VARCHAR AS {alias}" for alias, name in aliases.items()
    )
    source = _parquet_source(table) if table.delimiter is None else _csv_source(table, report)
    with source as scan:
        rows = f"(FROM (SELECT {select} FROM {scan}) WHERE coalesce({', '.join(aliases)}) NOTNULL)"
        try:
            return run(rows)
        except duckdb.Error as error:
            failure = _explain(table, error)
    # Raised out here so that the original is not even attached as context.
    raise failure


@contextmanager
def _parquet_source(table: Table) -> Iterator[str]:
    names = ", ".join(f"c{index}" for index in range(len(table.columns)))
    with explained(table.path), table.path.open("rb") as stored:
        yield f"read_parquet('/dev/fd/{stored.fileno()}') AS stored({names})"


@contextmanager
def _csv_source(table: Table, report: Report | None) -> Iterator[str]:
    columns = ", ".join(f"c{index}: 'VARCHAR'" for index in range(len(table.columns)))
    outlet, inlet = os.pipe()
    with ThreadPoolExecutor(1) as pool:
        feeding = pool.submit(_feed, table, inlet, report)
        try:
            yield (
                f"read_csv('/dev/fd/{outlet}', columns = {{{columns}}}, auto_detect = false, "
                f"header = false, delim = {quoted(table.delimiter)}, quote = '\"', escape = '\"', "
                rf"new_line = '\n', strict_mode = true, max_line_size = {4 * MAX_LINE_LENGTH}, "
                f"buffer_size = {16 * MAX_LINE_LENGTH})"
            )
        finally:
            # Closing the pipe frees a feeder that DuckDB has stopped listening to.
            os.close(outlet)
        # A damaged file explains whatever DuckDB made of it, so that error comes first.
        feeding.result()


def _feed(table: Table, inlet: int, report: Report | None) -> None:
    with (
        suppress(BrokenPipeError),
        open(inlet, "wb") as pipe,  # noqa: PTH123
    ):
        for block in _blocks(table, report):
            pipe.write(block.encode())


def _blocks(table: Table, report: Report | None) -> Iterator[str]:
    """The lines after the header, in blocks of whole lines."""
    with open_text(table.path, table.encoding) as (text, stored):
        for _ in range(table.lines_before_rows):
            text.readline()
        while block := text.read(_BLOCK_LENGTH) + (rest := text.readline(MAX_LINE_LENGTH + 1)):
            refuse_long_line(table.path, rest)
            if report is None:
                refuse_long_line(table.path, max(block.split("\n"), key=len))
                block = _SPACES_ONLY.sub("", block)
            else:
                report(stored.tell())
            if block and not block.endswith("\n"):
                logger.warning(
                    "%s has no line end after its last row. If it was cut there, copy it again.",
                    table.path.name,
                )
                block += "\n"
            yield block


def _explain(table: Table, error: duckdb.Error) -> InputError:
    message = str(error)
    if isinstance(error, duckdb.OutOfMemoryException):
        return InputError(f"Reading {table.path} ran out of memory. Give the job more.")
    if found := re.match(r"Invalid Input Error: fault:(\w+):(\w+):", message):
        return InputError(f"{table.path}: column {found[2]} has {_CELL_FAULTS[found[1]]}.")
    if found := re.match(r"[\w ]+: CSV Error on Line: (\d+)", message):
        line = int(found[1]) + table.lines_before_rows
        return InputError(
            f"{table.path}, near line {line:,}: {_row_fault(table, message)}. "
            "The file may be truncated or cut mid-line; download or export it again."
        )
    if isinstance(error, duckdb.IOException) and "No space left" in message:
        return InputError(f"The disk under results_dir filled up while reading {table.path}.")
    return InputError(
        f"{table.path} cannot be read as a table ({type(error).__name__}). It may be truncated, "
        "damaged or have an unclosed quote; download or export it again."
    )


def _row_fault(table: Table, message: str) -> str:
    if found := re.search(r"\nExpected Number of Columns: \d+ Found: (\d+)", message):
        amount = "fewer" if int(found[1]) < len(table.columns) else "more"
        return f"the row has {amount} fields than the header's {len(table.columns)}"
    return "a quote is not closed, or is followed by more text"
