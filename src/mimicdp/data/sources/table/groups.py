"""Columns by which results are broken down, as text. Numbers become bands."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from mimicdp.config.data import TableSettings
from mimicdp.data.reading import cells
from mimicdp.data.reading.columns import read_categories
from mimicdp.data.reading.layout import key
from mimicdp.data.reading.sheet import Sheet
from mimicdp.data.sources.table.categories import found_in, indicators
from mimicdp.data.sources.table.columns import cells_for

MAX_GROUPS = 100
MOST_UNBANDED_NUMBERS = 10


def read_groups(
    sheet: Sheet, names: Sequence[str], options: TableSettings, decimal: str | None
) -> dict[str, np.ndarray]:
    return {name: _groups(sheet, name, options, decimal) for name in names if name in sheet}


def _groups(sheet: Sheet, name: str, options: TableSettings, decimal: str | None) -> np.ndarray:
    missing = cells_for(name, options.missing)
    values, is_text = cells.parse_numbers(sheet[name], decimal or ".", missing or ())
    known = values[np.isfinite(values)]
    numeric = not is_text.any() and key(name) not in map(key, options.categorical)
    if numeric and len(np.unique(known)) > MOST_UNBANDED_NUMBERS:
        return _bands(values, known)
    column = read_categories(sheet.text(name), missing)
    column = column.mask(np.isnan(values)) if numeric else column
    groups, categories = np.full(sheet.rows, None), found_in(column)
    if len(categories) > MAX_GROUPS:
        sheet.problems.append(
            f"column {name!r} has more groups than the limit of {MAX_GROUPS}. Merge them, or take "
            "it out of subgroups"
        )
        return groups
    written = cells.trimmed(sheet.text(name)).to_pandas()
    for category, rows in zip(categories, indicators(column, categories).T, strict=True):
        usual = written[rows].mode()[0]
        groups[rows] = usual if usual.lower() == category else category
    return groups


def _bands(values: np.ndarray, known: np.ndarray) -> np.ndarray:
    """About a quarter of the rows each, cut at round numbers."""
    quartiles = np.unique(np.quantile(known, [0.25, 0.5, 0.75], method="lower"))
    if quartiles[0] == known.min():  # a count that is mostly 0 is cut above 0
        quartiles = np.unique([known[known > quartiles[0]].min(), *quartiles[1:]])
    for digits in range(2, 18):
        edges = np.array([float(f"{each:.{digits}g}") for each in quartiles])
        if np.abs(edges - quartiles).max() <= np.diff([known.min(), *quartiles]).min() / 4:
            break
    ends = [f"{edge:.15g}" for edge in edges]
    middle = (f"{low} to under {high}" for low, high in pairwise(ends))
    names = np.array([f"under {ends[0]}", *middle, f"{ends[-1]} and over", None], object)
    return names[np.where(np.isnan(values), -1, np.digitize(values, edges))]
