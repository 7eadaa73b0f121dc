"""From a cohort and a ledger to a trained network: the stages, and each one's share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import nn

from mimicdp.config.hyperparameters import Hyperparameters
from mimicdp.config.training import release_hyperparameters
from mimicdp.core.calibration import Calibration
from mimicdp.core.errors import InputError
from mimicdp.core.progress import progress
from mimicdp.data.cohort import Cohort
from mimicdp.data.private.calibration import private_calibration
from mimicdp.data.private.preparation import Prepared, prepare
from mimicdp.data.transform import Transform
from mimicdp.privacy.ledger import Ledger
from mimicdp.privacy.plan import Plan
from mimicdp.training.examples import Examples, shape_of
from mimicdp.training.model import Shape, build_model
from mimicdp.training.models.own import pinned_model
from mimicdp.training.network.defaults import TABLES, network_plan
from mimicdp.training.network.inputs import centred, inputs_of, series_transform
from mimicdp.training.network.secret_training import (
    ROUNDING_MARGIN,
    SecretTraining,
    require_secret_draws,
)
from mimicdp.training.prediction import from_arrays, logits_of, to_arrays
from mimicdp.training.sampling import PatientRows

# Of the ledger's rho. What a stage leaves of its share stays unspent.
SHARES = {"preparation": 0.2, "centres": 0.015, "training": 0.735, "calibration": 0.05}
STAND_IN_INPUTS = 8  # for checking a model while all of its columns are still to be chosen


@dataclass(frozen=True)
class TrainedNetwork:
    prepared: Prepared
    transform: Transform
    settings: Hyperparameters
    shape: Shape
    module: nn.Module  # in evaluation mode
    calibration: Calibration
    plan: Plan


def train_network(
    cohort: Cohort,
    declared: Mapping[str, Sequence[str]],
    ledger: Ledger,
    model: str,
    overrides: Mapping[str, Any],
) -> TrainedNetwork:
    """Spend the ledger on `model`. Unfit models and settings are refused before the first query."""
    rho = {stage: share * ledger.rho for stage, share in SHARES.items()}
    with pinned_model(model), torch.random.fork_rng(devices=[]):
        _check_model(cohort, declared, model, overrides)
        prepared = prepare(cohort, declared, ledger, rho["preparation"])
        settings, plan = network_plan(model, overrides, prepared.counts, rho["training"])
        hourly = settings.kind.inputs == "series"
        transform = (
            series_transform(prepared) if hourly else centred(prepared, ledger, rho["centres"])
        )
        data = _examples(prepared.cohort, transform, hourly)
        _check_own(settings, data.shape)
        training = SecretTraining(settings, plan, data, ledger, rho["training"])
        weights = _trained_weights(training)
        # Scoring the rows may change a user's module, so the one that is released never sees them.
        (module,), (scorer,) = (from_arrays(weights, settings, data.shape) for _ in range(2))
        logits = logits_of(scorer, data.x).double().numpy()
    # A logit's last digits depend on the row's position, so some of this share is held back too.
    share = rho["calibration"] / ROUNDING_MARGIN**2
    labels, patients, counts = prepared.cohort.labels, prepared.patients, prepared.counts
    calibration = private_calibration(logits, labels, patients, counts, ledger, share)
    return TrainedNetwork(
        prepared, transform, settings, data.shape, module, calibration, training.plan
    )


def _check_model(
    cohort: Cohort, declared: Mapping[str, Sequence[str]], model: str, overrides: Mapping[str, Any]
) -> None:
    """Try the model on the columns that are known without a query."""
    settings = release_hyperparameters(model, overrides, TABLES)
    names = {name: declared.get(name, ()) for name in cohort.vocabularies}
    known = cohort.only(np.arange(len(cohort)) == 0).encoded(names)
    if settings.kind.inputs == "series" and known.series is None:
        raise InputError(
            f"The {model} reads hourly series, and this data has none. Release the additive model "
            "or the mlp."
        )
    shape = shape_of(known.columns, len(cohort.label_names))
    _check_own(settings, shape if shape.inputs else replace(shape, inputs=STAND_IN_INPUTS))


def _check_own(settings: Hyperparameters, shape: Shape) -> None:
    if settings.kind.own:
        from mimicdp.training.safety import check_model  # Opacus takes seconds to import

        check_model(settings, shape, private=True)
        model = build_model(settings, shape, seed=0, private=True)
        require_secret_draws(settings.model, model, shape.inputs)


def _examples(cohort: Cohort, transform: Transform, hourly: bool) -> Examples:
    if not transform.factor.any():
        raise InputError(
            "At this epsilon the noise hides every column, so a network has nothing to learn "
            "from. Use more patients, or declare the categories."
        )
    labels = torch.from_numpy(np.array(cohort.labels, np.float32))
    shape = shape_of(transform.columns, labels.shape[1], hourly=hourly)
    return Examples(inputs_of(cohort, transform, hourly), labels, shape, PatientRows(cohort.owners))


def _trained_weights(training: SecretTraining) -> dict[str, np.ndarray]:
    with progress("training", 100, "%") as report:
        for percent in range(1, 101):
            training.run(percent / 100)
            report(percent)
    weights = to_arrays(training.models())
    if not training.engine.weights.isfinite().all():
        raise InputError("The training diverged. Lower learning_rate in release.settings.")
    return weights
