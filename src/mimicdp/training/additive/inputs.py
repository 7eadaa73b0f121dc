"""From raw features to the model's inputs: limited standard scores, pooled and centred."""

import math
from collections.abc import Collection, Sequence

import numpy as np

from mimicdp.data.private.preparation import COUNT_LIMIT
from mimicdp.data.transform import Transform
from mimicdp.privacy.ledger import Ledger
from mimicdp.privacy.sums import Vectors

GRID = 256  # steps to one standard score
CONSTANT = 0.3  # the intercept's input, in row norms


def pooled(
    features: np.ndarray, transform: Transform, groups: Collection[Sequence[int]]
) -> np.ndarray:
    """Each pool's mean score on the grid, and a last column of zeros for the intercept's input."""
    inputs = np.zeros((len(features), len(groups) + 1), order="F")
    for column, members in enumerate(groups):
        total = sum(np.nan_to_num(transform.scores(features, index)) for index in members)
        inputs[:, column] = np.rint(total * (GRID / len(members)))
    return inputs


def private_mean(rows: Vectors, patients: float, ledger: Ledger, rho: float) -> np.ndarray:
    """On the grid, and drawn towards 0 as far as noise makes it doubtful."""
    bound = 1.5 * GRID * math.sqrt(rows.values.shape[1])
    answer = ledger.measure("means", rows.clipped_sum(np.ones((len(rows.values), 1)), bound), rho)
    mean, noise = answer.values[:, 0] * bound / patients, answer.noise * bound / patients
    trust = 1 / (1 + (2 * noise / GRID) ** 2)
    return np.rint((trust * mean).clip(-COUNT_LIMIT * GRID, COUNT_LIMIT * GRID))


def private_norm(rows: Vectors, patients: float, ledger: Ledger, rho: float) -> float:
    """The root mean square of the rows' norms. It errs upwards, which keeps descent stable."""
    bound = 3 * GRID**2 * rows.values.shape[1]
    squares = Vectors(np.ones((len(rows.values), 1)), rows.rows_of_patient)
    answer = ledger.measure(
        "row norm", squares.clipped_sum(rows.squared_norms[:, None], bound), rho
    )
    share = (max(answer.values.item(), 0) + answer.noise) / patients
    return math.sqrt(np.clip(share, 1e-4, 1) * bound)
