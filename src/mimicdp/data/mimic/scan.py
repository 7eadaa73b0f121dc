"""The one pass over the event tables, which sorts the selected items into buckets of patients."""

import logging
from collections.abc import Iterable, Iterator

import pyarrow as pa

from mimicdp.core.errors import InputError
from mimicdp.core.progress import progress
from mimicdp.data.buckets import Buckets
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
    db: Connection, tables: Tables, edition: Edition, items: Iterable[int], buckets: Buckets
) -> dict[str, int]:
    """Fill the buckets, and return each table's number of rows."""
    rows = dict.fromkeys(edition.events, 0)
    with buckets.filling() as add:
        for name, layout in edition.events.items():
            for piece in _scan_table(db, tables[name], layout, items):
                rows[name] += piece.num_rows
                events = piece.filter(piece["subject_id"].is_valid())
                add(events, events["subject_id"].to_numpy())
    if not rows["CHARTEVENTS"]:
        path = whole(tables["CHARTEVENTS"]).path
        raise InputError(f"{path} has a header but no rows. Copy it again.")
    if not rows["LABEVENTS"]:
        logger.warning("%s has a header but no rows.", whole(tables["LABEVENTS"]).path.name)
    return rows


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
