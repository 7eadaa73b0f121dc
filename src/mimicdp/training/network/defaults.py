"""A released network's settings, from public and noisy numbers alone.

The constants were chosen on the validation rows of PhysioNet 2012, Adult and invented data.
"""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from mimicdp.config.hyperparameters import Hyperparameters
from mimicdp.config.training import release_hyperparameters
from mimicdp.data.private.counts import Counts
from mimicdp.privacy.plan import Plan

TABLES = {"features": "pooled", "input_norm": 3, "width": 64}
SERIES = {"width": 32}
# The signal is the number of patients over the noise on their summed gradient, had there been only
# one step. More of it pays for more steps.
SIGNAL_PER_STEP, FEWEST_STEPS, MOST_STEPS = 30, 100, 2000
EPOCHS = 30
LARGEST_BATCH = 8192  # patients
# Adam scales noisy gradients to one size, so noise alone moves a weight about this far in all.
DRIFT = 0.22
CLIPPING = 2.0
AVERAGING = 0.25


def network_plan(
    model: str, overrides: Mapping[str, Any], counts: Counts, rho: float
) -> tuple[Hyperparameters, Plan]:
    """The settings, and the sample rate and steps that follow from them. `rho` is training's."""
    signal = counts.patients * math.sqrt(2 * rho)
    steps = np.clip(signal / SIGNAL_PER_STEP, FEWEST_STEPS, MOST_STEPS)
    rate = min(EPOCHS / steps, LARGEST_BATCH / counts.patients)
    rows_each, labels = counts.rows / counts.patients, len(counts.prevalence)
    usual = {
        **(SERIES if model == "lstm" else TABLES),
        "batch_size": math.ceil(rate * counts.rows),
        "epochs": math.ceil(rate * steps),
        # A patient's gradients add up, and a row's loss is the mean over its labels.
        "clipping_bound": CLIPPING * rows_each / math.sqrt(labels),
        "averaging": AVERAGING,
    }
    settings = release_hyperparameters(model, overrides, usual)
    batch = counts.rows if settings.batch_size == "full" else min(settings.batch_size, counts.rows)
    plan = Plan(batch / counts.rows, batch, math.ceil(settings.epochs * (counts.rows / batch)))
    usual["learning_rate"] = DRIFT / math.sqrt(plan.steps)
    return release_hyperparameters(model, overrides, usual), plan
