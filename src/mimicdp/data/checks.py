"""Tests for the mistakes in a user's own data that make a result wrong.

Each works on plain arrays, with NaN where a value is missing. `owners` has a number from 0 for
each row, which is equal for the rows of one patient.
"""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

MANY_PATIENTS = 10
# One cell of these is suspect. The other codes are ordinary values too, so they take many.
SURE_CODES = (-99, -999, -9999, -99999, -999.9, 999, 9999, 99999, 999.9)
_SURVEY_CODES = (77, 88, 777, 888, 997, 998, 7777, 8888, 9997, 9998, 77777, 88888)
_CODES = (*SURE_CODES, 99, *_SURVEY_CODES, *(-code for code in _SURVEY_CODES))
FEW_NEAR_A_CODE = 3  # patients


def count_patients(owners: np.ndarray, rows: np.ndarray) -> int:
    """How many patients have at least one of these rows."""
    return int(np.count_nonzero(np.bincount(owners[rows])))


class Code(NamedTuple):
    """A number in a column that may stand for a missing value, and the rows that tell."""

    value: float
    rows: np.ndarray  # that hold it
    near: np.ndarray  # whose value is no code, and is over a third of this one
    ordinary: np.ndarray  # whose value is no code


def codes_in(values: np.ndarray) -> Iterator[Code]:
    """Each of the usual codes, such as -999 or 777, that occurs in the column."""
    values, codes = values.astype(np.float32, copy=False), np.array(_CODES, np.float32)
    present = np.isin(codes, values[np.abs(values) >= np.abs(codes).min()])
    if not present.any():
        return
    ordinary = ~np.isnan(values) & ~np.isin(values, codes[present])
    for code in (code for code, found in zip(_CODES, present, strict=True) if found):
        # Values with five digits, such as sums of money, have long tails and a top code.
        near = ordinary & (values / code > (1 / 5 if code > 10_000 else 1 / 3))
        yield Code(code, values == np.float32(code), near, ordinary)


def missing_codes(values: np.ndarray, owners: np.ndarray) -> Iterator[Code]:
    """The codes that lie far from the column's other values."""
    for code in codes_in(values):
        common = code.ordinary.any() and count_patients(owners, code.rows) >= MANY_PATIENTS
        isolated = count_patients(owners, code.near) < FEW_NEAR_A_CODE
        if isolated and (code.value in SURE_CODES or common):
            yield code


def is_whole(values: np.ndarray) -> bool:
    """Whether most values are known, and all of those are whole numbers."""
    known = values[np.isfinite(values)]
    return 2 * len(known) > len(values) and not (known % 1).any()


def looks_like_row_ids(values: np.ndarray) -> bool:
    """Whether whole numbers seldom repeat, and either leave few gaps or keep rising."""
    values = values[np.isfinite(values)]
    distinct = np.unique(values)
    if len(distinct) < max(20, 0.95 * len(values)) or _is_age_or_year(distinct):
        return False
    return _is_dense(distinct) or abs(np.sign(np.diff(values)).mean()) > 0.85


def looks_like_patient_ids(values: np.ndarray, others: Iterable[np.ndarray]) -> bool:
    """Whether whole numbers repeat as the ids of patients with several rows do.

    `others` are the table's other columns, in some of which a patient's rows would agree.
    """
    distinct, counts = np.unique(values[np.isfinite(values)], return_counts=True)
    # The commonest value is left out: 0, or a limit of detection, may fill most of a column.
    values = np.where(values == distinct[counts.argmax()], np.nan, values)
    known = values[np.isfinite(values)]
    (distinct, counts), rows = np.unique(known, return_counts=True), len(known)
    repeated = int((counts > 1).sum())
    if len(distinct) < max(10, len(values) / 100) or repeated < max(5, len(distinct) / 20):
        return False
    if _is_age_or_year(distinct):
        return False
    in_runs = int((np.diff(known) == 0).sum()) > 0.9 * (rows - len(distinct))
    low, middle, high = np.quantile(distinct, [0.25, 0.5, 0.75])
    if _is_dense(distinct):
        many = len(distinct) >= max(150, len(values) / 20)
        if low > max(1000, 8 * (high - low)) or (in_runs and len(distinct) >= 150):
            return True
        return (in_runs or many) and _agree_within(values, others)
    if middle < 10_000 or np.mean(distinct % 10 == 0) > 0.5:  # a measurement, or a rounded one
        return in_runs and _agree_within(values, others)
    by_chance = rows**2 / (4 * max(high - low, 1))
    return in_runs or repeated > 10 * by_chance


def _is_age_or_year(distinct: np.ndarray) -> bool:
    low, high = distinct[0], distinct[-1]
    return 1 < low <= high <= 120 or 1900 <= low <= high <= 2100 or distinct[1] < 0


def _is_dense(distinct: np.ndarray) -> bool:
    """Whether few whole numbers in the range are absent. A stray value at an end does not count."""
    stray = 1 + len(distinct) // 50
    inner = distinct[stray:-stray]
    return len(inner) >= 0.9 * (inner[-1] - inner[0] + 1)


