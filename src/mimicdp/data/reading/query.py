"""Streaming a table through DuckDB, whose own errors quote patients' rows and are never shown."""

import re
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import BinaryIO

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

from mimicdp.data.reading.chunks import chunks, empty_lines_of_spaces
from mimicdp.data.reading.layout import MAX_LINE_LENGTH, Table, key
from mimicdp.errors import InputError

Connection = duckdb.DuckDBPyConnection
# SQL that reads a part, the bytes of the file done by its end, and its text if it has one.
Scans = Generator[tuple[str, int, BinaryIO | None], None, None]
PARQUET_CELLS_PER_BATCH = 8_000_000

# What pandas read as missing when the benchmark was written. "None" is an eye-opening value.
MISSING = (
    "", "#N/A", "#N/A N/A", "#NA", "-1.#IND", "-1.#QNAN", "-NaN", "-nan", "1.#IND", "1.#QNAN",
    "<NA>", "N/A", "NA", "NULL", "NaN", "n/a", "nan", "null",
)  # fmt: skip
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
        return _gather(table, stream(db, table, aliases, "FROM rows")).rename_columns(list(names))


def read_typed(db: Connection, table: Table, expressions: Mapping[str, str]) -> pa.Table:
    """Each named column, converted by an SQL expression."""
    select = ", ".join(f"{expression} AS {name}" for name, expression in expressions.items())
    aliases = {name: name for name in expressions}
    return _gather(table, stream(db, table, aliases, f"SELECT {select} FROM rows"))


def stream(
    db: Connection,
    table: Table,
    aliases: Mapping[str, str],
    statement: str,
    report: Callable[[int], None] | None = None,
) -> Iterator[pa.Table]:
    """Run `statement` on one part of the file after another.

    It selects from `rows`, whose text columns are given as alias -> name in the file.
    `report` is told how many bytes of the file are done.
    """
    positions = [table.columns.index(key(name)) for name in aliases.values()]
    select = ", ".join(f"c{i}::VARCHAR AS {a}" for i, a in zip(positions, aliases, strict=True))
    filled = f"coalesce({', '.join(aliases)}) IS NOT NULL"
    scans = (
        _csv_scans(table, positions) if table.delimiter else _parquet_scans(db, table, positions)
    )
    lines = table.lines_before_rows
    with closing(scans):
        for scan, position, chunk in scans:
            sql = f"WITH rows AS (FROM (SELECT {select} FROM {scan}) WHERE {filled}) {statement}"
            part = _run(db, sql, table, lines)
            if isinstance(part, InputError) and chunk and empty_lines_of_spaces(chunk):
                part = _run(db, sql, table, lines)
            if isinstance(part, InputError):
                raise part
            lines += part.num_rows
            yield part
            if report:
                report(position)


def _gather(table: Table, parts: Iterator[pa.Table]) -> pa.Table:
    if not (filled := [part for part in parts if part.num_rows]):
        raise InputError(f"{table.path} has a header but no rows. Download or export it again.")
    return pa.concat_tables(filled)


def _run(db: Connection, sql: str, table: Table, lines_before: int) -> pa.Table | InputError:
    """The error is returned, since raising it here would attach DuckDB's as its context."""
    try:
        return db.sql(sql).to_arrow_table()
    except duckdb.Error as error:
        return _explain(table, error, lines_before)


def _csv_scans(table: Table, positions: list[int]) -> Scans:
    columns = ", ".join(f"c{index}: 'VARCHAR'" for index in range(len(table.columns)))
    options = (
        f"columns = {{{columns}}}, auto_detect = false, header = false, strict_mode = true, "
        f"delim = {quoted(table.delimiter)}, quote = '\"', escape = '\"', new_line = '\\n', "
        f"max_line_size = {4 * MAX_LINE_LENGTH}, buffer_size = {8 * MAX_LINE_LENGTH}"
    )
    uses_last_column = len(table.columns) - 1 in positions
    for chunk, position in chunks(table, uses_last_column=uses_last_column):
        yield f"read_csv('/dev/fd/{chunk.fileno()}', {options})", position, chunk


def _parquet_scans(db: Connection, table: Table, positions: list[int]) -> Scans:
    positions, done = sorted(set(positions)), 0
    try:
        with table.path.open("rb") as stored:
            source = pq.ParquetFile(stored, pre_buffer=False)
            names = [source.schema_arrow.names[position] for position in positions]
            for batch in source.iter_batches(PARQUET_CELLS_PER_BATCH // len(names), columns=names):
                renamed = batch.select(names).rename_columns([f"c{i}" for i in positions])
                db.register("batch", pa.table(renamed))
                done += len(batch)
                yield "batch", table.path.stat().st_size * done // source.metadata.num_rows, None
    except (pa.ArrowException, OSError):
        raise InputError(f"{table.path} is a damaged Parquet file. Copy it again.") from None


def _explain(table: Table, error: duckdb.Error, lines_before: int) -> InputError:
    message = str(error)
    if isinstance(error, duckdb.OutOfMemoryException):
        return InputError(f"Reading {table.path} ran out of memory. Give the job more.")
    if found := re.match(r"Invalid Input Error: fault:(\w+):(\w+):", message):
        return InputError(f"{table.path}: column {found[2]} has {_CELL_FAULTS[found[1]]}.")
    if found := re.match(r"[\w ]+: CSV Error on Line: (\d+)", message):
        line = int(found[1]) + lines_before
        return InputError(
            f"{table.path}, near line {line:,}: {_row_fault(table, message)}. "
            "The file may be truncated or cut mid-line; download or export it again."
        )
    return InputError(
        f"{table.path} cannot be read as a table ({type(error).__name__}). It may be truncated, "
        "damaged or have an unclosed quote; download or export it again."
    )


def _row_fault(table: Table, message: str) -> str:
    if found := re.search(r"\nExpected Number of Columns: \d+ Found: (\d+)", message):
        amount = "fewer" if int(found[1]) < len(table.columns) else "more"
        return f"the row has {amount} fields than the header's {len(table.columns)}"
    return "a quote is not closed, or is followed by more text"
