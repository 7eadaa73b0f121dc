"""New rows, in the form that a model was trained from -> that model's features."""

import logging
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from mimicdp.config.data import DUPLICATE_ROWS, TableSettings
from mimicdp.core.columns import Column
from mimicdp.core.errors import InputError
from mimicdp.data.cohort import Cohort, Funnel, no_labels, stay_table
from mimicdp.data.locations import TABLE_ENDINGS
from mimicdp.data.reading import cells
from mimicdp.data.reading.columns import read_categories, refuse_rounded_ids
from mimicdp.data.reading.layout import key
from mimicdp.data.reading.sheet import Sheet, listed, read_sheet
from mimicdp.data.reading.sniffing import sniff
from mimicdp.data.sources.table import columns
from mimicdp.data.sources.table.categories import indicators
from mimicdp.data.sources.table.dialect import decimal_mark, settle_row_names
from mimicdp.data.sources.table.groups import read_groups
from mimicdp.data.sources.table.reader import categorical_columns

logger = logging.getLogger(__name__)

_TOTAL = re.compile(r"(grand |sub-?)?totals?:?|sum|summe|gesamt(ergebnis)?|average|mean", re.I)
_LAST_ROWS = 3  # those in which a spreadsheet has its totals and means
# New rows have no config, so the advice names the flags of `mimicdp predict`.
_FLAGS = {
    "table.row_names: true": "--row-names",
    "table.row_names: false": "--no-row-names",
    "table.decimal": "--decimal",
    "table.encoding": "--encoding",
}


def for_scoring(options: TableSettings) -> TableSettings:
    """Those of the settings that a model's file holds. It may be published, so they are few."""
    missing, ignored = options.missing, set(map(key, options.ignore))
    if isinstance(missing, Mapping):
        missing = {name: marks for name, marks in missing.items() if key(name) not in ignored}
    return TableSettings(
        labels=options.labels,
        positive=options.positive,
        id=options.id,
        patient=options.patient,
        categorical=tuple(categorical_columns(options)),
        missing=missing,
        confirmed=tuple(name for name in options.confirmed if key(name) != key(DUPLICATE_ROWS)),
    )


def read_for_scoring(
    source: Path | pd.DataFrame | Sheet,
    features: Sequence[Column],
    options: TableSettings,
    *,
    labelled: bool = False,
    subgroups: Sequence[str] = (),
) -> Cohort:
    """Raw rows or ready features, as the model's features in the model's order.

    If `labelled`, the rows without a known label are left out.
    """
    try:
        cohort = _read(source, features, options, options.labels if labelled else (), subgroups)
    except InputError as error:
        message = re.sub("|".join(_FLAGS), lambda found: _FLAGS[found[0]], str(error))
        raise InputError(message) from None
    if labelled and (unknown := np.isnan(cohort.labels).all(axis=1)).any():
        logger.warning("Rows without a known label are left out: %s.", f"{unknown.sum():,}")
        return cohort.only(~unknown)
    return cohort


def holds_features(path: Path, features: Sequence[str]) -> bool:
    """Whether this is a table such as features.parquet, and not a source's raw files."""
    is_table = path.is_file() and path.name.lower().endswith(TABLE_ENDINGS)
    return is_table and not sniff(path, features).missing(features)


def _read(
    source: Path | pd.DataFrame | Sheet,
    features: Sequence[Column],
    options: TableSettings,
    labels: Sequence[str],
    groups: Sequence[str],
) -> Cohort:
    expected = dict.fromkeys(each.variable if each.category else each.name for each in features)
    id_names = list(dict.fromkeys(filter(None, (options.id, "stay", options.patient))))
    sheet = read_sheet(source, [*expected, *id_names, *labels], options)
    settle_row_names(sheet, options)
    if absent := [name for name in (*labels, *groups) if name not in sheet]:
        sheet.problems.append(f"it has no column named {listed(absent)}")
    known = columns.read_labels(sheet, options) if labels else no_labels(sheet.rows)
    ids = {name: _ids(sheet, name) for name in id_names if name in sheet}
    values, decimal = _matrix(sheet, features, options)
    found = read_groups(sheet, groups, options, decimal)
    _refuse_totals(sheet, values, [each.kind != "indicator" for each in features])
    sheet.check()
    stay = next((ids[name] for name in (options.id, "stay") if name in ids), None)
    if stay is None and options.id and isinstance(source, Path):
        logger.warning("There is no column %r, so rows are named by their place.", options.id)
    patient = ids.get(options.patient or "")
    return Cohort(
        sheet.origin,
        stay_table(columns.row_names(sheet.rows) if stay is None else stay, "", patient=patient),
        values,
        features,
        known,
        labels,
        Funnel(Path(sheet.origin)),
        groups=found,
        ids=ids,
        identified_by="position" if patient is None else "patient",
    )


