"""A user's table and the roles of its columns -> its values, with every fault noted."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from mimicdp.config.data import TableSettings
from mimicdp.config.fields import MAX_TITLE_LINES
from mimicdp.data.reading.columns import read_categories, read_ids, read_unique_ids
from mimicdp.data.reading.layout import key
from mimicdp.data.reading.sheet import Sheet, listed, read_sheet
from mimicdp.data.sources.table import columns
from mimicdp.data.sources.table.columns import EVERY_COLUMN, cells_for
from mimicdp.data.sources.table.dialect import decimal_mark, settle_row_names
from mimicdp.data.sources.table.names import UNNAMED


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

    @cached_property
    def owners(self) -> np.ndarray:
        """A number for each row, from 0, that is equal for the rows of one patient."""
        if self.patient is None:
            return np.arange(len(self.stay))
        return pd.factorize(self.patient, use_na_sentinel=False)[0]

    def only(self, kept: np.ndarray) -> "UserTable":
        return replace(
            self,
            stay=self.stay[kept],
            patient=None if self.patient is None else self.patient[kept],
            split=None if self.split is None else self.split[kept],
            labels=self.labels[kept],
            numbers=self.numbers.T[:, kept].T,
            categories={name: column[kept] for name, column in self.categories.items()},
        )


def open_sheet(
    source: Path | pd.DataFrame | Sheet,
    options: TableSettings,
    groups: Sequence[str] = (),
    *,
    private: bool = False,
) -> Sheet:
    """The table's rows that hold anything, with any fault in the names of its columns noted.

    With `private`, the dialect comes from the settings and the header, and never from the rows.
    """
    by_column = (each for each in (options.missing, options.positive) if isinstance(each, Mapping))
    others = [name for each in by_column for name in each if name != EVERY_COLUMN]
    named = list(dict.fromkeys([*_roles(options), *groups, *others]))
    encoding = options.encoding or ("utf-8" if private else None)
    sheet = read_sheet(source, named, options.model_copy(update={"encoding": encoding}))
    absent = [name for name in named if name not in sheet]
    sheet.problems[:0] = [_no_such_column(sheet, name) for name in absent]
    if absent and absent == named and sheet.dialect:
        del sheet.problems[len(absent) :]  # without a header, every line seems wrong
        sheet.check()
    settle_row_names(sheet, options, private=private)
    sheet.problems += _faults_of_config(sheet, options)
    used = used_columns(sheet, options)
    sheet.refuse_twins([*used, *groups])
    if isinstance(source, Path):
        sheet.drop_empty_rows(used)
    return sheet


def _faults_of_config(sheet: Sheet, options: TableSettings) -> Iterator[str]:
    if sheet.header[:1] and sheet.header[0].startswith("ï»¿"):
        yield "it is marked as UTF-8, and table.encoding says otherwise. Unset it"
    for name, count in Counter(map(key, _roles(options))).items():
        if count > 1:
            yield f"the config names the column {name!r} twice. Give it one role"
    for name in options.positive if isinstance(options.positive, Mapping) else ():
        if key(name) not in (EVERY_COLUMN, *map(key, options.labels)):
            yield f"table.positive names {name!r}, which is not in table.labels"
    # Being named as a label settles nothing, as the guesses for other columns may depend on it.
    decided = set(map(key, [*_roles(options)[len(options.labels) :], *options.confirmed]))
    if undecided := [name for name in options.undecided if key(name) not in decided]:
        yield (
            f"`mimicdp init` left {listed(undecided)} for you to decide. See the comments under "
            "table.undecided in the config, make each choice, and delete its line"
        )


def _roles(options: TableSettings) -> list[str]:
    identifiers = dict.fromkeys(filter(None, (options.id, options.patient, options.split)))
    return [*options.labels, *identifiers, *categorical_columns(options), *options.ignore]


def categorical_columns(options: TableSettings) -> list[str]:
    """Those that are features. `mimicdp init` lists labels too, as they are not yet chosen."""
    labels = set(map(key, options.labels))
    return sorted((name for name in options.categorical if key(name) not in labels), key=key)


def _no_such_column(sheet: Sheet, name: str) -> str:
    if close := get_close_matches(key(name), sheet.header, n=1):
        return f"it has no column named {name!r}. The closest is {close[0]!r}"
    hint = "Check the spelling, and that it is the right file"
    if dialect := sheet.dialect:
        hint += (
            f", with a header in its first {MAX_TITLE_LINES} lines. It was read with "
            f"table.encoding: {dialect.encoding}, table.delimiter: {dialect.delimiter!r} and "
            f"table.header_line: {dialect.header_line}"
        )
    return f"it has no column named {name!r}. {hint}"


def used_columns(sheet: Sheet, options: TableSettings) -> list[str]:
    ignored, named = set(map(key, options.ignore)), set(map(key, _roles(options)))
    kept = (name for name in sheet.columns if name in named or not UNNAMED.fullmatch(name))
    return [name for name in kept if name not in ignored]


def read_table(sheet: Sheet, options: TableSettings, *, private: bool = False) -> UserTable:
    """Read each column in its role. The result is sound only once `sheet.check()` has passed."""
    numeric = sorted(set(used_columns(sheet, options)) - set(map(key, _roles(options))))
    decimal = options.decimal or decimal_mark(sheet, numeric, private=private)
    stay, patient, split = _identities(sheet, options)
    labels = columns.read_labels(sheet, options)
    numbers = np.empty((sheet.rows, len(numeric)), np.float32, order="F")
    for index, name in enumerate(numeric):
        numbers[:, index] = columns.read_feature(sheet, name, decimal, options, limit=private)
    categorical = [name for name in categorical_columns(options) if name in sheet]
    categories = {
        key(name): read_categories(sheet.text(name), cells_for(name, options.missing))
        for name in categorical
    }
    if private:
        for name in filter(None, (*categorical, options.patient, options.id)):
            columns.refuse_shared_spelling(sheet, name)
    return UserTable(stay, patient, split, labels, numeric, numbers, categories, decimal)


def _identities(
    sheet: Sheet, options: TableSettings
) -> tuple[np.ndarray, np.ndarray | None, np.ndarray | None]:
    stay, patient, split = columns.row_names(sheet.rows), None, None
    if (name := options.id) and name in sheet:
        stay = read_unique_ids(sheet, name, cells_for(name, options.missing) or ())
    if (name := options.patient) and name in sheet:
        missing = cells_for(name, options.missing) or ()
        patient = stay if name == options.id else read_ids(sheet, name, missing)
    if options.split and options.split in sheet:
        split = columns.read_split(sheet, options.split, patient)
    return stay, patient, split
