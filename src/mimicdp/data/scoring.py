"""New rows, in the form that a model was trained from -> that model's features."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from mimicdp.config.data import TableSettings
from mimicdp.config.description import Reading
from mimicdp.data.locations import TABLE_ENDINGS
from mimicdp.data.reading import cells
from mimicdp.data.reading.layout import inspect_table, key
from mimicdp.data.reading.sheet import Sheet, read_sheet
from mimicdp.data.sources.table import columns
from mimicdp.data.sources.table.categories import indicators, read_categories

logger = logging.getLogger(__name__)


def feature_matrix(rows: pd.DataFrame, features: Sequence[str], reading: Reading) -> np.ndarray:
    """Rows x features, with NaN where missing, from raw rows or from ready features."""
    return _matrix(read_sheet(rows, _expected(features, reading.table)), features, reading.table)


def read_table(path: Path, features: Sequence[str], reading: Reading) -> pd.DataFrame:
    """A file's rows as features, indexed by their ids."""
    options = reading.table
    sheet = read_sheet(
        path, [*_expected(features, options), options.id or "stay"], options.encoding
    )
    values = _matrix(sheet, features, options)
    return pd.DataFrame(values, _ids(sheet, options), list(features), copy=False)


def holds_features(path: Path, features: Sequence[str]) -> bool:
    """Whether this is a table such as features.parquet, and not a source's raw files."""
    is_table = path.is_file() and path.name.lower().endswith(TABLE_ENDINGS)
    return is_table and not inspect_table(path, features).missing(features)


def _expected(features: Sequence[str], options: TableSettings) -> list[str]:
    return list(dict.fromkeys(_category_of(name, options)[0] or name for name in features))


def _category_of(feature: str, options: TableSettings) -> tuple[str, str]:
    """The column and the category that a feature such as `ward=cardiac` stands for."""
    column, equals, category = feature.partition("=")
    for name in options.categorical if "=" in category else ():
        if "=" in name and feature.startswith(f"{key(name)}="):
            return key(name), feature.removeprefix(f"{key(name)}=")
    return (column, category) if equals else ("", "")


def _matrix(sheet: Sheet, features: Sequence[str], options: TableSettings) -> np.ndarray:
    numeric: dict[str, int] = {}
    categorical: defaultdict[str, dict[str, int]] = defaultdict(dict)
    for place, feature in enumerate(features):
        column, category = _category_of(feature, options)
        if feature in sheet or not column:
            numeric[feature] = place
        else:
            categorical[column][category] = place
    if absent := [name for name in (*numeric, *categorical) if name not in sheet]:
        sheet.problems.insert(
            0, f"it lacks {len(absent):,} of the model's columns: {columns.listed(absent)}"
        )
    sheet.refuse_twins([*numeric, *categorical])
    present = [name for name in numeric if name in sheet]
    decimal = options.decimal or columns.decimal_mark(sheet, present)
    values = np.empty((sheet.rows, len(features)), np.float32, order="F")
    for name in present:
        # An indicator is no cell of the user's, so the missing mark 0 does not apply to it.
        marks = TableSettings() if _is_indicator(name, options) else options
        values[:, numeric[name]] = columns.read_numbers(sheet, name, decimal, marks)
    sheet.check()
    for name, places in categorical.items():
        values[:, list(places.values())] = _indicators(sheet, name, list(places), options)
    return values


def _is_indicator(feature: str, options: TableSettings) -> bool:
    return "=" in feature and _category_of(feature, options)[0] in map(key, options.categorical)


def _indicators(sheet: Sheet, name: str, known: list[str], options: TableSettings) -> np.ndarray:
    column = read_categories(sheet.text(name), columns.cells_for(name, options.missing))
    found = indicators(column, known)
    unseen = column.notna().to_numpy() & ~found.any(axis=1)
    if unseen.any():
        logger.warning(
            "Column %r: %d of the rows have a category that the model has not seen, first on %s. "
            "They are scored as if the cell were empty.",
            *(name, unseen.sum(), sheet.place(int(unseen.argmax()))),
        )
    return found


def _ids(sheet: Sheet, options: TableSettings) -> pd.Index:
    for name in filter(None, (options.id, "stay")):
        if name in sheet:
            columns.refuse_rounded_ids(sheet, name)
            sheet.check()
            text = cells.trimmed(sheet.text(name))
            text = text if cells.is_text(sheet[name]) else cells.without_zero_fraction(text)
            return pd.Index(text.to_numpy(), name=name)
    if options.id:
        logger.warning("There is no column %r, so rows are named by their place.", options.id)
    return pd.Index(columns.row_names(sheet.rows), name="stay")
