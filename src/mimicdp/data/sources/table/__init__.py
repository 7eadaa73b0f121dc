"""A user's own table, with a row per stay."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from mimicdp.config.data import DataSettings, TableSettings
from mimicdp.config.description import Reading
from mimicdp.core.columns import Column
from mimicdp.data.cohort import Cohort, Funnel, Purpose, stay_table
from mimicdp.data.locations import data_location
from mimicdp.data.reading.layout import key
from mimicdp.data.reading.sheet import Sheet
from mimicdp.data.sources.table.categories import MAX_CATEGORIES, Categories, found_in
from mimicdp.data.sources.table.groups import read_groups
from mimicdp.data.sources.table.reader import UserTable, open_sheet, read_table
from mimicdp.data.sources.table.refusals import refuse_mistakes
from mimicdp.data.sources.table.scoring import for_scoring, read_for_scoring
from mimicdp.data.sources.table.warnings import UNLABELLED, warn, warn_of_unlearnable
from mimicdp.data.splits import split_by_rank
from mimicdp.data.workspace import Workspace

logger = logging.getLogger(__name__)


def read(settings: DataSettings, workspace: Workspace, purpose: Purpose) -> Cohort:
    options, path, groups = settings.table, data_location(settings), settings.subgroups or ()
    if purpose.columns is not None:
        labelled = purpose.labelled
        return read_for_scoring(path, purpose.columns, options, labelled=labelled, subgroups=groups)
    if purpose.private:
        return read_for_release(path, options)
    return _read_for_research(path, options, groups)


def _read_for_research(path: Path, options: TableSettings, subgroups: Sequence[str]) -> Cohort:
    sheet = open_sheet(path, options, subgroups)
    table = read_table(sheet, options)
    refuse_mistakes(sheet, table, options)
    if not sheet.has_problems and not (labelled := ~np.isnan(table.labels).all(axis=1)).all():
        sheet.keep(labelled, UNLABELLED)
        table = table.only(labelled)
    categories = {name: found_in(column) for name, column in table.categories.items()}
    groups = read_groups(sheet, subgroups, options, table.decimal)
    refuse_unfit_features(sheet, table.numeric, categories)
    sheet.check()
    warn(sheet, table, options)
    found = table_cohort(path.name.partition(".")[0], table, options, funnel_of(sheet, path))
    warn_of_unlearnable(found.labels[(found.stays["split"] == "train").to_numpy()], options)
    return replace(found.encoded(categories), groups=groups)


def read_for_release(source: Path | pd.DataFrame, options: TableSettings) -> Cohort:
    """Read each row by the settings alone, and leave the categories still to be chosen."""
    if isinstance(source, pd.DataFrame):
        options = _with_categoricals(source, options)
    sheet = open_sheet(source, options, private=True)
    table = read_table(sheet, options, private=True)
    refuse_mistakes(sheet, table, options)
    sheet.check()
    warn(sheet, table, options)
    return table_cohort(
        "table", table, options, Funnel(source if isinstance(source, Path) else Path())
    )


def _with_categoricals(frame: pd.DataFrame, options: TableSettings) -> TableSettings:
    """Make a categorical feature of each pandas Categorical that has no role yet."""
    roles = (*options.labels, *options.categorical, *options.ignore, options.patient or "")
    taken, found = set(map(key, roles)), []
    for name, column in frame.select_dtypes("category").items():
        found += [str(name)] * (key(str(name)) not in taken)
        bins = column.cat.categories
        cut = isinstance(bins, pd.IntervalIndex) and bins.left.dtype.kind == "f"
        if cut and (bins.left.round(2) != bins.left).any() and str(name) not in options.ignore:
            logger.warning(
                "The edges of the bins of %r become public. If pandas chose them from the data, "
                "they are outside the guarantee: give pd.cut a list of edges.",
                name,
            )
    return options.model_copy(update={"categorical": (*options.categorical, *found)})


def table_cohort(name: str, table: UserTable, options: TableSettings, funnel: Funnel) -> Cohort:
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
        reading=Reading(table=for_scoring(options)),
        vocabularies={each: Categories(each, cells) for each, cells in table.categories.items()},
        identified_by="patient" if options.patient else "stay" if options.id else "position",
        declares_test=table.split is not None,
    )


def refuse_unfit_features(
    sheet: Sheet, numeric: list[str], categories: Mapping[str, list[str]], *, required: bool = True
) -> None:
    """With `required`, the table must have a feature of its own."""
    names = [*numeric, *(f"{name}={each}" for name in categories for each in categories[name])]
    for name in names:
        if name in ("stay", "split") or name.startswith("label|"):
            sheet.problems.append(
                f"a feature cannot be named {name.partition('=')[0]!r}. Name the column in "
                "table.id, table.split, table.labels or table.ignore, or rename it"
            )
    for name, found in categories.items():
        if len(found) > MAX_CATEGORIES:
            sheet.problems.append(
                f"column {name!r} has more categories than the limit of {MAX_CATEGORIES}. "
                "Group them, or list the column in table.ignore"
            )
    if not sheet.rows and not sheet.has_problems:
        sheet.problems.append("no row has a known label. Check table.labels and table.missing")
    if ((required and not names) or len(set(names)) < len(names)) and not sheet.has_problems:
        sheet.problems.append("it needs at least one feature column, and no two of one name")


def funnel_of(sheet: Sheet, path: Path) -> Funnel:
    """From the number of lines in the file down to the number of rows."""
    funnel, left = Funnel(path), sheet.rows + sheet.skipped.total()
    if sheet.skipped.total():
        funnel.record("rows in the file" if sheet.lines is None else "lines in the file", left)
    for cause, count in (+sheet.skipped).items():
        funnel.record(cause, left := left - count)
    funnel.record("rows", left)
    return funnel
