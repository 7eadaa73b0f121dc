"""One column of a user's table, in each role that it can have. Faults are noted on the sheet."""

import logging
import re
from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mimicdp.config.data import TableSettings
from mimicdp.data.reading import cells
from mimicdp.data.reading.columns import (
    INFINITE,
    category_name,
    read_categories,
    refuse_rounded_ids,
)
from mimicdp.data.reading.layout import key
from mimicdp.data.reading.sheet import Sheet

logger = logging.getLogger(__name__)

SPLIT_NAMES = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["val", "valid", "validation", "dev", "tuning"], "val"),
    **dict.fromkeys(["test", "testing", "held_out"], "test"),
}
# Cells like these say nothing of a patient, so a message may show them.
MISSING_MARK = re.compile(
    r"[^\w\s]{1,3}|_+|unknown|unk|missing|n\.?/?[ad]\.?|not (done|available|recorded)"
    r"|\.[a-z_]|#(div/0|name|null|num|ref|value|wert)[!?]",  # Stata's and SAS's, and Excel's
    re.IGNORECASE,
)
BOUND = re.compile(r"[<>≤≥]=?\s*-?[\d.,]+|[\d.,]+\s*\+")
_OTHER_MARK = re.compile(r"-?\d*[.,]\d+")
EVERY_COLUMN = "*"


def cells_for(
    name: str, setting: Sequence[str] | Mapping[str, Sequence[str]] | None
) -> Sequence[str] | None:
    """What `table.missing` or `table.positive` lists for this column."""
    if not isinstance(setting, Mapping):
        return setting
    own = setting.get(name)
    if own is None:
        own = next((each for column, each in setting.items() if key(column) == key(name)), None)
    shared = setting.get(EVERY_COLUMN)
    return own if shared is None else [*shared, *(own or ())]


def read_feature(
    sheet: Sheet,
    name: str,
    mark: str | None,
    options: TableSettings,
    *,
    limit: bool = False,
    advise: bool = True,
) -> np.ndarray:
    """A numeric feature, with NaN where it is missing.

    With `limit`, a number that 32 bits cannot hold becomes the largest that they can. With
    `advise`, a fault is noted with the config keys that would mend it.
    """
    missing = cells_for(name, options.missing) or ()
    values, wrong = cells.parse_numbers(sheet[name], mark or ".", missing)
    if wrong.any() and mark is None:
        wrong = wrong & cells.parse_numbers(sheet[name], ",", missing)[1]
    if wrong.any() and advise:
        _refuse_text(sheet, name, wrong, mark, measured=_is_measured(values))
    else:
        sheet.refuse(name, wrong, "is not a number. Correct the cell, or leave it empty")
    if not (infinite := np.abs(values) > cells.FLOAT32_MAX).any():
        return values
    if limit:
        logger.warning("Column %r has infinite values, which count as very large ones.", name)
    else:
        sheet.refuse(name, infinite, INFINITE)
    return values.clip(-cells.FLOAT32_MAX, cells.FLOAT32_MAX)


def _is_measured(values: np.ndarray) -> bool:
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


def read_labels(sheet: Sheet, options: TableSettings) -> np.ndarray:
    """Rows x labels as 0 or 1, and NaN where unknown."""
    labels = np.full((sheet.rows, len(options.labels)), np.nan, np.float32)
    for index, name in enumerate(options.labels):
        if name in sheet:
            labels[:, index] = _read_label(sheet, name, options)
    return labels


def _read_label(sheet: Sheet, name: str, options: TableSettings) -> np.ndarray:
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


def refuse_shared_spelling(sheet: Sheet, name: str) -> None:
    """Refuse names stored in a type under which one row can change the spelling of all others."""
    if name not in sheet:
        return
    stored = sheet.columns[key(name)].type
    stored = stored.value_type if pa.types.is_dictionary(stored) else stored
    if pa.types.is_temporal(stored) or (pa.types.is_decimal(stored) and stored.scale):
        sheet.problems.append(
            f"column {name!r} is stored as {stored}, in which one row can change how the others "
            "are spelt. For a release, store it as text"
        )
    elif pa.types.is_floating(stored):
        refuse_rounded_ids(sheet, name)


def read_split(sheet: Sheet, name: str, patient: np.ndarray | None) -> np.ndarray:
    split = read_categories(sheet.text(name)).astype(object).map(SPLIT_NAMES)
    sheet.refuse(name, split.isna().to_numpy(), "must be train, val or test")
    if patient is not None:
        first = split.groupby(patient).transform("first")
        why = "puts a patient in a second split. Correct it, or unset table.split"
        sheet.refuse(name, (split.notna() & first.notna() & (split != first)).to_numpy(), why)
    return split.to_numpy()


def row_names(rows: int) -> np.ndarray:
    return np.char.mod("row%09d", np.arange(1, rows + 1))
