"""What every released model starts from: counts, chosen features and a Transform, all noisy."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from mimicdp.core.columns import Column, pools
from mimicdp.data.cohort import Cohort
from mimicdp.data.private.categories import selected_names
from mimicdp.data.private.counts import Counts, private_counts
from mimicdp.data.private.scales import LIMIT, MAGNITUDE_SHARE, ColumnScale, private_scales
from mimicdp.data.transform import Transform
from mimicdp.privacy.ledger import Ledger

COUNT_LIMIT = 8.0  # of log(1 + n)
INDICATOR, COUNT = ColumnScale(0.0, 0.5), ColumnScale(0.0, 1.0)
SCALES_SHARE = (0.02, 0.4)  # within these limits, it is what keeps the noise of a count...
SCALES_NOISE = 1 / 70  # ...to this share of the patients


@dataclass(frozen=True)
class Prepared:
    cohort: Cohort  # encoded
    chosen: Mapping[str, Sequence[str]]  # from each vocabulary
    transform: Transform
    counts: Counts
    rows_of_patient: np.ndarray


def prepare(cohort: Cohort, declared: Mapping[str, Sequence[str]], ledger: Ledger) -> Prepared:
    """`declared` has the names of the vocabularies that need no private choice."""
    owners = cohort.owners
    rows_of_patient = np.bincount(owners)[owners]
    counts = private_counts(cohort.labels.astype(np.float32), rows_of_patient, ledger)
    undeclared = {name: each for name, each in cohort.vocabularies.items() if name not in declared}
    chosen = {**declared, **selected_names(undeclared, owners, counts.patients, ledger)}
    cohort = cohort.encoded(chosen)
    transform = _private_transform(cohort, rows_of_patient, counts, ledger)
    return Prepared(cohort, chosen, transform, counts, rows_of_patient)


def _private_transform(
    cohort: Cohort, rows_of_patient: np.ndarray, counts: Counts, ledger: Ledger
) -> Transform:
    sources = _references(cohort.columns)
    measured = sorted({each for each in sources if isinstance(each, int)})
    needed = len(measured) / (2 * MAGNITUDE_SHARE * (SCALES_NOISE * counts.patients) ** 2)
    rho = ledger.rho * float(np.clip(needed / ledger.rho, *SCALES_SHARE))
    values = [cohort.features[:, index] for index in measured]
    found = dict(zip(measured, private_scales(values, rows_of_patient, ledger, rho), strict=True))
    scales = [found[each] if isinstance(each, int) else each for each in sources]
    is_count = np.array([column.kind == "count" for column in cohort.columns], bool)
    return Transform(
        cohort.columns,
        np.array([each.centre for each in scales]),
        np.array([1 / each.scale for each in scales]),
        np.where(is_count, COUNT_LIMIT, LIMIT),
        is_count,
    )


def _references(columns: Sequence[Column]) -> list[int | ColumnScale]:
    """For each feature, the feature whose scale it takes, or its scale where that is public.

    A variable's windows share the scale of its overall mean. Counts enter as log(1 + n).
    """
    position = {column: index for index, column in enumerate(columns)}
    used = {index for pool in pools(columns).values() for index in pool}

    def reference(column: Column) -> int | ColumnScale:
        if column.kind == "indicator":
            return INDICATOR
        if column.kind == "count" or position[column] not in used:
            return COUNT
        overall = Column.in_window(column.variable, "all", "mean") if column.window else column
        return position.get(overall, position[column])

    return [reference(column) for column in columns]
