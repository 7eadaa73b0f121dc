"""A column of times -> microseconds, and the form in which each time was written."""

from contextlib import suppress
from enum import IntEnum
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from mimicdp.data.reading import cells
from mimicdp.data.reading.layout import key
from mimicdp.data.reading.sheet import Sheet

HOUR = 3_600_000_000
MAX_HOURS = 1_000_000  # 114 years. A larger number is a date or a count of seconds.
_DATE = r"\d{4}[-/]\d\d?[-/]\d\d?"
_LOCAL = rf"{_DATE}[ T]\d\d?:\d\d(:\d\d([.,]\d+)?)?"
_ZONE = r" ?(Z|UTC|[+-]\d\d(:?\d\d)?)"
_DURATION = r"-?\d+ days?( \+?\d\d:\d\d:\d\d(\.\d+)?)?"  # as pandas writes one
_DAY_OR_MONTH_FIRST = r"\d\d?[-/.]\d\d?[-/.]\d.*"


class Form(IntEnum):
    BLANK = 0
    ELAPSED = 1
    DATE = 2
    LOCAL = 3
    ZONED = 4
    AMBIGUOUS = 5
    UNREADABLE = 6


# Only times of one description can be compared.
CLOCKS = {
    Form.ELAPSED: "a number of hours",
    Form.DATE: "a date without a time zone",
    Form.LOCAL: "a date without a time zone",
    Form.ZONED: "a date with a time zone",
}
_FAULTS = {
    Form.AMBIGUOUS: (
        "is a date that does not begin with a four-digit year, so day or month first is "
        'ambiguous. Write YYYY-MM-DD HH:MM, or set events.time_format, as in "%d/%m/%Y %H:%M"'
    ),
    Form.UNREADABLE: (
        f"is neither a number of hours up to {MAX_HOURS:,} nor a time such as 2024-01-31 08:00. "
        "Correct the cell, or set events.time_format or the decimal mark"
    ),
}


class Times(NamedTuple):
    instant: np.ndarray  # since 1970, or since the start of the record; 0 where there is none
    form: np.ndarray


def read_times(sheet: Sheet, name: str, time_format: str | None, decimal: str | None) -> Times:
    """Read each cell by itself. `refuse_faults` notes those that could not be read."""
    column = sheet.columns[key(name)]
    if pa.types.is_temporal(column.type) and not pa.types.is_time(column.type):
        return _stored_times(column)
    if not cells.is_text(column := sheet[name]):
        return _hours(column.cast(pa.float64(), safe=False).to_numpy())
    if not time_format and (times := _plain_timestamps(column)):
        return times
    encoded = column.fill_null("").combine_chunks().dictionary_encode()
    text = pa.chunked_array([pc.utf8_trim_whitespace(encoded.dictionary)])
    distinct = _written_times(text, time_format, decimal, sheet.delimiter)
    return Times(*(each[encoded.indices.to_numpy()] for each in distinct))


def refuse_faults(sheet: Sheet, name: str, form: np.ndarray, clock: str | None) -> None:
    """Note the times that are unreadable, or that cannot be compared with those of `clock`."""
    for found in map(Form, np.flatnonzero(np.bincount(form)).tolist()):
        if found in _FAULTS:
            sheet.refuse(name, form == found, _FAULTS[found])
        elif clock and CLOCKS.get(found, clock) != clock:
            why = (
                f"is {CLOCKS[found]}, and the first prediction time is {clock}, so the two cannot "
                "be compared. Write all times in one form"
            )
            sheet.refuse(name, form == found, why)


def spelt(times: Times) -> np.ndarray:
    """Each time as text, in one spelling whatever the file's was."""
    distinct, places = np.unique(times.instant, return_inverse=True)
    if times.form[0] == Form.ELAPSED:
        return np.array([f"{hours:.15g}" for hours in distinct / HOUR], object)[places]
    text = np.datetime_as_string(distinct.astype("datetime64[us]"))
    return np.array([each.removesuffix(".000000") for each in text], object)[places]


def _stored_times(column: pa.ChunkedArray) -> Times:
    if pa.types.is_duration(column.type):
        form, unit = Form.ELAPSED, pa.duration("us")
    elif pa.types.is_date(column.type):
        form, unit = Form.DATE, pa.timestamp("us")
    else:
        form, unit = (
            Form.ZONED if column.type.tz else Form.LOCAL,
            pa.timestamp("us", column.type.tz),
        )
    instant = column.cast(unit, safe=False).cast(pa.int64()).fill_null(0).to_numpy()
    return Times(instant, column.is_valid().to_numpy() * np.int8(form))


def _hours(hours: np.ndarray) -> Times:
    usable = np.abs(hours) <= MAX_HOURS
    form = np.where(usable, Form.ELAPSED, np.where(np.isnan(hours), Form.BLANK, Form.UNREADABLE))
    return Times(np.rint(np.where(usable, hours, 0) * HOUR).astype(np.int64), form.astype(np.int8))


def _plain_timestamps(column: pa.ChunkedArray) -> Times | None:
    """The fast way, for a column in which every time is like 2024-01-31 08:00."""
    with suppress(pa.ArrowInvalid):
        column[:64].cast(pa.timestamp("us"))  # a failure is found sooner in the first cells
        if (pc.min(pc.binary_length(column)).as_py() or 0) >= len("2024-01-31 08:00"):
            return _stored_times(column.cast(pa.timestamp("us")))
    return None


def _written_times(
    text: pa.ChunkedArray, time_format: str | None, decimal: str | None, delimiter: str | None
) -> Times:
    def matching(pattern: str) -> np.ndarray:
        return pc.match_substring_regex(text, f"^({pattern})$").to_numpy()

    numbers = pc.if_else(matching(r"[-+]?[\d.,]+([eE][-+]?\d+)?"), text, None)
    mark = decimal or cells.find_marks({"": numbers}, delimiter).decimal
    hours = cells.parse_numbers(numbers, mark)[0] if mark else np.full(len(text), np.nan)
    instant, form = _hours(hours)
    blank = pc.is_in(pc.utf8_lower(text), pa.array([*cells.BLANK, "nat"])).to_numpy()
    form[(form == Form.BLANK) & ~blank] = Form.UNREADABLE
    form[matching(_DAY_OR_MONTH_FIRST)] = Form.AMBIGUOUS
    words = text.to_pandas().str.replace(r" ?UTC$", "Z", regex=True).str.replace(",", ".")

    def fill(parsed: pd.Series, found: Form) -> None:
        parsed = parsed.dropna()
        instant[parsed.index], form[parsed.index] = parsed.dt.as_unit("us").astype(np.int64), found

    fill(pd.to_timedelta(words[matching(_DURATION)], errors="coerce"), Form.ELAPSED)
    for pattern, found in ((_DATE, Form.DATE), (_LOCAL, Form.LOCAL), (_LOCAL + _ZONE, Form.ZONED)):
        fill(_dates(words[matching(pattern)], "ISO8601"), found)
    if time_format:
        fill(_dates(text.to_pandas()[~blank], time_format), _form_of(time_format))
    return Times(instant, form)


def _dates(text: pd.Series, time_format: str) -> pd.Series:
    return pd.to_datetime(text, format=time_format, errors="coerce", utc=True)


def _form_of(time_format: str) -> Form:
    if "%z" in time_format.lower():
        return Form.ZONED
    return Form.LOCAL if "%H" in time_format or "%I" in time_format else Form.DATE
