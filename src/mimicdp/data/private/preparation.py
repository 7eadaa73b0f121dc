"""What every released model starts from: counts, chosen features and a Transform, all noisy."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from mimicdp.core.columns import NOT_POOLED, Column
from mimicdp.data.cohort import Cohort
from mimicdp.data.private.categories import selected_names
from mimicdp.data.private.counts import Counts, private_counts
from mimicdp.data.private.scales import LIMIT, MAGNITUDE_SHARE, ColumnScale, private_scales
from mimicdp.data.transform import Transform
from mimicdp.privacy.ledger import Ledger
from mimicdp.privacy.sums import Patients

# Shares of the total rho.
SCALES_SHARE = (0.02, 0.4)  # within these limits, it is what keeps the noise of a count...
SCALES_NOISE = 1 / 70  # ...to this share of the patients
RARE_SHARE = 0.05
# Far values add noise to every gradient. Where that hardly matters, scores may go further: from
# this many patients for each variable, over the noise on a count with the whole budget.
WIDE_LIMIT, WIDE_FROM = 6.0, 1000
COUNT_LIMIT = 8.0  # of log(1 + n)
INDICATOR, COUNT = ColumnScale(0.0, 0.5), ColumnScale(0.0, 1.0)
UNUSED = ColumnScale(0.0, np.inf)


@dataclass(frozen=True)
class Prepared:
    cohort: Cohort  # with the features of the chosen names
    chosen: Mapping[str, Sequence[str]]  # for each vocabulary
    transform: Transform
    counts: Counts
    patients: Patients
    ranges: np.ndarray  # features x 2: the middle 80% of the values, and NaN where not measured


def prepare(
    cohort: Cohort, declared: Mapping[str, Sequence[str]], ledger: Ledger, rho: float = math.inf
) -> Prepared:
    """Count the patients, choose the names that are not `declared`, and find each column's scale.

    It spends up to 56% of the ledger's total, and less with more patients. It never spends more
    than `rho`, which should be a fifth of the total or more.
    """
    reserved = ledger.left - rho
    counts = private_counts(cohort, ledger)
    patients = Patients(cohort.owners, counts.cap)
    undeclared = {name: each for name, each in cohort.vocabularies.items() if name not in declared}
    chosen = {**declared, **selected_names(undeclared, patients.owners, counts.patients, ledger)}
    cohort = cohort.encoded(chosen)
    scales = _private_scales(cohort, patients, counts, ledger, ledger.left - reserved)
    transform = _transform(cohort.columns, scales, counts.patients * math.sqrt(2 * ledger.rho))
    ranges = np.array([each.middle for each in scales]).reshape(-1, 2)
    return Prepared(cohort, chosen, transform, counts, patients, ranges)


def _private_scales(
    cohort: Cohort, patients: Patients, counts: Counts, ledger: Ledger, available: float
) -> list[ColumnScale]:
    """One for each column. A variable's windows share one scale."""
    columns, measured = cohort.columns, measured_columns(cohort.columns)
    needed = len(measured) / (2 * MAGNITUDE_SHARE * (SCALES_NOISE * counts.allowances) ** 2)
    wanted = ledger.rho * float(np.clip(needed / ledger.rho, *SCALES_SHARE))
    rare_rho = min(wanted, RARE_SHARE * ledger.rho, available / 4)
    values = [cohort.features[:, index] for index in measured.values()]
    found = private_scales(
        values, patients, counts.allowances, ledger, min(wanted, available - rare_rho), rare_rho
    )
    by_variable = dict(zip(measured, found, strict=True))
    return [_scale_of(column, by_variable) for column in columns]


def _transform(
    columns: Sequence[Column], scales: Sequence[ColumnScale], signal: float
) -> Transform:
    """Counts enter as log(1 + n). `signal` is the number of patients over the noise on a count."""
    logarithmic = np.array([column.kind == "count" for column in columns], bool)
    centre, scale = np.array([(each.centre, each.scale) for each in scales]).reshape(-1, 2).T
    variables = len({column.variable for column in columns})
    wide = signal >= WIDE_FROM * variables
    limit = np.where(logarithmic, COUNT_LIMIT, WIDE_LIMIT if wide else LIMIT)
    return Transform(columns, centre, 1 / scale, limit, logarithmic)


def measured_columns(columns: Sequence[Column]) -> dict[tuple[str, bool], int]:
    """For each numeric variable, the column that stands for it: its overall mean, if it has one."""
    found: dict[tuple[str, bool], int] = {}
    for index, column in enumerate(columns):
        if column.kind == "numeric" and is_used(column):
            found.setdefault(_variable(column), index)
            if (column.window, column.statistic) == ("all", "mean"):
                found[_variable(column)] = index
    return found


def is_used(column: Column) -> bool:
    """Whether a release trains on the column. It does not on a window's deviation and skew."""
    return column.statistic not in NOT_POOLED


def _variable(column: Column) -> tuple[str, bool]:
    """A plain column may have the name of a variable with windows, and other values."""
    return column.variable, column.window is None


def _scale_of(column: Column, by_variable: Mapping[tuple[str, bool], ColumnScale]) -> ColumnScale:
    if column.kind == "indicator":
        return INDICATOR
    scale = by_variable.get(_variable(column), COUNT)
    if not is_used(column) or scale.hidden:
        return UNUSED
    return COUNT if column.kind == "count" else scale
