"""The one pass over the event tables, which sorts the selected items into buckets of patients."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pyarrow as pa

from mimicdp.core.errors import InputError
from mimicdp.core.progress import progress
from mimicdp.data.mimic.editions import Edition, Events
from mimicdp.data.mimic.tables import Tables, whole
from mimicdp.data.reading.layout import TableFile
from mimicdp.data.reading.query import Connection, stream

logger = logging.getLogger(__name__)

# Unselected rows come out as nulls, which cost little, so that every row is counted.
_SELECT_EVENTS = """
SELECT
    CASE WHEN wanted THEN needed(as_id(subject_id, 'subject_id'), 'subject_id') END AS subject_id,
    CASE WHEN wanted THEN as_id(hadm_id, 'hadm_id') END AS hadm_id,
    CASE WHEN wanted THEN as_id({stay_id}, '{stay_id}') END AS icustay_id,
    CASE WHEN wanted THEN epoch_us(as_time(charttime, 'charttime')) END AS instant,
    item,
    CASE WHEN wanted THEN {value} END AS value,
    CASE WHEN wanted THEN coalesce(valueuom, '') END AS unit
FROM (
    SELECT *, item IN ({items}) AS wanted
    FROM (SELECT *, needed(as_id(itemid, 'itemid'), 'itemid') AS item FROM rows)
)
"""


def scan_events(
    db: Connection, tables: Tables, edition: Edition, items: Iterable[int], buckets: list[Path]
) -> dict[str, int]:
    """Write the buckets, and return each table's number of rows."""
    rows = dict.fromkeys(edition.events, 0)
    writers: dict[int, pa.RecordBatchStreamWriter] = {}
    options = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)
    with ExitStack() as stack:
        for name, layout in edition.events.items():
            for piece in _scan_table(db, tables[name], layout, items):
                rows[name] += piece.num_rows
                for number, events in _by_bucket(piece, len(buckets)):
                    if number not in writers:
                        sink = stack.enter_context(buckets[number].open("wb"))
                        writer = pa.ipc.new_stream(sink, events.schema, options=options)
                        writers[number] = stack.enter_context(writer)
                    writers[number].write_table(events)
    if not rows["CHARTEVENTS"]:
        path = whole(tables["CHARTEVENTS"]).path
        raise InputError(f"{path} has a header but no rows. Copy it again.")
    if not rows["LABEVENTS"]:
        logger.warning("%s has a header but no rows.", whole(tables["LABEVENTS"]).path.name)
    return rows


def read_buckets(buckets: list[Path]) -> Iterator[pa.Table]:
    """All the events of some patients at a time."""
    with progress("Features", len(buckets), "bucket") as report:
        for done, path in enumerate(buckets, 1):
            if path.exists():
                with path.open("rb") as stored:
                    yield pa.ipc.open_stream(stored).read_all()
            report(done)


def _scan_table(
    db: Connection, parts: list[TableFile], layout: Events, items: Iterable[int]
) -> Iterator[pa.Table]:
    columns = {column: column for column in layout.columns}
    statement = _SELECT_EVENTS.format(
        items=", ".join(map(str, items)),
        stay_id=layout.stay_id or "NULL::VARCHAR",
        value=layout.value,
    )
    for part in parts:
        with progress(part.path.name, part.path.stat().st_size, "byte") as report:
            yield from stream(db, part, columns, statement, report)


def _by_bucket(piece: pa.Table, buckets: int) -> Iterator[tuple[int, pa.Table]]:
    events = piece.filter(piece["subject_id"].is_valid())
    bucket = (events["subject_id"].to_numpy() % buckets).astype(np.uint16)
    events = events.take(np.argsort(bucket, kind="stable"))
    counts = np.bincount(bucket)
    for number in np.flatnonzero(counts):
        yield int(number), events.slice(counts[:number].sum(), counts[number])
