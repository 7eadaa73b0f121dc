"""A user's own table, with a row per stay."""

import logging
import re
from collections import Counter

import numpy as np
import pandas as pd
import pyarrow as pa

from mimicdp.config.data import DataSettings, TableSettings
from mimicdp.data.extract import Extract, Funnel, Workspace, split_by_patient, stay_table
from mimicdp.data.locations import data_location
from mimicdp.data.reading import cells
from mimicdp.data.reading.layout import Table, key, open_table
from mimicdp.data.reading.query import read_text
from mimicdp.errors import InputError

logger = logging.getLogger(__name__)

MAX_CATEGORIES = 100
SPLIT_NAMES = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["val", "valid", "validation", "dev"], "val"),
    **dict.fromkeys(["test", "testing"], "test"),
}
_UNNAMED = re.compile(r"|unnamed:_\d+|_index_level_\d+_")
_LIKE_AN_ID = re.compile(r"(.*_)?id|(patient|subject|record|stay)(id)?|mrn|index")


def extract(settings: DataSettings, workspace: Workspace) -> Extract:
    options, path = settings.table, data_location(settings)
    identifiers = [name for name in (options.id, options.patient, options.split) if name]
    roles = [*options.labels, *dict.fromkeys(identifiers), *options.categorical]
    _refuse_two_roles([*roles, *options.ignore])
    table = open_table(path, [*roles, *options.ignore], encoding=options.encoding)
    numeric = _numeric_columns(table, [*roles, *options.ignore])
    text = read_text(table, [*roles, *numeric])
    labels = cells.read_flags(table, text, options.labels)
    features = _features(table, text, numeric, options)
    funnel = Funnel(path)
    funnel.record("rows", text.num_rows)
    return Extract(
        path.name.partition(".")[0],
        _stays(table, text, options),
        features.to_numpy(np.float32),
        list(features.columns),
        labels,
        options.labels,
        funnel,
    )


def _refuse_two_roles(names: list[str]) -> None:
    name, count = Counter(map(key, names)).most_common(1)[0]
    if count > 1:
        raise InputError(f"The table section names the column {name!r} twice. Give it one role.")


def _numeric_columns(table: Table, taken: list[str]) -> list[str]:
    others = sorted(set(table.columns) - set(map(key, taken)))
    names = [name for name in others if not _UNNAMED.fullmatch(name)]
    if len(names) < len(others):
        logger.warning("Columns without a name, such as an exported row index, are left out.")
    table.require(names)
    for name in names:
        if name in ("stay", "split") or name.startswith("label|"):
            raise InputError(
                f"{table.path}: a feature cannot be named {name!r}. Name the column in table.id, "
                "table.split, table.labels or table.ignore, or rename it."
            )
        if _LIKE_AN_ID.fullmatch(name):
            logger.warning(
                "The column %r is used as a feature. If it is an id, name it in table.id, "
                "table.patient or table.ignore.",
                name,
            )
    return names


def _features(
    table: Table, text: pa.Table, numeric: list[str], options: TableSettings
) -> pd.DataFrame:
    numbers = cells.read_numbers(
        table,
        text,
        numeric,
        decimal=options.decimal,
        fix_text="Correct the cell, or list the column in table.categorical or table.ignore",
        fix_mark='Set table.decimal to "." or ","',
    )
    indicators = [_indicators(table, text, name) for name in sorted(options.categorical, key=key)]
    features = pd.concat([pd.DataFrame(numbers, columns=numeric), *indicators], axis=1)
    if features.columns.empty or features.columns.has_duplicates:
        raise InputError(f"{table.path} needs at least one feature column, and no two of one name.")
    return features


def _indicators(table: Table, text: pa.Table, name: str) -> pd.DataFrame:
    """A 0/1 column per category; an empty cell is in none."""
    categories = cells.read_categories(text[name]).to_pandas()
    if categories.nunique() > MAX_CATEGORIES:
        raise InputError(
            f"{table.path}: column {name!r} has more categories than the limit of "
            f"{MAX_CATEGORIES}. Group them, or list the column in table.ignore."
        )
    return pd.get_dummies(categories, prefix=key(name), prefix_sep="=")


def _stays(table: Table, text: pa.Table, options: TableSettings) -> pd.DataFrame:
    if options.id:
        stay = cells.read_names(table, text, options.id)
        cells.refuse_repeats(table, options.id, stay)
    else:
        stay = np.char.mod("row%09d", np.arange(1, text.num_rows + 1))
    patient = cells.read_names(table, text, options.patient) if options.patient else stay
    if not options.split:
        return stay_table(stay, split_by_patient(patient), patient=patient)
    split = cells.read_categories(text[options.split]).to_pandas().map(SPLIT_NAMES)
    cells.refuse_rows(table, options.split, split.isna().to_numpy(), "must be train, val or test")
    crossing = (split != split.groupby(patient).transform("first")).to_numpy()
    why = "puts a patient in a second split. Correct it, or unset table.split"
    cells.refuse_rows(table, options.split, crossing, why)
    return stay_table(stay, split, patient=patient)
