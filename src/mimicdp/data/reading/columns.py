"""Reading one column of a Sheet as ids, numbers, flags or categories.

Faults are noted on the sheet, so a result is sound only once `sheet.check()` has passed.
"""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from mimicdp.data.reading import cells
from mimicdp.data.reading.sheet import Sheet

INFINITE = "is infinite, or too large for 32 bits. Leave the cell empty, or correct it"
AMBIGUOUS = (
    "its numbers are ambiguous, as in 1,234 or 1.234, where the mark may be a decimal mark or a "
    "thousands separator"
)
_ZERO_FRACTION = re.compile(cells.ZERO_FRACTION, re.ASCII)
_IN_E_NOTATION = r"^\d([.,]\d+[eE]\+\d+|[eE]\+\d\d)$"
# With a fraction, these digits have been through a 64-bit float, which is exact up to 9.007e15.
_PAST_A_FLOAT = r"^(9\d{15}|[1-9]\d{16,})[.,]0+$"


def read_ids(sheet: Sheet, name: str, missing: Sequence[str] = ()) -> np.ndarray:
    """Ids as text, none of which may be missing. `123.0` is the id 123."""
    refuse_rounded_ids(sheet, name)
    text = cells.trimmed(sheet.text(name))
    words = [each for each in missing if np.isnan(cells.mark_value(each))]
    blank = pc.or_(pc.is_null(text), pc.is_in(text, pa.array([*cells.MISSING, *words])))
    sheet.refuse(name, blank, "is empty. Fill it in, or remove the row")
    return cells.without_zero_fraction(pc.if_else(blank, None, text)).to_numpy()


def read_unique_ids(sheet: Sheet, name: str, missing: Sequence[str] = ()) -> np.ndarray:
    ids = read_ids(sheet, name, missing)
    refuse_repeats(sheet, name, ids)
    return ids


def refuse_repeats(sheet: Sheet, name: str, ids: np.ndarray) -> None:
    repeated = pd.Series(ids).duplicated().to_numpy() & pd.notna(ids)
    sheet.refuse(name, repeated, "is a duplicate of an earlier id. Each may have one row")


def refuse_rounded_ids(sheet: Sheet, name: str) -> None:
    """Refuse ids that have been stored as floating-point numbers too large to be exact."""
    fix = "Export the ids again, as text or whole numbers"
    if cells.is_text(column := sheet[name]):
        text = pc.utf8_trim_whitespace(column)
        why = f"is an id rounded to the form 1.2E+15. {fix}"
        sheet.refuse(name, pc.match_substring_regex(text, _IN_E_NOTATION), why)
        why = f"is an id written as a floating-point number, which may have rounded it. {fix}"
        sheet.refuse(name, pc.match_substring_regex(text, _PAST_A_FLOAT), why)
    elif pa.types.is_floating(column.type):
        values = column.to_numpy()
        if (np.abs(values) >= 2.0 ** (np.finfo(values.dtype).nmant + 1)).any():
            sheet.problems.append(
                f"column {name!r} holds ids as {8 * values.itemsize}-bit floating-point numbers, "
                f"which may have rounded them. {fix}"
            )


def read_numbers(sheet: Sheet, names: Sequence[str]) -> np.ndarray:
    """Rows x names in 64 bits, and NaN where missing. The columns share one decimal mark."""
    mark = cells.find_marks({name: sheet[name] for name in names}, sheet.delimiter).decimal
    numbers = np.full((sheet.rows, len(names)), np.nan)
    if mark is None:
        sheet.problems.append(
            f"{AMBIGUOUS}. Write numbers with a decimal point and no thousands separator"
        )
        sheet.check()
    for index, name in enumerate(names):
        numbers[:, index], unread = cells.parse_numbers(sheet[name], mark or ".")
        sheet.refuse(name, unread, "is not a number. Correct the cell")
        sheet.refuse(name, np.abs(numbers[:, index]) > cells.FLOAT32_MAX, INFINITE)
    return numbers


def read_flags(sheet: Sheet, names: Sequence[str]) -> np.ndarray:
    """Rows x names as 0 or 1, none of which may be missing."""
    flags = np.empty((sheet.rows, len(names)), np.int8)
    for index, name in enumerate(names):
        values, _ = cells.parse_flags(sheet[name])
        why = "must be 0 or 1 (or true/false, yes/no), and not empty"
        sheet.refuse(name, np.isnan(values), why)
        flags[:, index] = values == 1
    return flags


def read_categories(column: pa.ChunkedArray, missing: Sequence[str] | None = None) -> pd.Series:
    """Text in lower case, and NaN where missing. `missing` takes the place of NA and its like.

    "None" is a category like any other.
    """
    encoded = column.fill_null("").combine_chunks().dictionary_encode()
    text = pc.utf8_trim_whitespace(pc.utf8_normalize(encoded.dictionary, "NFKC"))
    words = pd.Series(pc.utf8_lower(text).to_pylist(), dtype=object)
    if missing is None:
        absent = pc.is_in(text, pa.array(cells.MISSING)).to_numpy(zero_copy_only=False)
    else:
        absent = words.isin(["", *map(_plain, missing)])
        if numbers := [value for value in map(cells.mark_value, missing) if not np.isnan(value)]:
            absent |= words.map(cells.mark_value).isin(numbers)
    distinct = pd.Categorical(words.mask(absent))
    return pd.Series(distinct.take(encoded.indices.to_numpy()))


def category_name(text: str) -> str:
    """The spelling that all forms of one category share, such as `ICU ` and `icu`, or 1.0 and 1."""
    plain = _plain(text)
    digits = plain.removeprefix("-")
    return plain.removesuffix(digits) + _ZERO_FRACTION.sub(r"\1", digits)


def _plain(text: str) -> str:
    return pc.utf8_lower(pc.utf8_trim_whitespace(pc.utf8_normalize(text, "NFKC"))).as_py()
