"""A bucket of selected events -> each stay's observations."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd
import pyarrow as pa

from mimicdp.data.mimic.editions import Edition
from mimicdp.data.mimic.resources import Item
from mimicdp.data.mimic.tally import Tally
from mimicdp.data.mimic.variables import (
    COMA_PARTS,
    COMA_TOTAL,
    COMPARED_AS_TEXT,
    VARIABLES,
    convert,
)
from mimicdp.data.reading.cells import MISSING
from mimicdp.data.reading.query import Connection
from mimicdp.data.windows import MARGIN_HOURS, Summary

_LOAD_STAYS = """
CREATE TEMP TABLE stays AS
SELECT number::INTEGER AS stay, subject_id, hadm_id, icustay_id, period_length,
    epoch_us(intime) AS intime, epoch_us(outtime) AS outtime
FROM cohort
"""
_LOAD_EVENTS = """
CREATE OR REPLACE TEMP TABLE events AS
SELECT stay, subject_id, instant, item, value, unit
FROM bucket JOIN stays USING (subject_id, hadm_id)
WHERE coalesce(bucket.icustay_id = stays.icustay_id, true) AND value IS NOT NULL
"""
_SPELLINGS = """
SELECT item, value, unit, count(*), count(instant) FROM events GROUP BY ALL
"""
# A patient has one timeline, with a row per instant and stay. Each row carries the greatest
# value of every variable at that instant, and goes to its own stay and to any that spans it.
_OBSERVATIONS = f"""
WITH valid AS MATERIALIZED (
    SELECT stay, subject_id, instant, variable, number, priority
    FROM events JOIN meanings USING (item, value, unit) WHERE instant IS NOT NULL
), charted AS (
    SELECT subject_id, instant, variable, arg_max(number, priority) AS number
    FROM valid GROUP BY ALL
), winners AS (
    FROM charted {{derived}}
), received AS (
    SELECT stays.stay, subject_id, instant, (instant - intime) / 1e6::DOUBLE / 60 / 60 AS hours
    FROM (SELECT DISTINCT subject_id, instant, stay FROM valid) AS timeline
    JOIN stays USING (subject_id)
    WHERE (timeline.stay = stays.stay OR instant BETWEEN intime AND outtime)
        AND hours > -{MARGIN_HOURS} AND hours < period_length + {MARGIN_HOURS}
)
SELECT stay, variable, hours, number FROM received JOIN winners USING (subject_id, instant)
ORDER BY stay, variable, instant
"""
# The benchmark scores eyes that do not open as 0, but the coma scale gives them 1.
_COMA_TOTALS = f"""
WHERE variable != {VARIABLES.index(COMA_TOTAL)}
UNION ALL
SELECT subject_id, instant, {VARIABLES.index(COMA_TOTAL)}::TINYINT, sum(greatest(number, 1))
FROM charted WHERE variable IN {tuple(map(VARIABLES.index, COMA_PARTS))}
GROUP BY subject_id, instant HAVING count(*) = {len(COMA_PARTS)}
"""


def summarise(
    db: Connection,
    stays: pd.DataFrame,
    items: Mapping[int, Item],
    buckets: Iterable[pa.Table],
    edition: Edition,
) -> tuple[Summary, Counter[str]]:
    """Features and series of every cohort stay, and the count of unusable values by variable."""
    summary, tally = Summary(len(stays), VARIABLES), Tally()
    db.register("cohort", pa.Table.from_pandas(stays.reset_index(names="number")))
    db.execute(_LOAD_STAYS)
    observations = _OBSERVATIONS.format(derived=_COMA_TOTALS if edition.sums_coma_total else "")
    for bucket in buckets:
        db.register("bucket", bucket)
        db.execute(_LOAD_EVENTS)
        db.register("meanings", _meanings(db.execute(_SPELLINGS).fetchall(), items, tally))
        found = db.sql(observations).to_arrow_table()
        summary.add(*(column.to_numpy() for column in found.columns))
    tally.check()
    return summary, tally.dropped


def _meanings(spellings: list[tuple], items: Mapping[int, Item], tally: Tally) -> pa.Table:
    """Convert each distinct spelling once: there are thousands of them, for millions of events."""
    usable = []
    for item, text, unit, count, timed in spellings:
        if text in MISSING:
            continue
        variable = items[item].variable
        number = convert(variable, text, unit, items[item].label)
        tally.add(variable, text, seen=count, used=0 if math.isnan(number) else timed)
        if not math.isnan(number):
            usable.append((item, text, unit, variable, number))
    table = pd.DataFrame(usable, columns=["item", "value", "unit", "name", "number"])
    text_rank = np.unique(table["value"].to_numpy(object), return_inverse=True)[1]
    priority = np.where(table["name"].isin(COMPARED_AS_TEXT), text_rank, table["number"])
    return pa.table(
        {
            "item": pa.array(table["item"], pa.int64()),
            "value": pa.array(table["value"], pa.string()),
            "unit": pa.array(table["unit"], pa.string()),
            "variable": pa.array(pd.Index(VARIABLES).get_indexer(table["name"]), pa.int8()),
            "number": pa.array(table["number"], pa.float64()),
            "priority": pa.array(priority, pa.float64()),
        }
    )
