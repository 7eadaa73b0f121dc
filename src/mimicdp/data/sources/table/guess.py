"""The likely role of each column of a table that has no config yet."""

import re
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from mimicdp.data.reading import cells
from mimicdp.data.reading.sheet import Sheet
from mimicdp.data.sources.table.categories import MAX_CATEGORIES, read_categories
from mimicdp.data.sources.table.columns import (
    BOUND,
    MISSING_MARK,
    SPLIT_NAMES,
    decimal_mark,
    is_measured,
)
from mimicdp.data.sources.table.doubts import ID_NAME, PATIENT_NAME, looks_like_ids, sentinel
from mimicdp.data.sources.table.reader import UNNAMED

_GROUP_NAME = re.compile(r"sex|gender|age|race|ethnicity|care_?unit")
_CODE_NAME = re.compile(r".*[_.](id|code)|icd.*")


@dataclass
class Guess:
    rows: int
    features: int = 0
    id: str | None = None
    patient: str | None = None
    split: str | None = None
    categorical: dict[str, int] = field(default_factory=dict)  # -> the number of categories
    ignore: dict[str, str] = field(default_factory=dict)  # -> the reason
    missing: dict[str, list[str]] = field(default_factory=dict)
    two_valued: list[str] = field(default_factory=list)
    subgroups: list[str] = field(default_factory=list)


def guess_roles(sheet: Sheet) -> Guess:
    guess = Guess(sheet.rows)
    names = [name for name in sheet.columns if not UNNAMED.fullmatch(name)]
    marks = cells.find_marks({name: sheet[name] for name in names}, sheet.delimiter)
    for name in names:
        _guess_column(guess, sheet, name, marks.decimal or ".")
    taken = {guess.id, guess.patient, guess.split, *guess.categorical, *guess.ignore}
    numeric = [name for name in names if name not in taken]
    decimal_mark(sheet, numeric)
    guess.features = len(numeric) + sum(guess.categorical.values())
    guess.subgroups = [n for n in (*guess.categorical, *numeric) if _GROUP_NAME.fullmatch(n)]
    return guess


def _guess_column(guess: Guess, sheet: Sheet, name: str, decimal: str) -> None:
    values, is_word = cells.parse_numbers(sheet[name], decimal)
    words = pc.unique(pc.utf8_trim_whitespace(sheet[name].filter(is_word))) if is_word.any() else ()
    words = [word.as_py() for word in words]
    marks = sorted(filter(MISSING_MARK.fullmatch, words))
    others = [word for word in words if word not in marks]
    bounded = is_measured(values) and all(map(BOUND.fullmatch, others))
    if bounded or (not others and np.isfinite(values).any()):
        if (mark := sentinel(values)) is not None:
            marks, values = [*marks, str(mark)], np.where(values == mark, np.nan, values)
        column, like_ids = pd.Series(values), looks_like_ids(values)
        is_code = bool(_CODE_NAME.fullmatch(name))
    else:
        # Among words, "unknown" is a category like any other, and + or - may be a result.
        marks = [mark for mark in marks if mark in ("?", ".")]
        column, is_code = read_categories(sheet.text(name), [*cells.MISSING, *marks]), True
        like_ids = column.nunique() > sheet.rows / 10 and all(map(_is_one_code, others))
    if marks:
        guess.missing[name] = marks
    _assign(guess, name, column, like_ids=like_ids, is_code=is_code)


def _is_one_code(word: str) -> bool:
    return bool(re.fullmatch(r"(?!\d+[-/.]\d+[-/.])[\w-]*\d[\w-]*", word))


def _assign(guess: Guess, name: str, column: pd.Series, *, like_ids: bool, is_code: bool) -> None:
    count, whole = column.nunique(), bool(column.notna().all())
    many = count > min(MAX_CATEGORIES, guess.rows / 2)
    named_id = bool(ID_NAME.fullmatch(name)) and many
    if count == 2:
        guess.two_valued.append(name)
    if whole and not guess.patient and PATIENT_NAME.fullmatch(name):
        guess.patient = name
    elif whole and not guess.id and count == guess.rows and (named_id or like_ids):
        guess.id = name
    elif whole and not guess.patient and count < guess.rows and like_ids and (many or not is_code):
        guess.patient = name
    elif whole and not guess.split and 1 < count < 9 and set(column) <= set(SPLIT_NAMES):
        guess.split = name
    elif named_id or (like_ids and many) or PATIENT_NAME.fullmatch(name):
        guess.ignore[name] = "looks like an id"
    elif is_code and many:
        guess.ignore[name] = f"{count:,} different words or codes: too many for categories"
    elif is_code and count:
        guess.categorical[name] = count
