"""Which categories get a feature: those declared, or those that a noisy count finds common."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from mimicdp.core.errors import InputError
from mimicdp.data.reading.layout import key
from mimicdp.data.sources.table import category_name
from mimicdp.data.sources.table.categories import found_in, read_categories
from mimicdp.privacy.ledger import Ledger

MAX_CATEGORIES = 100
SHARE = 0.08  # of the total rho, for all the columns that need it


def declared_categories(
    declared: Mapping[str, Sequence[str]], columns: Sequence[str]
) -> dict[str, list[str]]:
    """Spelt as the reader spells cells."""
    for name, values in declared.items():
        if key(name) not in columns:
            raise InputError(
                f"release.categories names {name!r}, which table.categorical lacks. Add it there."
            )
        if not 1 <= len(values) <= MAX_CATEGORIES:
            raise InputError(
                f"Column {name!r} has {len(values):,} declared categories, and needs from 1 to "
                f"{MAX_CATEGORIES}. Group them, or declare none to have them selected privately."
            )
    return {
        key(name): found_in(read_categories(pa.chunked_array([list(values)]), missing=()))
        for name, values in declared.items()
    }


def selected_categories(
    columns: Mapping[str, pd.Series], owners: np.ndarray, ledger: Ledger
) -> dict[str, list[str]]:
    selected = {}
    for name, column in columns.items():
        rho, delta = SHARE * ledger.rho / len(columns), ledger.delta / len(columns)
        common = ledger.select(f"categories: {name}", _votes(column, owners), rho, delta)
        selected[name] = sorted(common[:MAX_CATEGORIES])
    return selected


def _votes(column: pd.Series, owners: np.ndarray) -> dict[str, int]:
    """Each patient has one vote, for the category in the first of their rows that has one."""
    first = column.astype(object).groupby(owners).first().dropna().value_counts()
    votes = first.groupby(first.index.map(category_name)).sum()
    return {str(name): int(count) for name, count in votes.items()}
