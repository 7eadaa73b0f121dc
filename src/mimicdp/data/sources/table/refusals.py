"""Refusing a table that can be read, but that would give a wrong result.

Research, a release and `fit` make the same checks. `table.confirmed` overrules each of them.
"""

import logging
from bisect import bisect_left
from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mimicdp.config.data import DUPLICATE_ROWS, TableSettings
from mimicdp.data import checks
from mimicdp.data.reading import cells
from mimicdp.data.reading.layout import key
from mimicdp.data.reading.sheet import Sheet, listed
from mimicdp.data.sources.table import names
from mimicdp.data.sources.table.categories import MAX_CATEGORIES, merged_as_missing
from mimicdp.data.sources.table.columns import cells_for
from mimicdp.data.sources.table.reader import UserTable

logger = logging.getLogger(__name__)

CONFIRM = "If it is meant as it is, list the column in table.confirmed"


def refuse_mistakes(sheet: Sheet, table: UserTable, options: TableSettings) -> None:
    """Note each mistake on the sheet, for `sheet.check()`."""
    if not sheet.rows:
        return
    sheet.problems += _unmatched_positives(sheet, table, options)
    confirmed = set(map(key, options.confirmed))
    found = [
        *ids_among_features(sheet, table),
        *_split_patients(table, options),
        *_missing_codes(sheet, table),
        *_merged_categories(sheet, table, options),
        *label_copies(table, options.labels),
    ]
    sheet.problems += [problem for name, problem in found if key(name) not in confirmed]
    if key(DUPLICATE_ROWS) not in confirmed and not sheet.has_problems:
        _judge_copies(sheet, table)


def _unmatched_positives(sheet: Sheet, table: UserTable, options: TableSettings) -> Iterator[str]:
    for name, label in zip(options.labels, table.labels.T, strict=True):
        words = cells_for(name, options.positive)
        if words and name in sheet and not (label == 1).any():
            yield f"column {name!r} never holds {listed(words)}. Correct table.positive"


def ids_among_features(sheet: Sheet, table: UserTable) -> Iterator[tuple[str, str]]:
    """Each feature that looks like an id, with the problem."""
    patient = (
        "looks like the patient's id. One patient's rows could then lie in different splits, and "
        "a guarantee would hold for rows only. Name it in table.patient, or list it in table.ignore"
    )
    other = "looks like an id, which a model would learn by heart. List it in table.ignore"
    for name in (*table.numeric, *table.categories):
        if kind := _kind_of_id(sheet, table, name):
            problem = patient if kind == "repeated" and table.patient is None else other
            yield name, f"column {name!r} is a feature, but {problem}. {CONFIRM}"


def _kind_of_id(sheet: Sheet, table: UserTable, name: str) -> str | None:
    """Whether a feature looks like a "unique" id or a "repeated" one, by its name or values."""
    if names.PATIENT.fullmatch(name):
        return "repeated"
    values = _whole_values(sheet, table, name)
    if names.ID.fullmatch(name):
        count = len(pc.unique(sheet[name]))
        many = values is not None and count > np.clip(sheet.rows / 2, 10, MAX_CATEGORIES)
        if many or names.SURE_ID.fullmatch(name):
            return "unique" if count == sheet.rows else "repeated"
    if values is None:
        return None
    if checks.looks_like_row_ids(values):
        return "unique"
    others = (each for other, each in _columns(table) if other != name)
    repeats = table.patient is None and checks.looks_like_patient_ids(values, others)
    return "repeated" if repeats else None


def _whole_values(sheet: Sheet, table: UserTable, name: str) -> np.ndarray | None:
    """A numeric column of whole numbers, in 64 bits, as long ids differ in their last digits."""
    if name in table.categories or (_first_known(table, name) % 1).any():
        return None
    values, _ = cells.parse_numbers(sheet[name], table.decimal or ".")
    return values if checks.is_whole(values) else None


def _first_known(table: UserTable, name: str) -> np.ndarray:
    values = table.numbers[:64, bisect_left(table.numeric, name)]
    return values[~np.isnan(values)]


def _columns(table: UserTable) -> Iterator[tuple[str, np.ndarray]]:
    """Every feature and label, in 32 bits. A label has no name here."""
    yield from zip(table.numeric, table.numbers.T, strict=True)
    for name, column in table.categories.items():
        yield name, column.cat.codes.to_numpy(np.float32)
    yield from (("", label) for label in table.labels.T)


def _split_patients(table: UserTable, options: TableSettings) -> Iterator[tuple[str, str]]:
    if table.patient is None or options.patient is None:
        return
    ids = pc.unique(pa.array(table.patient, pa.string(), from_pandas=True))
    plain = pc.replace_substring_regex(pc.utf8_lower(ids), r"^(\D*)0+(\d)", r"\1\2")
    if len(pc.unique(plain)) < len(ids):
        yield (
            options.patient,
            f"column {options.patient!r} has ids that differ only in leading zeros or in case, as "
            f"007 and 7 do, so one patient would count as two. Spell each id one way. {CONFIRM}",
        )


def _missing_codes(sheet: Sheet, table: UserTable) -> Iterator[tuple[str, str]]:
    for name, values in zip(table.numeric, table.numbers.T, strict=True):
        if found := list(checks.missing_codes(values, table.owners)):
            # A positive code that few patients have may be a true value, and is not quoted.
            shown = [
                f"{code.value:g}"
                for code in found
                if code.value < 0
                or checks.count_patients(table.owners, code.rows) >= checks.MANY_PATIENTS
            ]
            what = " and ".join(shown) if len(shown) == len(found) else "a run of nines"
            yield (
                name,
                f"column {name!r} holds {what}, far from its other values (see "
                f"{sheet.place(int(found[0].rows.argmax()))}). If that marks a missing value, add "
                f"it to table.missing. {CONFIRM}",
            )


def _merged_categories(
    sheet: Sheet, table: UserTable, options: TableSettings
) -> Iterator[tuple[str, str]]:
    for name in table.categories:
        if cells_for(name, options.missing) is None and merged_as_missing(sheet.text(name)):
            yield (
                name,
                f"column {name!r} has both NA (or N/A) and another spelling of a missing value, so "
                'NA may be a category. If so, set table.missing: []. If not, list "NA" there',
            )


def label_copies(table: UserTable, labels: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Each feature from which a label can be read off, with the problem."""
    codes = {name: column.cat.codes.to_numpy(int) for name, column in table.categories.items()}
    for label_name, label in zip(labels, table.labels.T, strict=True):
        copies = [table.numeric[each] for each in checks.label_copies(table.numbers, label)]
        for name, column in codes.items():
            if checks.label_copies(checks.category_rates(column, label)[:, None], label):
                copies.append(name)
        for name in copies:
            yield (
                name,
                f"the label {label_name!r} can be read off the feature {name!r}, so scores would "
                "mean nothing. If it is a copy or a consequence of the label, list it in "
                f"table.ignore. {CONFIRM}",
            )


def _judge_copies(sheet: Sheet, table: UserTable) -> None:
    copies = checks.copied_rows([each for _, each in _columns(table)], table.owners)
    found = (
        f"{copies.rows.sum():,} rows repeat an earlier row in every feature and label, first on "
        f"{sheet.place(int(copies.rows.argmax()))}. Copies flatter the scores, and a patient who "
        "is there twice is protected less. Remove them or, if they are real, add "
        f'"{DUPLICATE_ROWS}" to table.confirmed'
    )
    if copies.wholesale:
        sheet.problems.append(found)
    elif copies.beyond_chance:
        logger.warning("%s.", found)
