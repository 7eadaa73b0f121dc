"""One column of a user's table, in each role that it can have. Faults are noted on the sheet."""

import logging
import re
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from mimicdp.config.data import TableSettings
from mimicdp.data.reading import cells
from mimicdp.data.reading.layout import key
from mimicdp.data.reading.sheet import Sheet
from mimicdp.data.sources.table.categories import category_name, read_categories

logger = logging.getLogger(__name__)

SPLIT_NAMES = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["val", "valid", "validation", "dev"], "val"),
    **dict.fromkeys(["test", "testing"], "test"),
}
# Cells like these say nothing of a patient, so a message may show them.
MISSING_MARK = re.compile(
    r"[^\w\s]{1,3}|_+|unknown|unk|missing|n\.?/?[ad]\.?|not (done|available|recorded)|#[\w/]+[!?]",
    re.IGNORECASE,
)
BOUND = re.compile(r"[<>≤≥]=?\s*-?[\d.,]+|[\d.,]+\s*\+")
_OTHER_MARK = re.compile(r"-?\d*[.,]\d+")
_SET_DECIMAL = 'Set table.decimal to "." or ","'


def cells_for(
    name: str, setting: Sequence[str] | Mapping[str, Sequence[str]] | None
) -> Sequence[str] | None:
    """What `table.missing` or `table.positive` lists for this column."""
    if not isinstance(setting, Mapping):
        return setting
    if name in setting:
        return setting[name]
    return next((each for column, each in setting.items() if key(column) == key(name)), None)


def decimal_mark(sheet: Sheet, names: Sequence[str]) -> str | None:
    """The mark that the numbers prove; or None, with the problem noted."""
    marks = cells.find_marks({name: sheet[name] for name in names}, sheet.delimiter)
    # A comma in one column may join codes, as in 2,4, and so proves nothing of another column.
    # Semicolons between the fields are a second sign of a decimal comma.
    if marks.decimal is None or (
        marks.doubtful and marks.decimal == "," and sheet.delimiter != ";"
    ):
        where = (f"{mark!r} in {listed(each)}" for mark, each in marks.columns.items() if each)
        sheet.problems.append(
            "its numbers are ambiguous, as in 1,234 or 1.234, where the mark may be a decimal "
            f"mark or a thousands separator (there is {' and '.join(where)}). {_SET_DECIMAL}, "
            "and list any column of codes in table.categorical or table.ignore"
        )
        return None
    if marks.doubtful and sheet.delimiter == ";":
        logger.warning(
            "In %s, %r is read as a decimal mark, as in other columns, but could as well separate "
            "thousands. %s to settle it.",
            *(listed(marks.doubtful), marks.decimal, _SET_DECIMAL),
        )
    return marks.decimal


def listed(names: Sequence[str], most: int = 8) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(repr, names[:most])) + more


def read_numbers(
    sheet: Sheet, name: str, mark: str | None, options: TableSettings, *, limit: bool = False
) -> np.ndarray:
    """With `limit`, a number that 32 bits cannot hold becomes the largest that they can."""
    missing = cells_for(name, options.missing) or ()
    values, wrong = cells.parse_numbers(sheet[name], mark or ".", missing)
    if wrong.any() and mark is None:
        wrong = wrong & cells.parse_numbers(sheet[name], ",", missing)[1]
    if wrong.any():
        _refuse_text(sheet, name, wrong, mark, measured=is_measured(values))
    if not (infinite := np.abs(values) > cells.FLOAT32_MAX).any():
        return values
    if limit:
        logger.warning("Column %r has infinite values, which count as very large ones.", name)
    else:
        sheet.refuse(name, infinite, cells.INFINITE)
    return values.clip(-cells.FLOAT32_MAX, cells.FLOAT32_MAX)


def is_measured(values: np.ndarray) -> bool:
    """Whether a column has more numbers than the 0 and 1 that "no" and "yes" would give."""
    return len(np.unique(values[np.isfinite(values)])) > 2


