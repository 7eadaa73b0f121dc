"""`mimicdp.fit`: a release from a DataFrame, with arguments in place of config keys."""

from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from mimicdp.config.data import TableSettings
from mimicdp.config.release import release_settings
from mimicdp.core.errors import InputError
from mimicdp.data.sources.table import read_for_release
from mimicdp.model.model import Model
from mimicdp.model.release import release
from mimicdp.privacy.budget import Budget

ARGUMENTS = {
    **{f"table.{name}": name for name in ("labels", "patient", "ignore", "confirmed")},
    **{f"release.{name}": name for name in ("categories", "model", "settings")},
    "table.categorical": "categories",
}


def fit_table(
    table: pd.DataFrame,
    labels: Any,
    budget: Budget,
    *,
    patient: Any,
    categories: Any,
    ignore: Any,
    confirmed: Any,
    model: Any,
    settings: Any,
) -> Model:
    if not isinstance(table, pd.DataFrame):
        raise InputError(f"table must be a pandas DataFrame, got {type(table).__name__}.")
    if not _names(labels):
        raise InputError("labels must name at least one 0/1 column.")
    roles = TableSettings(
        labels=_names(labels),
        patient=None if patient is None else str(patient),
        categorical=_names(categories),
        ignore=_names(ignore),
        confirmed=_names(confirmed),
    )
    listed = categories.items() if isinstance(categories, Mapping) else ()
    declared = {str(name): _names(values) for name, values in listed if values is not None}
    try:
        options = release_settings(categories=declared, model=model, settings=settings or {})
        return release(read_for_release(table, roles), budget, options)[0]
    except InputError as error:
        raise InputError(_in_terms_of_fit(str(error))) from None


def _in_terms_of_fit(message: str) -> str:
    """Replace the config keys in the reader's advice by the arguments of `fit`."""
    for key, argument in ARGUMENTS.items():
        message = message.replace(key, argument)
    if "table.missing" in message or "table.positive" in message:
        message += (
            "\nfit has no such keys: in the DataFrame, use NaN for missing and 0/1 for labels."
        )
    return message


def _names(value: Any) -> tuple[str, ...]:
    if value is None:
        return ()
    several = isinstance(value, Iterable) and not isinstance(value, str)
    return tuple(map(str, value if several else [value]))
