"""The one pass over the event tables, which sorts the selected items into buckets of patients."""

import logging
from collections.abc import Iterable, Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from mimicdp.data.mimic.tables import EVENT_TABLES
from mimicdp.data.reading.layout import Table
from mimicdp.data.reading.query import Connection, query, quoted
from mimicdp.errors import InputError
from mimicdp.progress import progress

logger = logging.getLogger(__name__)

# Unselected rows go on as nulls, which cost next to nothing, so that COPY counts every row.
# There is no join here: DuckDB cannot tell a pipe's size, and might hold the wrong side in memory.
_SCAN = """
COPY (
    SELECT
        CASE WHEN wanted THEN (hash(patient) % {buckets})::INTEGER ELSE -1 END AS bucket,
        patient AS subject_id,
        CASE WHEN wanted THEN as_id(hadm_id, 'hadm_id') END AS hadm_id,
        CASE WHEN wanted THEN as_id({icustay_id}, 'icustay_id') END AS icustay_id,
        CASE WHEN wanted THEN epoch_us(as_time(charttime, 'charttime')) END AS instant,
        CASE WHEN wanted THEN item END AS item,
        CASE WHEN wanted THEN value END AS value,
        CASE WHEN wanted THEN coalesce(valueuom, '') END AS unit
    FROM (
        SELECT *, CASE WHEN wanted THEN needed(as_id(subject_id, 'subject_id'), 'subject_id') END
            AS patient
        FROM (
            SELECT *, item IN ({items}) AS wanted
            FROM (SELECT *, needed(as_id(itemid, 'itemid'), 'itemid') AS item FROM {rows})
        )
    )
) TO {folder} (FORMAT parquet, PARTITION_BY bucket, ROW_GROUP_SIZE 32768)
"""


def scan_events(
    db: Connection, tables: dict[str, Table], items: Iterable[int], buckets: int, folder: Path
) -> dict[str, int]:
    """Write the buckets under `folder`, and return each table's number of rows."""
    db.execute("SET preserve_insertion_order = false")
    selected = ", ".join(map(str, items))
    return {
        name: _scan_table(db, name, tables[name], selected, buckets, folder / name)
        for name in EVENT_TABLES
    }


def read_buckets(folder: Path, buckets: int) -> Iterator[pa.Table]:
    """All the events of some patients at a time."""
    with progress("Features", buckets, "bucket") as report:
        for bucket in range(buckets):
            if paths := list(folder.glob(f"*/bucket={bucket}/*.parquet")):
                yield pa.concat_tables(map(_read_part, paths))
            report(bucket + 1)


def _read_part(path: Path) -> pa.Table:
    with path.open("rb") as stored:
        return pq.ParquetFile(stored).read(use_threads=False)


def _scan_table(
    db: Connection, name: str, table: Table, items: str, buckets: int, folder: Path
) -> int:
    columns = EVENT_TABLES[name]
    stay = "icustay_id" if "icustay_id" in columns else "NULL::VARCHAR"

    def copy(rows: str) -> int:
        statement = _SCAN.format(
            rows=rows, buckets=buckets, items=items, icustay_id=stay, folder=quoted(folder)
        )
        return db.execute(statement).fetchall()[0][0]

    with progress(table.path.name, table.path.stat().st_size, "byte") as report:
        rows = query(table, {column: column for column in columns}, copy, report)
    if not rows and name == "CHARTEVENTS":
        raise InputError(f"{table.path} has a header but no rows, so the cohort is empty.")
    if not rows and name == "LABEVENTS":
        logger.warning("%s has a header but no rows.", table.path.name)
    return rows