def _refuse_text(
    sheet: Sheet, name: str, wrong: np.ndarray, mark: str | None, *, measured: bool
) -> None:
    """Each kind of text among numbers has its own fix."""
    text = pc.utf8_trim_whitespace(sheet[name])
    words = pc.unique(text.filter(wrong)).to_pylist()
    marks = sorted(filter(MISSING_MARK.fullmatch, words))
    bounds, others = list(filter(BOUND.fullmatch, words)), set(words) - set(marks)
    numbers = list(filter(_OTHER_MARK.fullmatch, words))
    roles = "list the column in table.categorical or table.ignore"
    if others - {*bounds, *numbers} or (bounds and not measured):
        fix = f"Correct the cell, name it in table.missing, or {roles}"
        sheet.refuse(name, wrong, f"is not a number. {fix if measured else roles.capitalize()}")
        return
    quoted = ", ".join(f'"{each}"' for each in marks)
    for found, why in (
        (marks, f"If it marks a missing value, set table.missing: [{quoted}]"),
        (bounds, "Replace bounds such as `> 89` or `<0.01` by a number, such as 90 or 0.005"),
        (numbers, f"The decimal mark is {mark!r}. Correct the cell, or {roles}"),
    ):
        sheet.refuse(name, pc.is_in(text, pa.array(found, pa.string())), f"is not a number. {why}")


def read_label(sheet: Sheet, name: str, options: TableSettings) -> np.ndarray:
    """0 or 1, and NaN where unknown."""
    missing, positive = cells_for(name, options.missing), cells_for(name, options.positive)
    if positive:
        marks = [*cells.MISSING, *missing] if missing else missing
        words = read_categories(sheet.text(name), marks).map(category_name, na_action="ignore")
        return np.where(words.isna(), np.nan, words.isin(map(category_name, positive)))
    values, wrong = cells.parse_flags(sheet[name], missing or ())
    why = (
        "must be 0 or 1 (or true/false, yes/no, t/f, y/n), or empty if unknown. Name the value "
        "that means 1 in table.positive, and marks for unknown in table.missing"
    )
    sheet.refuse(name, wrong, why)
    return values


def read_ids(sheet: Sheet, name: str, options: TableSettings) -> np.ndarray:
    """`123.0` is the id 123."""
    if refuse_rounded_ids(sheet, name):
        return row_names(sheet.rows)
    text = cells.trimmed(sheet.text(name))
    words = [
        each for each in cells_for(name, options.missing) or () if np.isnan(cells.mark_value(each))
    ]
    blank = pc.or_(pc.is_null(text), pc.is_in(text, pa.array([*cells.MISSING, *words])))
    sheet.refuse(name, blank, "is empty. Fill it in, or remove the row")
    rounded = pc.match_substring_regex(text, cells.ROUNDED_ID)
    sheet.refuse(name, rounded, "is an id rounded to the form 1.2E+15. Export ids as text")
    return cells.without_zero_fraction(pc.if_else(blank, None, text)).to_numpy()


def refuse_rounded_ids(sheet: Sheet, name: str) -> bool:
    if not pa.types.is_floating(sheet[name].type):
        return False
    values = sheet[name].to_numpy()
    if rounded := bool((np.abs(values) >= 2.0 ** (np.finfo(values.dtype).nmant + 1)).any()):
        sheet.problems.append(
            f"column {name!r} holds ids as {8 * values.itemsize}-bit floating-point numbers, "
            "which may have rounded them. Export the ids again, as text or whole numbers"
        )
    return rounded


def read_split(sheet: Sheet, name: str, patient: np.ndarray | None) -> np.ndarray:
    split = cells.read_categories(sheet.text(name)).to_pandas().map(SPLIT_NAMES)
    sheet.refuse(name, split.isna().to_numpy(), "must be train, val or test")
    if patient is not None:
        first = split.groupby(patient).transform("first")
        why = "puts a patient in a second split. Correct it, or unset table.split"
        sheet.refuse(name, (split.notna() & first.notna() & (split != first)).to_numpy(), why)
    return split.to_numpy()


def row_names(rows: int) -> np.ndarray:
    return np.char.mod("row%09d", np.arange(1, rows + 1))


def repeats(ids: np.ndarray) -> np.ndarray:
    return pd.Series(ids).duplicated().to_numpy() & pd.notna(ids)
