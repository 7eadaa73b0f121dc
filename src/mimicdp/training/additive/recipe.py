"""The order of the looks at the data, and each one's share of the budget."""

import math

import numpy as np
from scipy import special

from mimicdp.core.columns import pools
from mimicdp.data.private.preparation import Prepared
from mimicdp.privacy.ledger import Ledger
from mimicdp.privacy.sums import Vectors
from mimicdp.training.additive import inputs
from mimicdp.training.additive.descent import calibrate, descend, schedule_for
from mimicdp.training.additive.predictor import Additive

# Shares of the total rho. The gradients get all that the others leave.
SHARES = {"means": 0.03, "row norm": 0.005, "calibration": 0.025}


def train(prepared: Prepared, ledger: Ledger) -> Additive:
    """Spend what is left in the ledger."""
    rho = {look: share * ledger.rho for look, share in SHARES.items()}
    cohort, counts = prepared.cohort, prepared.counts
    labels, groups = cohort.labels.astype(np.float32), list(pools(cohort.columns).values())
    x = inputs.pooled(cohort.features, prepared.transform, groups)

    def vectors() -> Vectors:
        return Vectors(x, prepared.rows_of_patient)

    mean = inputs.private_mean(vectors(), counts.patients, ledger, rho["means"])[:-1]
    x[:, :-1] -= mean
    norm = inputs.private_norm(vectors(), counts.patients, ledger, rho["row norm"])
    x[:, -1] = constant = math.ceil(inputs.CONSTANT * norm)

    start = np.zeros((x.shape[1], labels.shape[1]))
    start[-1] = special.logit(counts.prevalence) / constant
    for_descent = ledger.left - rho["calibration"]
    plan = schedule_for(counts, norm, for_descent)
    weights = descend(vectors(), labels, start, plan, ledger, for_descent)
    shift = calibrate(vectors(), labels, weights, counts, ledger, rho["calibration"])

    coefficients = np.zeros((len(cohort.columns), len(shift)))
    for members, weight in zip(groups, weights[:-1], strict=True):
        coefficients[list(members)] = weight * inputs.GRID / len(members)
    intercepts = weights[-1] * constant - mean @ weights[:-1] + shift
    return Additive(coefficients, intercepts)