def _agree_within(values: np.ndarray, others: Iterable[np.ndarray]) -> bool:
    """Whether rows of equal value nearly always agree in a column in which other rows do not."""
    order = np.argsort(values, kind="stable")[: np.count_nonzero(~np.isnan(values))]
    same = np.diff(values[order]) == 0
    for column in others:
        steps = np.diff(column[order])
        within, between = (steps[each & ~np.isnan(steps)] == 0 for each in (same, ~same))
        if min(len(within), len(between)) >= 9 and within.mean() > 0.95 and between.mean() < 0.7:
            return True
    return False


def label_copies(features: np.ndarray, label: np.ndarray) -> list[int]:
    """The positions of the features from which the label can be read off in 99% of each class."""
    classes = [np.flatnonzero(label == value) for value in (0, 1)]
    if min(map(len, classes)) < 5:
        return []
    # A few rows of each class rule out nearly every feature.
    first, second = (features[rows[:: 1 + len(rows) // 200]] for rows in classes)
    suspects = np.flatnonzero(_separated(first, second, errors=0.05))
    total, smaller = sum(map(len, classes)), min(map(len, classes))
    if 2 * features.shape[1] / math.comb(total, min(smaller, 20)) > 1e-3:
        return []  # in so few rows, some feature may separate the classes by chance
    first, second = (features[np.ix_(rows, suspects)] for rows in classes)
    return suspects[_separated(first, second, errors=0.01)].tolist()


def _separated(first: np.ndarray, second: np.ndarray, errors: float) -> np.ndarray:
    """For each column, whether the classes differ in their range, or in having a value at all."""
    low, high, known = np.stack([_range(rows, errors) for rows in (first, second)], axis=1)
    by_values = ((low[0] > high[1]) | (low[1] > high[0])) & (known.min(axis=0) > 0.5)
    return by_values | ((known.min(axis=0) <= errors) & (known.max(axis=0) >= 1 - errors))


def _range(rows: np.ndarray, errors: float) -> np.ndarray:
    """Each column's ends, without a share of `errors` at either; and its share of known values."""
    ordered, known = np.sort(rows, axis=0), (~np.isnan(rows)).sum(axis=0)
    stray, columns = (errors * known).astype(int), np.arange(rows.shape[1])
    return np.stack(
        [ordered[stray, columns], ordered[known - 1 - stray, columns], known / len(rows)]
    )


def category_rates(codes: np.ndarray, label: np.ndarray) -> np.ndarray:
    """For each row, the label's mean in its category. Rare categories share one mean."""
    codes = np.where(np.bincount(codes + 1)[codes + 1] >= MANY_PATIENTS, codes, -2)
    return pd.Series(label).groupby(codes).transform("mean").to_numpy()


class Copies(NamedTuple):
    rows: np.ndarray  # that equal an earlier row in every column
    wholesale: bool  # so many, and so unlike chance, that they are surely copies
    beyond_chance: bool


def copied_rows(columns: list[np.ndarray], owners: np.ndarray) -> Copies:
    """Find equal rows, and judge whether chance explains them. The columns have 32 bits."""
    halves = [_hashes(columns[start::2], len(owners)) for start in (0, 1)]
    row = pd.factorize(halves[0] * np.uint64(3) + halves[1])[0]
    repeated = pd.Series(row).duplicated().to_numpy()
    if not repeated.any():
        return Copies(repeated, wholesale=False, beyond_chance=False)
    patients = np.bincount(pd.DataFrame({"row": row, "owner": owners}).drop_duplicates()["row"])
    beyond_chance = repeated.sum() > 3 * _equal_pairs_by_chance(columns)
    # Where rows are equal by chance, many more are equal in half of the columns.
    varied = max(len(pd.unique(each)) for each in halves) > 0.95 * len(patients)
    shared = np.count_nonzero(patients > 1) >= max(MANY_PATIENTS, len(patients) / 20)
    wholesale = beyond_chance and ((varied and shared) or _has_spike(np.bincount(row)))
    return Copies(repeated, bool(wholesale), bool(beyond_chance))


def _hashes(columns: list[np.ndarray], rows: int) -> np.ndarray:
    hashes = np.zeros(rows, np.uint64)
    for column in columns:
        hashes = (hashes ^ hashes >> 29) * np.uint64(0x9E3779B97F4A7C15) + column.view(np.uint32)
    return (hashes ^ hashes >> 29) * np.uint64(0x9E3779B97F4A7C15)


def _has_spike(copies: np.ndarray) -> bool:
    """Whether far more rows occur k times than k - 1 and k + 1 times would lead one to expect.

    Independent rows have no such k, however their columns depend on each other.
    """
    rows = np.append(np.bincount(copies), 0).astype(float)  # by how often they occur
    expected = np.sqrt((rows[1:-2] + 1) * (rows[3:] + 1))
    return bool(
        (rows[2:-1] >= np.maximum(3 * expected, max(MANY_PATIENTS, len(copies) / 20))).any()
    )


def _equal_pairs_by_chance(columns: list[np.ndarray]) -> float:
    """The number of pairs of equal rows to expect if the columns are independent."""
    pairs = len(columns[0]) ** 2 / 2
    for column in columns:
        pairs *= np.square(np.unique(column, return_counts=True)[1] / len(column)).sum()
        if pairs < 0.01:
            break
    return pairs
