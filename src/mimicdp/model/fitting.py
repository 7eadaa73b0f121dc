"""From rows and a budget to a released model."""

import logging
import math
from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from mimicdp.config.data import TableSettings
from mimicdp.core.errors import InputError
from mimicdp.model.cohort import Cohort, table_cohort
from mimicdp.model.model import ReleasedModel
from mimicdp.model.statement import Budget, statement
from mimicdp.privacy.sums import MAX_ROWS
from mimicdp.training.additive.categories import declared_categories, selected_categories
from mimicdp.training.additive.descent import Counts
from mimicdp.training.additive.recipe import train

logger = logging.getLogger(__name__)

MAX_WEIGHTS = 50_000  # each takes up to 100 draws of noise, at 50,000 draws a second
WEAK_EPSILON = 10
FEW_PATIENTS = 250  # times sqrt(2 rho): about 1,000 at epsilon 1


def fit_table(
    table: pd.DataFrame,
    labels: Any,
    budget: Budget,
    patient: Any,
    categories: Any,
    ignore: Any,
) -> ReleasedModel:
    if not isinstance(table, pd.DataFrame):
        raise InputError(f"table must be a pandas DataFrame, got {type(table).__name__}.")
    if not _names(labels):
        raise InputError("labels must name at least one 0/1 column.")
    options = TableSettings(
        labels=_names(labels),
        patient=None if patient is None else str(patient),
        categorical=_names(categories),
        ignore=_names(ignore),
    )
    listed = categories.items() if isinstance(categories, Mapping) else ()
    declared = {str(name): _names(values) for name, values in listed if values is not None}
    try:
        cohort = table_cohort(table, options)
    except InputError as error:
        raise InputError(_in_terms_of_fit(str(error))) from None
    return fit_cohort(cohort, budget, declared)[0]


def _in_terms_of_fit(message: str) -> str:
    """The reader's advice names config keys."""
    message = message.replace("table.categorical", "categories").replace("table.ignore", "ignore")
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


def fit_cohort(
    cohort: Cohort, budget: Budget, declared: Mapping[str, tuple[str, ...]]
) -> tuple[ReleasedModel, dict[str, list[str]]]:
    """The model, and the categories that it has features for."""
    categories = declared_categories(declared, list(cohort.categories))
    undeclared = {name: each for name, each in cohort.categories.items() if name not in categories}
    ledger = budget.ledger(thresholds=bool(undeclared))
    categories |= selected_categories(undeclared, cohort.owners, ledger)
    _check_size(cohort, categories)
    rows = cohort.rows(categories)
    linear, counts = train(rows, ledger)
    _warn(budget, ledger.rho, counts, categories)
    prevalence = dict(zip(cohort.label_names, counts.prevalence.round(4).tolist(), strict=True))
    model = ReleasedModel(
        list(rows.names),
        list(cohort.label_names),
        statement(budget, ledger, "row" if cohort.patient is None else "patient"),
        cohort.name,
        cohort.synthetic,
        {"patients": round(counts.patients), "prevalence": prevalence},
        cohort.reading,
        linear,
    )
    return model, categories


def _check_size(cohort: Cohort, categories: Mapping[str, list[str]]) -> None:
    rows, labels = cohort.labels.shape
    features = len(cohort.numeric) + sum(map(len, categories.values()))
    if not 1 <= rows <= MAX_ROWS:
        raise InputError(f"A release needs from 1 to {MAX_ROWS:,} rows to train on, got {rows:,}.")
    if not cohort.numeric and not categories:
        raise InputError("A release needs at least one feature column.")
    if features * labels > MAX_WEIGHTS:
        raise InputError(
            f"There are {features:,} features for each of {labels:,} labels, and a release's limit "
            f"is {MAX_WEIGHTS:,} coefficients. Ignore some columns."
        )


def _warn(budget: Budget, rho: float, counts: Counts, categories: Mapping[str, list[str]]) -> None:
    """From noisy answers only, so that even the terminal tells little."""
    if budget.epsilon > WEAK_EPSILON:
        logger.warning("An epsilon of %g promises almost nothing.", budget.epsilon)
    if budget.delta * counts.patients >= 1:
        logger.warning(
            "delta (%g) is not below 1 / N, for about %d patients. Choose a smaller delta.",
            *(budget.delta, counts.patients),
        )
    if counts.patients * math.sqrt(2 * rho) < FEW_PATIENTS:
        logger.warning(
            "With so few patients at epsilon %g, noise will cost much of the model's accuracy.",
            budget.epsilon,
        )
    for name in (name for name, found in categories.items() if not found):
        logger.warning(
            "No category of %r was common enough to be selected privately, so the column is "
            "unused. Declare its categories.",
            name,
        )
