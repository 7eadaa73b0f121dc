"""Bounds for clipping, chosen from noisy answers."""

import math

import numpy as np

from mimicdp.privacy.ledger import Ledger
from mimicdp.privacy.sums import Vectors, histogram

CAPS = np.unique(np.rint(2 ** np.arange(0, 12.5, 0.5)))  # from 1 to 4,096 rows
# In deviations of the noise: what is taken from each count, and what the rest must come to.
DISCOUNT, CERTAINTY = 1.5, 3.0


def private_cap(
    look: str,
    sizes: np.ndarray,
    candidates: np.ndarray,
    tolerated: float,
    ledger: Ledger,
    rho: float,
) -> float:
    """The least of the rising `candidates` that about `tolerated` patients exceed.

    `sizes` has one number for each patient. A cap that is far too large would drown every later
    answer, so patients above a candidate count only as far as the noise leaves no doubt of them.
    """
    bins = candidates[:-1].searchsorted(sizes) - 1  # those up to the first are not counted
    answer = ledger.measure(look, histogram(bins, len(candidates) - 1), rho)
    excess = (answer.values - DISCOUNT * answer.noise).clip(0)
    above = np.cumsum(excess[::-1])[::-1]
    return float(candidates[np.count_nonzero(above > max(tolerated, CERTAINTY * answer.noise))])


def private_load(
    look: str,
    vectors: Vectors,
    factors: np.ndarray,
    bound: float,
    tolerated: float,
    ledger: Ledger,
    rho: float,
    least_rows: float = 1.0,
) -> float:
    """The `load` of a clipped sum at which about `tolerated` patients are clipped.

    It is never below that of `least_rows` rows.
    """
    cap = vectors.patients.cap
    if cap == 1:
        return 1.0
    candidates = np.geomspace(least_rows / cap, 1, 1 + math.ceil(2 * math.log2(cap / least_rows)))
    return private_cap(look, vectors.loads(factors, bound), candidates, tolerated, ledger, rho)


def private_norm(vectors: Vectors, most: float, rows: float, ledger: Ledger, rho: float) -> float:
    """The root mean square of the vectors' norms, each taken as `most` at most.

    It errs upwards, which keeps the steps of training stable.
    """
    squares = np.minimum(vectors.squared_norms, math.floor(most**2))[:, None]
    total = Vectors.ones(vectors.patients).clipped_sum(squares, most**2)
    answer = ledger.measure("row norm", total, rho)
    share = (max(answer.values.item(), 0) + answer.noise) * vectors.patients.cap / rows
    return most * math.sqrt(np.clip(share, 1e-4, 1))
