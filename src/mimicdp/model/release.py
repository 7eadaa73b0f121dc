"""From a cohort and a budget to a model that may be published."""

import logging
import math
from collections.abc import Mapping, Sequence

from mimicdp.config.release import ReleaseSettings
from mimicdp.core.calibration import Calibration
from mimicdp.core.errors import InputError
from mimicdp.data.cohort import Cohort
from mimicdp.data.private.preparation import Prepared, prepare
from mimicdp.data.sources.table.categories import declared_categories
from mimicdp.model.model import Model
from mimicdp.privacy.budget import Budget
from mimicdp.privacy.statement import release_statement
from mimicdp.privacy.sums import MAX_ROWS
from mimicdp.training.additive.recipe import train

logger = logging.getLogger(__name__)

MAX_WEIGHTS = 50_000  # each takes up to 100 draws of noise, at 50,000 draws a second
WEAK_EPSILON = 10
FEW_PATIENTS = 250  # times sqrt(2 rho): about 1,000 at epsilon 1


def release(
    cohort: Cohort, budget: Budget, options: ReleaseSettings
) -> tuple[Model, Mapping[str, Sequence[str]]]:
    """Train on every row. Returns the model, and the names chosen from each vocabulary."""
    declared = declared_categories(options.categories, cohort)
    _check_cohort(cohort)
    ledger = budget.ledger(thresholds=bool(cohort.vocabularies.keys() - declared.keys()))
    prepared = prepare(cohort, declared, ledger)
    _check_size(prepared.cohort)
    predictor = train(prepared, ledger)
    _warn(budget, ledger.rho, prepared)
    counts = prepared.counts
    prevalence = dict(zip(cohort.label_names, counts.prevalence.round(4).tolist(), strict=True))
    unit = "patient" if cohort.identified_by == "patient" else "row"
    model = Model(
        prepared.transform,
        predictor,
        Calibration.identity(len(prevalence)),
        list(cohort.label_names),
        release_statement(budget, ledger, unit),
        cohort.name,
        cohort.synthetic,
        cohort.reading,
        {"patients": round(counts.patients), "prevalence": prevalence},
    )
    return model, prepared.chosen


def _check_cohort(cohort: Cohort) -> None:
    if cohort.kind != "multilabel":
        raise InputError(
            "A release predicts 0/1 labels from a table, and source: "
            f"{cohort.reading.source} has images."
        )
    if not 1 <= len(cohort) <= MAX_ROWS:
        raise InputError(
            f"A release needs from 1 to {MAX_ROWS:,} rows to train on, got {len(cohort):,}."
        )
    if not cohort.columns and not cohort.vocabularies:
        raise InputError("A release needs at least one feature column.")
    _check_size(cohort)


def _check_size(cohort: Cohort) -> None:
    features, labels = len(cohort.columns), len(cohort.label_names)
    if features * labels > MAX_WEIGHTS:
        raise InputError(
            f"There are {features:,} features for each of {labels:,} labels, and a release's limit "
            f"is {MAX_WEIGHTS:,} coefficients. Ignore some columns."
        )


def _warn(budget: Budget, rho: float, prepared: Prepared) -> None:
    """Warn from noisy answers only, so that even the terminal tells little."""
    patients = prepared.counts.patients
    if budget.epsilon > WEAK_EPSILON:
        logger.warning("An epsilon of %g promises almost nothing.", budget.epsilon)
    if budget.delta * patients >= 1:
        logger.warning(
            "delta (%g) is not below 1 / N, for about %d patients. Choose a smaller delta.",
            *(budget.delta, patients),
        )
    if patients * math.sqrt(2 * rho) < FEW_PATIENTS:
        logger.warning(
            "With so few patients at epsilon %g, noise will cost much of the model's accuracy.",
            budget.epsilon,
        )
    for name in (name for name, found in prepared.chosen.items() if not found):
        logger.warning(
            "No category of %r was common enough to be selected privately, so the column is "
            "unused. Declare its categories.",
            name,
        )
