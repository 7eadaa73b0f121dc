"""From a cohort and a budget to a model that may be published."""

import logging
import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from datetime import date
from importlib.metadata import version
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from scipy import special

from mimicdp.config.release import ReleaseSettings
from mimicdp.core.calibration import Calibration
from mimicdp.core.errors import InputError
from mimicdp.data.cohort import Cohort
from mimicdp.data.private.accuracy import private_accuracy
from mimicdp.data.private.preparation import Prepared, prepare
from mimicdp.data.sources.table.categories import declared_categories
from mimicdp.data.transform import Transform
from mimicdp.model.model import Model
from mimicdp.privacy.budget import Budget
from mimicdp.privacy.ledger import Ledger
from mimicdp.privacy.statement import release_statement, with_held_out
from mimicdp.privacy.sums import MAX_ROWS
from mimicdp.training.additive.predictor import Additive
from mimicdp.training.additive.recipe import train

if TYPE_CHECKING:
    from mimicdp.model.network import Network

logger = logging.getLogger(__name__)

MAX_WEIGHTS = 50_000  # each takes up to 100 draws of noise, at 50,000 draws a second
WEAK_EPSILON = 10
FEW_PATIENTS = 250  # times sqrt(2 rho): about 1,000 at epsilon 1

Names = Mapping[str, Sequence[str]]  # for each vocabulary


class _Fitted(NamedTuple):
    prepared: Prepared
    transform: Transform
    predictor: "Additive | Network"
    calibration: Calibration


def release(
    cohort: Cohort, budget: Budget, options: ReleaseSettings, held_out: Cohort | None = None
) -> tuple[Model, np.ndarray | None]:
    """Train on every row of `cohort`, and measure the accuracy on the `held_out` patients.

    Returns the model, and the held-out rows' risks, which no guarantee covers.
    """
    declared = declared_categories(options.categories, cohort)
    _check_cohort(cohort, options)
    undeclared = [name for name in cohort.vocabularies if name not in declared]
    ledger = budget.ledger(thresholds=bool(undeclared), sampled=options.is_network)
    fit = _fit_network if options.is_network else _fit_additive
    prepared, transform, predictor, calibration = fit(cohort, declared, ledger, options)
    _warn(budget, ledger.rho, prepared)
    counts = prepared.counts
    prevalence = dict(zip(cohort.label_names, counts.prevalence.round(4).tolist(), strict=True))
    model = Model(
        transform,
        predictor,
        calibration,
        labels=list(cohort.label_names),
        privacy=release_statement(budget, ledger, by_patient=cohort.identified_by == "patient"),
        data=cohort.name,
        synthetic=cohort.synthetic,
        reading=cohort.reading,
        counts={"patients": round(counts.patients), "prevalence": prevalence},
        about=_about(options, {name: len(prepared.chosen[name]) for name in undeclared}),
    )
    if held_out is None:
        return model, None
    risks = _risks_by_patient(model, held_out := held_out.encoded(prepared.chosen))
    return _measured(model, held_out, risks) if options.test_share else model, risks


def _fit_additive(
    cohort: Cohort, declared: Names, ledger: Ledger, options: ReleaseSettings
) -> _Fitted:
    prepared = prepare(cohort, declared, ledger)
    _check_size(prepared.cohort)
    predictor = train(prepared, ledger, curves=options.model == "additive")
    identity = Calibration.identity(len(cohort.label_names))  # it is part of the coefficients
    return _Fitted(prepared, prepared.transform, predictor, identity)


def _fit_network(
    cohort: Cohort, declared: Names, ledger: Ledger, options: ReleaseSettings
) -> _Fitted:
    # An additive model needs no torch.
    from mimicdp.model.network import Network
    from mimicdp.training.network.recipe import train_network

    trained = train_network(cohort, declared, ledger, options.model, options.settings)
    network = Network(trained.settings, trained.shape, trained.module)
    return _Fitted(trained.prepared, trained.transform, network, trained.calibration)


def _risks_by_patient(model: Model, cohort: Cohort) -> np.ndarray:
    """Risks of which not even the last digit depends on another patient."""
    if isinstance(model.predictor, Additive) or not len(cohort):
        return model.risks(cohort)
    logits = model.predictor.logits_by_patient(model.transform, cohort)
    return special.expit(model.calibration.apply(logits))


def _measured(model: Model, held_out: Cohort, risks: np.ndarray) -> Model:
    """Add the accuracy. It reads other patients than training did, so it has its own budget."""
    ledger = Ledger(model.privacy["rho"])
    found = private_accuracy(held_out.labels.astype(np.float32), risks, held_out.owners, ledger)
    accuracy = dict(zip(model.labels, map(asdict, found), strict=True))
    privacy = with_held_out(model.privacy, ledger)
    return replace(model, privacy=privacy, about=model.about | {"accuracy": accuracy})


def _about(options: ReleaseSettings, selected: Mapping[str, int]) -> dict[str, Any]:
    stated = options.model_dump(include={"title", "version", "intended_use", "cohort"})
    made_with = f"mimicdp {version('mimicdp')} and OpenDP {version('opendp')}"
    return stated | {"date": date.today().isoformat(), "made_with": made_with, "selected": selected}


def _check_cohort(cohort: Cohort, options: ReleaseSettings) -> None:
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
    if options.settings and not options.is_network:
        raise InputError(
            f"release.settings is for a network, and the {options.model} model has no settings. "
            "Remove them, or name the network in release.model."
        )
    if not options.is_network:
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
            "Nothing in %r was common enough to be selected privately, so it is unused. Declare "
            "its values in release.categories (for events, in events.variables).",
            name,
        )
