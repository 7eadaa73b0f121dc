"""A user's own table, with a row per stay."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from mimicdp.config.data import DataSettings, TableSettings
from mimicdp.config.description import Reading
from mimicdp.core.columns import Column
from mimicdp.data.cohort import Cohort, Funnel, Purpose, stay_table
from mimicdp.data.locations import data_location
from mimicdp.data.reading.sheet import Sheet
from mimicdp.data.sources.table import columns, doubts
from mimicdp.data.sources.table.categories import (
    MAX_CATEGORIES,
    Categories,
    found_in,
)
from mimicdp.data.sources.table.doubts import PATIENT_NAME
from mimicdp.data.sources.table.groups import read_groups
from mimicdp.data.sources.table.reader import (
    UserTable,
    numeric_columns,
    open_sheet,
    read_columns,
    read_declared,
)
from mimicdp.data.sources.table.scoring import read_for_scoring
from mimicdp.data.splits import split_by_rank
from mimicdp.data.workspace import Workspace

logger = logging.getLogger(__name__)


def read(settings: DataSettings, workspace: Workspace, purpose: Purpose) -> Cohort:
    options, path = settings.table, data_location(settings)
    if purpose.columns is not None:
        return read_for_scoring(path, purpose.columns, options)
    if purpose.private:
        return read_for_release(path, options)
    sheet = open_sheet(path, options, settings.subgroups or ())
    decimal = options.decimal or columns.decimal_mark(sheet, numeric_columns(sheet, options))
    table = _labelled(sheet, read_columns(sheet, options, decimal), options)
    categories = {name: found_in(column) for name, column in table.categories.items()}
    names = [*table.numeric, *(f"{n}={each}" for n in categories for each in categories[n])]
    groups = read_groups(sheet, settings.subgroups or (), options, decimal)
    _refuse_unfit_features(sheet, names, categories)
    sheet.check()
    found = _cohort(path.name.partition(".")[0], table, options, _account(sheet, path))
    found = replace(found.encoded(categories), groups=groups)
    doubts.warn(sheet, table, found, options)
    return found


def read_for_release(source: Path | pd.DataFrame, options: TableSettings) -> Cohort:
    """The rows with their categories still to be chosen."""
    origin = source if isinstance(source, Path) else Path()
    table = read_declared(source, options)
    for name in filter(PATIENT_NAME.fullmatch, [*table.numeric, *table.categories]):
        logger.warning(
            "The column %r is used as a feature. If it holds patient ids, name it as the "
            "patient column, or the guarantee is for a row and not for a patient.",
            name,
        )
    return _cohort("table", table, options, Funnel(origin))


def _cohort(name: str, table: UserTable, options: TableSettings, funnel: Funnel) -> Cohort:
    patient = table.stay if table.patient is None else table.patient
    split = split_by_rank(patient) if table.split is None else table.split
    return Cohort(
        name,
        stay_table(table.stay, split, patient=patient),
        table.numbers,
        [Column.numeric(each) for each in table.numeric],
        table.labels,
        options.labels,
        funnel,
        reading=Reading(table=options.model_copy(update={"decimal": table.decimal})),
        vocabularies={key: Categories(key, cells) for key, cells in table.categories.items()},
        identified_by="patient" if options.patient else "stay" if options.id else "position",
        declares_test=table.split is not None,
    )


def _labelled(sheet: Sheet, table: UserTable, options: TableSettings) -> UserTable:
    """Without the rows from which nothing can be learnt, and on which nothing can be scored."""
    kept = ~np.isnan(table.labels).all(axis=1)
    for name, label in zip(options.labels, table.labels.T, strict=True):
        words = columns.cells_for(name, options.positive)
        if words and name in sheet and not (label == 1).any():
            sheet.problems.append(
                f"column {name!r} never holds {columns.listed(words)}. Correct table.positive"
            )
    if kept.all() or sheet.has_problems:
        return table
    sheet.keep(kept, doubts.UNLABELLED)
    return replace(
        table,
        stay=table.stay[kept],
        patient=None if table.patient is None else table.patient[kept],
        split=None if table.split is None else table.split[kept],
        labels=table.labels[kept],
        numbers=table.numbers.T[:, kept].T,
        categories={name: column[kept] for name, column in table.categories.items()},
    )


def _refuse_unfit_features(
    sheet: Sheet, names: list[str], categories: Mapping[str, list[str]]
) -> None:
    for name in names:
        if name in ("stay", "split") or name.startswith("label|"):
            sheet.problems.append(
                f"a feature cannot be named {name!r}. Name the column in table.id, table.split, "
                "table.labels or table.ignore, or rename it"
            )
    for name, found in categories.items():
        if len(found) > MAX_CATEGORIES:
            sheet.problems.append(
                f"column {name!r} has more categories than the limit of {MAX_CATEGORIES}. "
                "Group them, or list the column in table.ignore"
            )
    if not sheet.rows and not sheet.has_problems:
        sheet.problems.append("no row has a known label. Check table.labels and table.missing")
    if (not names or len(set(names)) < len(names)) and not sheet.has_problems:
        sheet.problems.append("it needs at least one feature column, and no two of one name")


def _account(sheet: Sheet, path: Path) -> Funnel:
    """From the number of lines in the file down to the number of rows."""
    funnel, left = Funnel(path), sheet.rows + sheet.skipped.total()
    if sheet.skipped.total():
        funnel.record("rows in the file" if sheet.lines is None else "lines in the file", left)
    for cause, count in (+sheet.skipped).items():
        funnel.record(cause, left := left - count)
    funnel.record("rows", left)
    return funnel
