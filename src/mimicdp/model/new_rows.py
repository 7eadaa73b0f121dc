"""New rows, in the form that a model was trained from, as a Cohort with that model's features."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from mimicdp.config.data import DataSettings
from mimicdp.config.sources import SOURCES
from mimicdp.core.columns import Column, names_of
from mimicdp.core.errors import InputError
from mimicdp.data.build import read_cohort
from mimicdp.data.cohort import Cohort, Funnel, HourlySeries, Purpose, no_labels, stay_table
from mimicdp.data.dataset import LABEL_PREFIX
from mimicdp.data.locations import data_location
from mimicdp.data.new_values import refuse_missing_codes, unlike_training
from mimicdp.data.sources.table.scoring import holds_features, read_for_scoring
from mimicdp.data.transform import Transform
from mimicdp.data.workspace import Workspace

if TYPE_CHECKING:
    from mimicdp.model.model import Model

logger = logging.getLogger(__name__)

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


def read_frame(model: "Model", frame: pd.DataFrame, confirmed: Sequence[str]) -> Cohort:
    table = model.reading.table
    table = table.model_copy(update={"confirmed": (*table.confirmed, *confirmed)})
    settings = DataSettings().model_copy(update={"table": table})
    return _checked(model, _read_table(model, frame, settings, labelled=False), settings)


def read_files(
    model: "Model", settings: DataSettings, workspace: Workspace, labelled: bool
) -> Cohort:
    """Read `settings.data_dir`, which is a table or holds files of the model's own source."""
    if not (path := data_location(settings)).exists():
        raise InputError(f"There is no file or folder {path}.")
    ready = holds_features(path, ["hour"] * model.predictor.hourly + model.features)
    if settings.source == "table" or ready or not SOURCES[settings.source].scores_raw_files:
        if path.is_dir():
            raise InputError(f"{path} is a folder, and this model scores a CSV or Parquet file.")
        return _checked(model, _read_table(model, path, settings, labelled), settings)
    if settings.source == "events" and not settings.events.samples:
        raise InputError("This model reads timed events. Name the table of samples with --samples.")
    purpose = Purpose(labelled, columns=model.transform.columns, hourly=model.predictor.hourly)
    return _checked(model, read_cohort(settings, workspace, purpose), settings)


def _read_table(
    model: "Model", source: Path | pd.DataFrame, settings: DataSettings, labelled: bool
) -> Cohort:
    """A table of raw rows or of ready features. For an LSTM, a row is one hour of a stay."""
    options = settings.table.model_copy(update={"labels": tuple(model.labels)})
    stored = tuple(LABEL_PREFIX + name for name in model.labels)
    if labelled and isinstance(source, Path) and holds_features(source, stored):
        options = options.model_copy(update={"labels": stored, "positive": None})
    hourly, groups = model.predictor.hourly, settings.subgroups or ()
    columns = [HOUR, *model.transform.columns] if hourly else model.transform.columns
    cohort = read_for_scoring(source, columns, options, labelled=labelled, subgroups=groups)
    return _by_stay(cohort) if hourly else cohort


def _checked(model: "Model", cohort: Cohort, settings: DataSettings) -> Cohort:
    """Refuse codes for missing values. Other differences are only named, as hospitals differ."""
    if model.reading.source in ("table", "events"):
        refuse_missing_codes(model.transform, cohort, settings.table.confirmed)
    for name, difference in unlike_training(model.transform, cohort).items():
        logger.warning("Column %r is unlike training's: it %s.", name, difference)
    return cohort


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
