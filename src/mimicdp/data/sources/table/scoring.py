"""New rows, in the form that a model was trained from -> that model's features."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from mimicdp.config.data import TableSettings
from mimicdp.core.columns import Column
from mimicdp.data.cohort import Cohort, Funnel, no_labels, stay_table
from mimicdp.data.locations import TABLE_ENDINGS
from mimicdp.data.reading import cells
from mimicdp.data.reading.layout import inspect_table
from mimicdp.data.reading.sheet import Sheet, read_sheet
from mimicdp.data.sources.table import columns
from mimicdp.data.sources.table.categories import indicators, read_categories

logger = logging.getLogger(__name__)


def read_for_scoring(
    source: Path | pd.DataFrame, features: Sequence[Column], options: TableSettings
) -> Cohort:
    """Raw rows or ready features, as the model's features in the model's order."""
    expected = dict.fromkeys(each.variable if each.category else each.name for each in features)
    id_names = list(dict.fromkeys(filter(None, (options.id, "stay", options.patient))))
    sheet = read_sheet(source, [*expected, *id_names], options.encoding)
    values = _matrix(sheet, features, options)
    ids = {name: _ids(sheet, name) for name in id_names if name in sheet}
    stay = next((ids[name] for name in (options.id, "stay") if name in ids), None)
    if stay is None and options.id and isinstance(source, Path):
        logger.warning("There is no column %r, so rows are named by their place.", options.id)
    patient = ids.get(options.patient or "")
    return Cohort(
        sheet.origin,
        stay_table(columns.row_names(sheet.rows) if stay is None else stay, "", patient=patient),
        values,
        features,
        no_labels(sheet.rows),
        [],
        Funnel(Path(sheet.origin)),
        ids=ids,
        identified_by="position" if patient is None else "patient",
    )


def holds_features(path: Path, features: Sequence[str]) -> bool:
    """Whether this is a table such as features.parquet, and not a source's raw files."""
    is_table = path.is_file() and path.name.lower().endswith(TABLE_ENDINGS)
    return is_table and not inspect_table(path, features).missing(features)


def _matrix(sheet: Sheet, features: Sequence[Column], options: TableSettings) -> np.ndarray:
    numeric: dict[str, int] = {}
    categorical: defaultdict[str, dict[str, int]] = defaultdict(dict)
    for place, feature in enumerate(features):
        if feature.name in sheet or feature.category is None:
            numeric[feature.name] = place
        else:
            categorical[feature.variable][feature.category] = place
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
        marks = TableSettings() if features[numeric[name]].kind == "indicator" else options
        values[:, numeric[name]] = columns.read_numbers(sheet, name, decimal, marks)
    sheet.check()
    for name, places in categorical.items():
        values[:, list(places.values())] = _indicators(sheet, name, list(places), options)
    return values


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


def _ids(sheet: Sheet, name: str) -> np.ndarray:
    columns.refuse_rounded_ids(sheet, name)
    sheet.check()
    text = cells.trimmed(sheet.text(name))
    return (text if cells.is_text(sheet[name]) else cells.without_zero_fraction(text)).to_numpy()
