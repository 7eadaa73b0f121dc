"""A user's table and the roles of its columns -> checked values, or all its problems at once."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path

import numpy as np
import pandas as pd

from mimicdp.config.data import TableSettings
from mimicdp.data.reading.layout import MAX_TITLE_LINES, key
from mimicdp.data.reading.sheet import Sheet, read_sheet
from mimicdp.data.sources.table import columns
from mimicdp.data.sources.table.categories import read_categories

UNNAMED = re.compile(r"|unnamed:_\d+|_index_level_\d+_")


@dataclass(frozen=True)
class UserTable:
    stay: np.ndarray
    patient: np.ndarray | None
    split: np.ndarray | None
    labels: np.ndarray  # 0 or 1, and NaN where unknown
    numeric: list[str]
    numbers: np.ndarray  # rows x numeric
    categories: dict[str, pd.Series]
    decimal: str | None


def read_declared(source: Path | pd.DataFrame, options: TableSettings) -> UserTable:
    """Read each row by the settings alone, so that no row changes how another is read."""
    sheet = open_sheet(source, options.model_copy(update={"encoding": options.encoding or "utf-8"}))
    table = read_columns(sheet, options, options.decimal or ".", limit=True)
    sheet.check()
    return table


def open_sheet(
    source: Path | pd.DataFrame, options: TableSettings, groups: Sequence[str] = ()
) -> Sheet:
    """The table's rows that hold anything, with any fault in the names of its columns noted."""
    roles = _roles(options)
    by_column = (each for each in (options.missing, options.positive) if isinstance(each, Mapping))
    named = list(dict.fromkeys([*roles, *groups, *(name for each in by_column for name in each)]))
    sheet = read_sheet(source, named, options.encoding)
    absent = [name for name in named if name not in sheet]
    sheet.problems[:0] = [_no_such_column(sheet, name) for name in absent]
    if absent == named and sheet.lines is not None and len(sheet.problems) > len(absent):
        del sheet.problems[len(absent) :]  # without a header, every line seems wrong
        sheet.check()
    if sheet.header[:1] and sheet.header[0].startswith("ï»¿"):
        sheet.problems.append("it is marked as UTF-8, and table.encoding says otherwise. Unset it")
    for name, count in Counter(map(key, roles)).items():
        if count > 1:
            sheet.problems.append(f"the config names the column {name!r} twice. Give it one role")
    for name in options.positive if isinstance(options.positive, Mapping) else ():
        if key(name) not in map(key, options.labels):
            sheet.problems.append(f"table.positive names {name!r}, which is not in table.labels")
    used = used_columns(sheet, options)
    sheet.refuse_twins([*used, *groups])
    if isinstance(source, Path):
        sheet.keep(_filled(sheet, used), "rows with nothing in the columns used")
    return sheet


def _roles(options: TableSettings) -> list[str]:
    identifiers = dict.fromkeys(filter(None, (options.id, options.patient, options.split)))
    return [*options.labels, *identifiers, *_categorical(options), *options.ignore]


def _categorical(options: TableSettings) -> list[str]:
    """`mimicdp init` lists every column of words, before the user has chosen the labels."""
    labels = set(map(key, options.labels))
    return sorted((name for name in options.categorical if key(name) not in labels), key=key)


def _no_such_column(sheet: Sheet, name: str) -> str:
    if close := get_close_matches(key(name), sheet.header, n=1):
        return f"it has no column named {name!r}. The closest is {close[0]!r}"
    hint = "Check the spelling, and that it is the right file"
    if sheet.lines is not None:
        hint += (
            f", with a header in its first {MAX_TITLE_LINES} lines. It was read as "
            f"{sheet.encoding}, which table.encoding overrides"
        )
    return f"it has no column named {name!r}. {hint}"


def used_columns(sheet: Sheet, options: TableSettings) -> list[str]:
    ignored, named = set(map(key, options.ignore)), set(map(key, _roles(options)))
    kept = (name for name in sheet.columns if name in named or not UNNAMED.fullmatch(name))
    return [name for name in kept if name not in ignored]


def _filled(sheet: Sheet, names: Sequence[str]) -> np.ndarray:
    filled = np.zeros(sheet.rows, bool)
    for name in names:
        filled |= sheet[name].is_valid().to_numpy()
        if filled.all():
            break
    return filled


def numeric_columns(sheet: Sheet, options: TableSettings) -> list[str]:
    return sorted(set(used_columns(sheet, options)) - set(map(key, _roles(options))))


def read_columns(
    sheet: Sheet, options: TableSettings, decimal: str | None, *, limit: bool = False
) -> UserTable:
    """The result is sound only once `sheet.check()` has passed."""
    stay, patient, split = _identities(sheet, options)
    labels = np.full((sheet.rows, len(options.labels)), np.nan, np.float32)
    for index, name in enumerate(options.labels):
        if name in sheet:
            labels[:, index] = columns.read_label(sheet, name, options)
    numeric = numeric_columns(sheet, options)
    numbers = np.empty((sheet.rows, len(numeric)), np.float32, order="F")
    for index, name in enumerate(numeric):
        numbers[:, index] = columns.read_numbers(sheet, name, decimal, options, limit=limit)
    categories = {
        key(name): read_categories(sheet.text(name), columns.cells_for(name, options.missing))
        for name in _categorical(options)
        if name in sheet
    }
    return UserTable(stay, patient, split, labels, numeric, numbers, categories, decimal)


def _identities(
    sheet: Sheet, options: TableSettings
) -> tuple[np.ndarray, np.ndarray | None, np.ndarray | None]:
    stay, patient, split = columns.row_names(sheet.rows), None, None
    if options.id and options.id in sheet:
        stay = columns.read_ids(sheet, options.id, options)
        why = "is a duplicate of an earlier id. Each may have one row"
        sheet.refuse(options.id, columns.repeats(stay), why)
    if options.patient and options.patient in sheet:
        same = options.patient == options.id
        patient = stay if same else columns.read_ids(sheet, options.patient, options)
    if options.split and options.split in sheet:
        split = columns.read_split(sheet, options.split, patient)
    return stay, patient, split
