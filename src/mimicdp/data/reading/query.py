"""Streaming a table through DuckDB, whose own errors quote patients' rows and are never shown."""

import re
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

from mimicdp.core.errors import InputError
from mimicdp.data.reading.cells import MISSING
from mimicdp.data.reading.chunks import Chunk, chunks, parse_chunk
from mimicdp.data.reading.layout import TableFile, key

Connection = duckdb.DuckDBPyConnection
PARQUET_CELLS_PER_BATCH = 4_000_000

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


def _quoted(text: object) -> str:
    return "'" + str(text).replace("'", "''") + "'"


# Each macro tries the usual spelling first, as a pattern costs more than reading the row did.
_MACROS = rf"""
CREATE MACRO fault(name, kind) AS error('fault:' || kind || ':' || name || ':');
CREATE MACRO present(x) AS CASE WHEN x NOT IN ({", ".join(map(_quoted, MISSING))}) THEN x END;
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
    db.execute("SET enable_progress_bar = false; SET GLOBAL TimeZone = 'UTC'")
    db.execute(_MACROS)
    return db


def gather(table: TableFile, results: Iterator[pa.Table]) -> pa.Table:
    if not (filled := [each for each in results if each.num_rows]):
        raise InputError(f"{table.path} has a header but no rows. Download or export it again.")
    return pa.concat_tables(filled)


def stream(
    db: Connection,
    table: TableFile,
    aliases: Mapping[str, str],
    statement: str,
    report: Callable[[int], None] = lambda _: None,
) -> Iterator[pa.Table]:
    """Run `statement` on one piece of the file after another, on as many threads as `db` has.

    It selects from `rows`, whose text columns are given as alias -> name in the file.
    `report` is told how many bytes of the file have been read.
    """
    place = {alias: table.columns.index(key(name)) for alias, name in aliases.items()}
    positions = sorted(set(place.values()))
    select = ", ".join(f"c{position}::VARCHAR AS {alias}" for alias, position in place.items())
    filled = f"coalesce({', '.join(aliases)}) IS NOT NULL"
    sql = f"WITH rows AS (FROM (SELECT {select} FROM piece) WHERE {filled}) {statement}"
    [(threads,)] = db.execute("SELECT current_setting('threads')").fetchall()
    pending: deque[Future[pa.Table]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for piece, done in pieces(table, positions):
            pending.append(pool.submit(_run, db.cursor(), sql, table, piece, positions))
            if len(pending) > threads:
                yield pending.popleft().result()
            report(done)
        yield from (result.result() for result in pending)


def pieces(table: TableFile, positions: list[int]) -> Iterator[tuple[Chunk | pa.Table, int]]:
    """Yield the file piece by piece, with the bytes read so far. `parse_chunk` reads a Chunk."""
    if table.delimiter:
        return chunks(table, uses_last_column=len(table.columns) - 1 in positions)
    return _parquet_batches(table, positions)


def _parquet_batches(table: TableFile, positions: list[int]) -> Iterator[tuple[pa.Table, int]]:
    done = 0
    try:
        with table.path.open("rb") as stored:
            source = pq.ParquetFile(stored, pre_buffer=False)
            names = [source.schema_arrow.names[position] for position in positions]
            for batch in source.iter_batches(PARQUET_CELLS_PER_BATCH // len(names), columns=names):
                done += len(batch)
                read = table.path.stat().st_size * done // source.metadata.num_rows
                yield pa.table(batch.select(names)), read
    except (pa.ArrowException, OSError):
        raise InputError(f"{table.path} is a damaged Parquet file. Copy it again.") from None


def _run(
    db: Connection, sql: str, table: TableFile, piece: Chunk | pa.Table, positions: list[int]
) -> pa.Table:
    rows = parse_chunk(table, piece, positions) if isinstance(piece, Chunk) else piece
    with db:
        try:
            db.register("piece", rows.rename_columns([f"c{position}" for position in positions]))
            return db.sql(sql).to_arrow_table()
        except duckdb.Error as error:
            refusal = _explain(table, error)
    # Raised inside the handler, it would carry DuckDB's error as its context.
    raise refusal


def _explain(table: TableFile, error: duckdb.Error) -> InputError:
    if isinstance(error, duckdb.OutOfMemoryException):
        return InputError(f"Reading {table.path} ran out of memory. Give the job more.")
    if found := re.match(r"Invalid Input Error: fault:(\w+):(\w+):", str(error)):
        return InputError(f"{table.path}: column {found[2]} has {_CELL_FAULTS[found[1]]}.")
    return InputError(
        f"{table.path} cannot be read as a table ({type(error).__name__}). Export it again, with "
        "columns of plain numbers, times and text."
    )
