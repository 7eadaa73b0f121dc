"""The order of the queries that train an additive model, and each one's share of the budget."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from scipy import special

from mimicdp.data.private.bounds import private_norm
from mimicdp.data.private.calibration import private_calibration
from mimicdp.data.private.preparation import Prepared, measured_columns
from mimicdp.privacy.ledger import Ledger
from mimicdp.privacy.sums import Vectors
from mimicdp.training.additive.curves import KNOTS, Shapes, private_cosines, u_shapes
from mimicdp.training.additive.descent import descend
from mimicdp.training.additive.gradients import Gradients
from mimicdp.training.additive.inputs import (
    GRID,
    LinearTerm,
    input_vectors,
    linear_terms,
    private_mean,
)
from mimicdp.training.additive.newton import Overfit, newton
from mimicdp.training.additive.predictor import Additive
from mimicdp.training.additive.whitening import private_moment, whiten, with_intercept

# Shares of the total rho. The gradients get all that the others leave.
SHARES = {
    "curves": 0.03,
    "means": 0.025,
    "row norm": 0.005,
    "second moment": 0.12,
    "calibration": 0.06,
}
# Whitening pays where patients * sqrt(2 rho) / inputs**1.5 is at least this.
ENOUGH = 1.2
FEWEST_COSINES, USUAL_COSINES, MOST_COSINES = 3, 8, 16
# The second moment takes the square of the inputs in noise and in time for each row.
USUAL_INPUTS, MOST_INPUTS = 250, 600
CONSTANT = 0.3  # the intercept's input, in row norms


def train(prepared: Prepared, ledger: Ledger, curves: bool = True) -> Additive:
    """Spend what is left in the ledger on a calibrated additive model.

    Without `curves`, it is a plain logistic regression.
    """
    rho = {look: share * ledger.rho for look, share in SHARES.items()}
    terms, curved = linear_terms(prepared.transform), _curved(prepared) if curves else []
    affordable = _affordable_inputs(prepared.counts.allowances, ledger.rho)
    if curved and (cosines := _cosines(len(terms), len(curved), affordable)) >= FEWEST_COSINES:
        shapes = private_cosines(prepared, curved, cosines, ledger, rho["curves"])
    else:
        shapes = u_shapes(curved)
    inputs, mean, norm = _centred(input_vectors(prepared, terms, shapes), prepared, ledger, rho)
    gradients = Gradients(inputs, prepared.cohort.labels, prepared.counts)
    overfit: Overfit | None
    if 1 < inputs.width <= affordable:
        weights, overfit = _by_newton(
            gradients, norm, _levels(prepared, terms, shapes), ledger, rho
        )
    else:
        weights, overfit = _by_descent(gradients, norm, ledger, rho)
    weights, level = _calibrated(gradients, weights, overfit, norm, ledger)
    intercepts = level - mean @ weights
    return _predictor(prepared, terms, shapes, GRID * weights, intercepts, mean / GRID)


def _curved(prepared: Prepared) -> list[int]:
    transform = prepared.transform
    return [at for at in measured_columns(transform.columns).values() if transform.factor[at]]


def _affordable_inputs(patients: float, rho: float) -> float:
    """The most inputs whose second moment can be measured well enough to be of use."""
    return min((patients * math.sqrt(2 * rho) / ENOUGH) ** (2 / 3), MOST_INPUTS)


def _cosines(terms: int, curves: int, affordable: float) -> int:
    """How many cosines each curve can have. The finest pay only where the noise is very low."""

    def room(inputs: float) -> int:
        return int(inputs - terms - 1) // curves

    usual = min(room(min(affordable, USUAL_INPUTS)), USUAL_COSINES)
    fine = min(room(min(affordable / 2, USUAL_INPUTS)), MOST_COSINES)
    return max(min(room(affordable), FEWEST_COSINES), usual, fine)


def _centred(
    inputs: Vectors, prepared: Prepared, ledger: Ledger, rho: Mapping[str, float]
) -> tuple[Vectors, np.ndarray, float]:
    """The inputs less their mean, what was taken from each, and their typical norm.

    The last input becomes the intercept's constant.
    """
    values, counts = inputs.values, prepared.counts
    mean = private_mean(inputs, counts, ledger, rho["means"])
    mean[-1] = 0
    values -= mean
    most = GRID * math.sqrt(3 * inputs.width)
    norm = private_norm(
        Vectors(values, inputs.patients), most, counts.rows, ledger, rho["row norm"]
    )
    values[:, -1] = _constant(norm)
    return Vectors(values, inputs.patients), mean[:-1].astype(float), norm


def _constant(norm: float) -> int:
    return math.ceil(CONSTANT * norm)


def _by_descent(
    gradients: Gradients, norm: float, ledger: Ledger, rho: Mapping[str, float]
) -> tuple[np.ndarray, None]:
    gradients = gradients.bounded(gradients.inputs, norm, ledger)
    return descend(gradients, norm, ledger, ledger.left - rho["calibration"]), None


def _by_newton(
    gradients: Gradients,
    norm: float,
    levels: Sequence[np.ndarray],
    ledger: Ledger,
    rho: Mapping[str, float],
) -> tuple[np.ndarray, Overfit]:
    inputs, counts = gradients.inputs, gradients.counts
    varying = Vectors(inputs.values[:, :-1], inputs.patients)
    moment, matrix = private_moment(varying, norm, counts, ledger, rho["second moment"])
    moment = np.pad(moment, (0, 1))
    moment[-1, -1] = _constant(norm) ** 2
    rows = whiten(inputs, with_intercept(matrix, moment), moment, counts, ledger)
    gradients = gradients.bounded(rows.vectors, rows.norm, ledger)
    return newton(gradients, rows, moment, levels, ledger, ledger.left - rho["calibration"])


def _calibrated(
    gradients: Gradients, weights: np.ndarray, overfit: Overfit | None, norm: float, ledger: Ledger
) -> tuple[np.ndarray, np.ndarray]:
    """The calibrated log odds for one step of each input, and those of the mean row."""
    counts, patients = gradients.counts, gradients.inputs.patients
    logits, weights = gradients.logits(weights), weights / gradients.deviations
    found = private_calibration(logits, gradients.labels, patients, counts, ledger, ledger.left)
    level = special.logit(counts.prevalence) + _constant(norm) * weights[-1]
    calibration = overfit.discounted(found, level) if overfit else found
    return calibration.slope * weights[:-1], calibration.apply(level)


def _levels(prepared: Prepared, terms: Sequence[LinearTerm], shapes: Shapes) -> list[np.ndarray]:
    """Each input's group for the prior: among all, by kind, by variable, and alone."""
    columns, count = prepared.transform.columns, shapes.heights.shape[2]
    inputs = [(term.kind, term.variable) for term in terms]
    inputs += [
        ("curve", columns[index].variable) for index in shapes.features for _ in range(count)
    ]
    kinds, variables = pd.Series([kind for kind, _ in inputs]), pd.Series(inputs)
    everyone, alone = np.zeros(len(inputs), int), np.arange(len(inputs))
    return [everyone, pd.factorize(kinds)[0], pd.factorize(variables)[0], alone]


def _predictor(
    prepared: Prepared,
    terms: Sequence[LinearTerm],
    shapes: Shapes,
    weights: np.ndarray,
    intercepts: np.ndarray,
    mean: np.ndarray,
) -> Additive:
    features, labels = len(prepared.transform.columns), len(intercepts)
    coefficients, mean_scores = np.zeros((features, labels)), np.zeros(features)
    for term, weight, average in zip(terms, weights, mean, strict=False):
        for index, factor in term.factors.items():
            coefficients[index] += factor * weight
            mean_scores[index] = average if term.kind == "indicator" else 0
    count, curved = shapes.heights.shape[2], np.array(shapes.features, int)
    heights = shapes.heights @ weights[len(terms) :].reshape(len(curved), count, labels)
    return Additive(
        coefficients,
        intercepts,
        curved,
        KNOTS,
        heights,
        shapes.densities,
        mean_scores,
        prepared.ranges,
    )
