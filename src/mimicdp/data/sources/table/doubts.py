"""Warnings about a table that can be read, but probably not as its owner means it."""

import logging
import re
from collections.abc import Iterator

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from mimicdp.config.data import TableSettings
from mimicdp.data.cohort import Cohort, has_both_classes
from mimicdp.data.reading import cells
from mimicdp.data.reading.layout import key
from mimicdp.data.reading.sheet import Sheet, named_lines
from mimicdp.data.sources.table.categories import category_name, look_alikes, read_categories
from mimicdp.data.sources.table.columns import cells_for, listed
from mimicdp.data.sources.table.reader import UserTable, used_columns

logger = logging.getLogger(__name__)

UNLABELLED = "rows without a known label"
SENTINELS = (-99, -999, -9999, -99999, 999, 9999, 99999)
PATIENT_NAME = re.compile(
    r"(patient|subject|person|participant|member|pat|pt|subj)_?(id|nbr|nr|no|num|number|key)?|mrn"
)
ID_NAME = re.compile(
    r"(.*[_.])?id|index|(record|stay|visit|encounter|case|admission|row)_?(id|nbr|nr|no|number)"
    r"|record|stay"
)
_CHANGED = "The first release of mimicdp merged them, so this is a new data set, with new studies."


def warn(sheet: Sheet, table: UserTable, found: Cohort, options: TableSettings) -> None:
    for doubt in (
        *_layout(sheet, found, options),
        *_numbers(sheet, table, options),
        *_categories(sheet, table, options),
        *_labels(sheet, found, options),
        *_leaks(found),
        *_copies(found),
    ):
        logger.warning("%s", doubt)


def _layout(sheet: Sheet, found: Cohort, options: TableSettings) -> Iterator[str]:
    used = used_columns(sheet, options)
    yield from _unnamed(sheet, set(sheet.columns) - {*used, *map(key, options.ignore)})
    if not sheet.ends_cleanly and sheet.header[-1] in used:
        name = found.funnel.origin.name
        yield f"{name} has no line end after its last row. If it was cut there, copy it again."
    accented = [name for name in found.feature_names if not name.isascii()]
    if accented and not options.encoding and sheet.encoding in ("cp1252", "latin_1"):
        yield (
            f"The file was read as {sheet.encoding}, which gives the feature {accented[0]!r}. If "
            "that is garbled, save the file as UTF-8 or set table.encoding. If the file mixes "
            "UTF-8 with Windows text, the first release of mimicdp made another data set of it."
        )


def _unnamed(sheet: Sheet, names: set[str]) -> Iterator[str]:
    if sheet.lines is not None and sheet.header[-1] == "":
        lines = sheet.lines[cells.trimmed(sheet[""]).is_valid().to_numpy()]
        if 0 < len(lines) < sheet.rows / 2:
            yield (
                f"The last column has no name, but has a value on {named_lines(lines)}. It is "
                "left out. Check that those rows have not moved by a column."
            )
    if names:
        yield "Columns without a name, such as an exported row index, are left out."


def _numbers(sheet: Sheet, table: UserTable, options: TableSettings) -> Iterator[str]:
    marked = {}
    for name, values in zip(table.numeric, table.numbers.T, strict=True):
        if (mark := sentinel(values)) is not None:
            marked[name] = mark
        by_name = bool(ID_NAME.fullmatch(name) or PATIENT_NAME.fullmatch(name))
        if by_name or _is_whole(values[:64]):
            # Long ids differ only in digits that 32 bits do not keep.
            exact, _ = cells.parse_numbers(sheet[name], table.decimal or ".")
            if (by_values := looks_like_ids(exact)) or by_name:
                yield _id_doubt(name, exact, by_values and not options.patient)
    if marked:
        marks = ", ".join(map(str, sorted(set(marked.values()))))
        yield (
            f"In {listed(list(marked))}, {marks} is read as a value, far from all others. If it "
            f"marks a missing value, add it to table.missing: [{marks}]."
        )


def _id_doubt(name: str, values: np.ndarray, may_be_patients: bool) -> str:
    repeated = int(pd.Series(values).duplicated().sum())
    if repeated and may_be_patients:
        return (
            f"The column {name!r} is used as a feature, but its values look like patient ids, and "
            f"{repeated:,} rows repeat one. Name it in table.patient, or one patient's rows will "
            "lie in different splits and flatter the scores."
        )
    return (
        f"The column {name!r} is used as a feature. If it is an id, name it in table.id, "
        "table.patient or table.ignore."
    )


def _is_whole(values: np.ndarray) -> bool:
    return bool(np.isfinite(values).all() and (values % 1 == 0).all())