def _matrix(
    sheet: Sheet, features: Sequence[Column], options: TableSettings
) -> tuple[np.ndarray, str | None]:
    """The features, and the decimal mark with which they were read."""
    numeric: dict[str, int] = {}
    categorical: defaultdict[str, dict[str, int]] = defaultdict(dict)
    for place, feature in enumerate(features):
        if feature.name in sheet or feature.category is None:
            numeric[feature.name] = place
        else:
            categorical[feature.variable][feature.category] = place
    if absent := [name for name in (*numeric, *categorical) if name not in sheet]:
        sheet.problems.insert(
            0, f"it lacks {len(absent):,} of the model's columns: {listed(absent)}"
        )
    sheet.refuse_twins([*numeric, *categorical])
    present = [name for name in numeric if name in sheet]
    decimal = options.decimal or decimal_mark(sheet, present)
    values = np.empty((sheet.rows, len(features)), np.float32, order="F")
    for name in present:
        # An indicator is no cell of the user's, so the missing mark 0 does not apply to it.
        marks = TableSettings() if features[numeric[name]].kind == "indicator" else options
        values[:, numeric[name]] = columns.read_feature(sheet, name, decimal, marks, advise=False)
    sheet.check()
    for name, places in categorical.items():
        values[:, list(places.values())] = _indicators(sheet, name, list(places), options)
    return values, decimal


def _indicators(sheet: Sheet, name: str, known: list[str], options: TableSettings) -> np.ndarray:
    column = read_categories(sheet.text(name), columns.cells_for(name, options.missing))
    found = indicators(column, known)
    unseen = column.notna().to_numpy() & ~found.any(axis=1)
    if unseen.any():
        logger.warning(
            "Column %r: %d of the rows have a category that the model does not know, first on %s. "
            "They are scored as if the cell were empty.",
            *(name, unseen.sum(), sheet.place(int(unseen.argmax()))),
        )
    return found


def _ids(sheet: Sheet, name: str) -> np.ndarray:
    refuse_rounded_ids(sheet, name)
    text = cells.trimmed(sheet.text(name))
    return (text if cells.is_text(sheet[name]) else cells.without_zero_fraction(text)).to_numpy()


def _refuse_totals(sheet: Sheet, values: np.ndarray, numeric: list[bool]) -> None:
    """Refuse a last row that begins with a word such as Total, or that adds up the others."""
    for row in range(max(sheet.rows - _LAST_ROWS, 2), sheet.rows):
        word = sheet.text(sheet.header[0])[row].as_py() if sheet.lines is not None else None
        named = _TOTAL.fullmatch((word or "").strip()) and _is_unique(sheet, word)
        if named or _is_sum(np.where(numeric, values[row], np.nan), values[:row]):
            sheet.problems.append(f"{sheet.place(row)} is a total, and not a patient. Delete it")


def _is_unique(sheet: Sheet, word: str | None) -> bool:
    return sheet.text(sheet.header[0]).to_pylist().count(word) == 1


def _is_sum(row: np.ndarray, above: np.ndarray) -> bool:
    """Whether the row is the sum of those above, in each column in which that is no accident."""
    if not np.isclose(row, np.nansum(above, axis=0, dtype=float), rtol=1e-4)[~np.isnan(row)].all():
        return False
    return bool((np.count_nonzero(above > 0, axis=0)[~np.isnan(row)] >= 5).any())
