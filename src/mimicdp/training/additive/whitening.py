"""A private estimate of the inputs' second moment, and maps that even out their directions.

Noise is the same in every direction. Without whitening, it swamps those in which the inputs vary
little, such as a rare category or the difference between two similar columns.
"""

import math
from dataclasses import dataclass

import numpy as np

from mimicdp.data.private.bounds import private_norm
from mimicdp.data.private.counts import Counts
from mimicdp.privacy.ledger import Ledger
from mimicdp.privacy.sums import Vectors

NORM = 1024  # of a typical whitened row, in steps of its grid
NORM_SHARE = 0.003  # of the total rho
CLIPPING = 1.15  # in typical norms
# For each round, the share of the mean eigenvalue below which a direction is not stretched more.
FLOORS = (0.3, 0.5)
INTERCEPT = 0.25  # the size of the intercept's input, in typical norms


@dataclass(frozen=True)
class Whitened:
    """The inputs times `matrix`. Their typical `norm` is a noisy answer."""

    vectors: Vectors
    matrix: np.ndarray
    norm: float


def private_moment(
    inputs: Vectors, norm: float, counts: Counts, ledger: Ledger, rho: float
) -> tuple[np.ndarray, np.ndarray]:
    """The mean of x x' over the inputs x, and a matrix that whitens them.

    Each round measures the rows as the round before whitened them, and so sees finer directions.
    """
    rows = Whitened(inputs, np.eye(inputs.width), norm)
    for number, floor in enumerate(FLOORS, 1):
        values, axes, noise = _private_spectrum(rows, counts, ledger, rho / len(FLOORS), number)
        back = np.linalg.solve(rows.matrix.T, axes)
        moment = (back * (values + noise / 2)) @ back.T
        matrix = rows.matrix @ axes / np.sqrt(values + max(noise, floor * values.mean()))
        if number < len(FLOORS):
            rows = whiten(inputs, matrix, moment, counts, ledger)
    return moment, matrix


def whiten(
    inputs: Vectors, matrix: np.ndarray, moment: np.ndarray, counts: Counts, ledger: Ledger
) -> Whitened:
    """Apply `matrix`, scaled so that the rows fill their grid, and measure their norm."""
    matrix = matrix * NORM / math.sqrt(np.sum(matrix * (moment @ matrix)))
    vectors = inputs.mapped(matrix)
    norm = private_norm(vectors, 2.5 * NORM, counts.rows, ledger, NORM_SHARE * ledger.rho)
    return Whitened(vectors, matrix, norm)


def with_intercept(matrix: np.ndarray, moment: np.ndarray) -> np.ndarray:
    """`matrix` with a row and a column for the intercept's input, which is last in `moment`."""
    matrix = np.pad(matrix, (0, 1))
    matrix[-1, -1] = INTERCEPT * math.sqrt(np.sum(matrix * (moment @ matrix)) / moment[-1, -1])
    return matrix


def _private_spectrum(
    rows: Whitened, counts: Counts, ledger: Ledger, rho: float, number: int
) -> tuple[np.ndarray, np.ndarray, float]:
    """Eigenvalues, eigenvectors, and half the largest eigenvalue that noise alone would give."""
    bound = (CLIPPING * rows.norm) ** 2
    total = rows.vectors.clipped_sum(rows.vectors.values, bound)
    answer = ledger.measure(f"second moment: round {number}", total, rho)
    unit = bound / counts.allowances
    values, axes = np.linalg.eigh((answer.values + answer.values.T) * unit / 2)
    return values.clip(0), axes, answer.noise * unit * math.sqrt(len(values) / 2)