def looks_like_ids(values: np.ndarray) -> bool:
    """Whole numbers that count up, or that are large and repeat more than chance explains."""
    if len(values) < 20 or not _is_whole(values) or values.min() < 0:
        return False
    distinct, rows = np.unique(values), len(values)
    if len(distinct) < max(10, rows / 50) or 1900 <= distinct[0] <= distinct[-1] <= 2100:
        return False
    gapless = len(distinct) >= 0.9 * (distinct[-1] - distinct[0] + 1)
    in_runs = np.count_nonzero(np.diff(values)) + 1 == len(distinct)
    if gapless and (in_runs or distinct[0] >= 1000 or len(distinct) >= max(150, rows / 10)):
        return True
    low, middle, high = np.quantile(values, [0.25, 0.5, 0.75])
    if middle < 10_000 or np.mean(distinct % 10 == 0) > 0.5:  # a measurement, or a rounded one
        return False
    by_chance = rows**2 / (4 * max(high - low, 1))
    rising = bool((np.diff(values) >= 0).all())
    return rising or rows - len(distinct) > max(10 * by_chance, rows / 20)


def sentinel(values: np.ndarray) -> int | None:
    """A value such as -999 that lies far outside all others."""
    if not len(values):
        return None
    for end in (np.fmin.reduce(values), np.fmax.reduce(values)):
        if end in SENTINELS:
            others = values[np.isfinite(values) & (values != end)] * np.sign(end)
            if len(others) and others.max() < abs(end) / 2:
                return int(end)
    return None


def _categories(sheet: Sheet, table: UserTable, options: TableSettings) -> Iterator[str]:
    for name, column in table.categories.items():
        if twins := sorted(
            look_alikes(column.dropna().unique()), key=lambda w: (category_name(w), w)
        ):
            yield (
                f"The categories {listed(twins)} of {name!r} differ only in their zeros, and are "
                f"kept apart. Spell them alike if they are one. {_CHANGED}"
            )
        if cells_for(name, options.missing) is None:
            spellings = pc.unique(pc.utf8_trim_whitespace(sheet.text(name)).fill_null(""))
            merged = sorted(set(spellings.to_pylist()) & set(cells.MISSING))
            if len(merged) > 1:
                yield (
                    f"In {name!r}, the cells {listed(merged)} all count as missing. If one is a "
                    "category, list only the real marks in table.missing; [] leaves none."
                )


def _labels(sheet: Sheet, found: Cohort, options: TableSettings) -> Iterator[str]:
    if left_out := sheet.skipped[UNLABELLED]:
        yield f"Rows without a known label are left out: {left_out:,}."
    learnable = has_both_classes(found.labels[(found.stays["split"] == "train").to_numpy()])
    for name, label, both in zip(found.label_names, found.labels.T, learnable, strict=True):
        if unknown := int(np.isnan(label).sum()):
            yield f"{name!r} is unknown in {unknown:,} rows, whose loss and scores leave it out."
        if not both and learnable.any():
            yield f"{name!r} has only one class in the training split, so it cannot be learnt."
        if cells_for(name, options.positive):
            words = read_categories(sheet.text(name), ())[label == 0].dropna()
            if len(negative := sorted(set(map(category_name, words.unique())))) > 1:
                yield (
                    f"In {name!r}, {len(negative):,} different values count as 0. If one means "
                    "unknown, add it to table.missing; if one means 1, to table.positive."
                )


def _leaks(found: Cohort) -> Iterator[str]:
    for name, label in zip(found.label_names, found.labels.T, strict=True):
        ones, zeros = np.flatnonzero(label == 1), np.flatnonzero(label == 0)
        if min(len(ones), len(zeros)) < 5:
            continue
        # A few rows rule out nearly every feature.
        suspects = np.flatnonzero(~_overlap(found.features[ones[:50]], found.features[zeros[:50]]))
        columns = ((each, found.features[:, each]) for each in suspects.tolist())
        if leaks := [found.feature_names[i] for i, x in columns if _separates(x[ones], x[zeros])]:
            yield (
                f"The label {name!r} can be read off the feature {listed(leaks)}, so the scores "
                "will mean nothing. If it is a copy or a consequence of the label, list its "
                "column in table.ignore."
            )


def _overlap(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    low, high = np.fmin.reduce, np.fmax.reduce
    return (low(first) <= high(second)) & (low(second) <= high(first))


def _separates(first: np.ndarray, second: np.ndarray) -> bool:
    """By their values, or by one class having a value and the other never."""
    known = sorted(np.mean(~np.isnan(each)) for each in (first, second))
    return not _overlap(first, second) and (known[0] > 0.5 or known == [0, 1])


def _copies(found: Cohort) -> Iterator[str]:
    hashes = np.zeros(len(found.features), np.uint64)
    for column in (*found.features.T, *found.labels.T):
        hashes = (hashes ^ hashes >> 29) * np.uint64(0x9E3779B97F4A7C15) + column.view(np.uint32)
    copies = int(pd.Series(hashes).duplicated().sum())
    if copies and copies > 3 * _copies_by_chance(found.features):
        split = found.stays["split"]
        crossing = int((split != split.groupby(hashes).transform("first")).sum())
        yield (
            f"{copies:,} rows repeat an earlier row in every feature and label, {crossing:,} of "
            "them in another split. If they are copies, remove them: they flatter the scores, and "
            "a row that is there twice is protected less."
        )


def _copies_by_chance(features: np.ndarray) -> float:
    """The number of equal pairs among rows whose columns are independent."""
    pairs = len(features) ** 2 / 2
    for column in features.T:
        pairs *= np.square(np.unique(column, return_counts=True)[1] / len(column)).sum()
        if pairs < 0.01:
            break
    return pairs
