"""The order of the looks at the data, and each one's share of the budget."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from mimicdp.data.pooling import pools
from mimicdp.privacy.ledger import Ledger
from mimicdp.privacy.sums import Vectors, histograms
from mimicdp.training.additive import inputs
from mimicdp.training.additive.descent import Counts, calibrate, descend, schedule_for
from mimicdp.training.additive.scales import MAGNITUDE_SHARE

# Shares of the total rho. The gradients get all that the others leave.
SHARES = {
    "patients": 0.005,
    "prevalences": 0.015,
    "means": 0.03,
    "row norm": 0.005,
    "calibration": 0.025,
}
SCALES_SHARE = (0.02, 0.4)  # within these limits, it is what keeps the noise of a count...
SCALES_NOISE = 1 / 70  # ...to this share of the patients


@dataclass(frozen=True)
class Rows:
    """What a release trains on. Each row follows from one patient's records alone."""

    features: np.ndarray  # NaN where missing
    names: Sequence[str]
    labels: np.ndarray  # 0 or 1, and NaN where unknown
    rows_of_patient: np.ndarray
    indicators: Collection[str] = ()  # the features that are 0 or 1 by construction


@dataclass(frozen=True)
class Additive:
    """A logit is the intercept plus each feature's score times its coefficient."""

    scores: inputs.Scores
    coefficients: np.ndarray  # features x labels
    intercepts: np.ndarray

    def risks(self, features: np.ndarray) -> np.ndarray:
        logits = np.tile(self.intercepts, (len(features), 1))
        for index in np.flatnonzero(self.coefficients.any(axis=1)).tolist():
            logits += self.scores.of(features, index)[:, None] * self.coefficients[index]
        return special.expit(logits)


def train(rows: Rows, ledger: Ledger) -> tuple[Additive, Counts]:
    """Spend what is left in the ledger."""
    rho = {look: share * ledger.rho for look, share in SHARES.items()}
    counts = _private_counts(rows, ledger, rho)
    scores = _private_scores(rows, counts, ledger)
    groups = list(pools(rows.names).values())
    x = inputs.pooled(rows.features, scores, groups)

    def vectors() -> Vectors:
        return Vectors(x, rows.rows_of_patient)

    mean = inputs.private_mean(vectors(), counts.patients, ledger, rho["means"])[:-1]
    x[:, :-1] -= mean
    norm = inputs.private_norm(vectors(), counts.patients, ledger, rho["row norm"])
    x[:, -1] = constant = math.ceil(inputs.CONSTANT * norm)

    start = np.zeros((x.shape[1], rows.labels.shape[1]))
    start[-1] = special.logit(counts.prevalence) / constant
    for_descent = ledger.left - rho["calibration"]
    plan = schedule_for(counts, norm, for_descent)
    weights = descend(vectors(), rows.labels, start, plan, ledger, for_descent)
    shift = calibrate(vectors(), rows.labels, weights, counts, ledger, rho["calibration"])

    coefficients = np.zeros((len(rows.names), len(shift)))
    for members, weight in zip(groups, weights[:-1], strict=True):
        coefficients[list(members)] = weight * inputs.GRID / len(members)
    intercepts = weights[-1] * constant - mean @ weights[:-1] + shift
    return Additive(scores, coefficients, intercepts), counts


def _private_counts(rows: Rows, ledger: Ledger, rho: dict[str, float]) -> Counts:
    everyone = histograms([np.zeros(len(rows.labels), int)], 1, rows.rows_of_patient)
    patients = ledger.measure("number of patients", everyone, rho["patients"])
    classes = histograms(np.nan_to_num(rows.labels.T, nan=-1).astype(int), 2, rows.rows_of_patient)
    answer = ledger.measure("prevalences", classes, rho["prevalences"])
    negatives, positives = answer.values.clip(max(answer.noise, 1)).T
    return Counts(max(patients.values.item(), patients.noise, 1), positives, negatives)


def _private_scores(rows: Rows, counts: Counts, ledger: Ledger) -> inputs.Scores:
    sources = inputs.references(rows.names, rows.indicators)
    noise = SCALES_NOISE * counts.patients
    needed = len(inputs.measured_columns(sources)) / (2 * MAGNITUDE_SHARE * noise**2)
    rho = ledger.rho * float(np.clip(needed / ledger.rho, *SCALES_SHARE))
    return inputs.private_scores(
        rows.features, rows.names, sources, rows.rows_of_patient, ledger, rho
    )
