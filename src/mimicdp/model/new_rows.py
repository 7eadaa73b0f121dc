"""New rows, in the form that a model was trained from, as a Cohort with that model's features."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mimicdp.config.data import DataSettings
from mimicdp.config.description import Reading
from mimicdp.config.sources import SOURCES
from mimicdp.core.columns import Column, names_of
from mimicdp.core.errors import InputError
from mimicdp.data.build import read_cohort
from mimicdp.data.cohort import Cohort, Funnel, HourlySeries, Purpose, no_labels, stay_table
from mimicdp.data.sources.table.scoring import holds_features, read_for_scoring
from mimicdp.data.transform import Transform
from mimicdp.data.workspace import Workspace

HOUR = Column.numeric("hour")


def as_frame(rows: Any) -> pd.DataFrame:
    """A Series, or a dict of single values, is one row. A dict of lists is a table."""
    if isinstance(rows, pd.DataFrame):
        return rows
    if isinstance(rows, pd.Series):
        return pd.DataFrame([rows.to_dict()], index=[0 if rows.name is None else rows.name])
    if not isinstance(rows, Mapping):
        raise InputError(
            f"predict takes a pandas DataFrame, a Series or a dict, got {type(rows).__name__}. "
            "Columns are found by their names."
        )
    try:
        one_row = not any(map(pd.api.types.is_list_like, rows.values()))
        return pd.DataFrame([dict(rows)] if one_row else dict(rows))
    except (ValueError, TypeError) as error:
        raise InputError(f"predict cannot make a table of this dict: {error}.") from None


def read_rows(
    source: Path | pd.DataFrame, transform: Transform, reading: Reading, *, hourly: bool
) -> Cohort:
    """Read a table of raw rows or of ready features. With `hourly`, a row is an hour of a stay."""
    columns = [HOUR, *transform.columns] if hourly else transform.columns
    cohort = read_for_scoring(source, columns, reading.table)
    return _by_stay(cohort) if hourly else cohort


def read_files(
    path: Path,
    transform: Transform,
    reading: Reading,
    workspace: Workspace,
    *,
    hourly: bool,
    options: Mapping[str, Any],
) -> Cohort:
    """Read a table or the source's own files. `options` are config keys, such as resources_dir."""
    if not path.exists():
        raise InputError(f"There is no file or folder {path}.")
    ready = holds_features(path, ["hour"] * hourly + names_of(transform.columns))
    if reading.source == "table" or ready or not SOURCES[reading.source].scores_raw_files:
        if path.is_dir():
            raise InputError(f"{path} is a folder, and this model scores a CSV or Parquet file.")
        return read_rows(path, transform, reading, hourly=hourly)
    settings = DataSettings().model_copy(update={**dict(reading), "data_dir": path, **options})
    return read_cohort(settings, workspace, Purpose(labelled=False, columns=transform.columns))


def blank_row(transform: Transform) -> Cohort:
    """One stay of which nothing is known."""
    values, zero = np.full((1, len(transform.columns)), np.nan, np.float32), np.zeros(1, int)
    series = HourlySeries(zero, zero, values, names_of(transform.columns))
    stays, funnel = stay_table([""], ""), Funnel(Path())
    return Cohort("", stays, values, transform.columns, no_labels(1), [], funnel, series=series)


def _by_stay(hours: Cohort) -> Cohort:
    hour, values = hours.features[:, 0], hours.features[:, 1:]
    if "stay" not in hours.ids or not (hour >= 0).all() or (hour % 1).any():
        raise InputError("An LSTM needs a `stay` column, and whole hours from 0 in `hour`.")
    stay = hours.stays["stay"]
    series = HourlySeries(pd.factorize(stay)[0], hour.astype(int), values, hours.feature_names[1:])
    return replace(hours.only(~stay.duplicated().to_numpy()), series=series)
