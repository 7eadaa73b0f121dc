"""Epsilon of the Poisson-subsampled Gaussian mechanism, under add-or-remove adjacency."""

import bisect
import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

# The orders of Opacus's RDPAccountant, so that it reproduces every epsilon reported here.
ORDERS = (*(1 + tenth / 10 for tenth in range(1, 100)), *map(float, range(12, 64)))
TAIL = 10  # deviations beyond which a Gaussian adds nothing in 64 bits

Mechanism = tuple[float, float, int]  # sample rate, noise multiplier, steps


def step_divergences(rate: np.ndarray, noise: np.ndarray, order: float) -> np.ndarray:
    """One step's Rényi divergence (Mironov et al., 2019), for many mechanisms at once.

    Their integral is taken by the trapezoid rule, whose error falls exponentially for so smooth an
    integrand. Opacus sums a series, one mechanism at a time, which takes a thousand times as long.
    """
    spacing = min(0.7, noise.min() / 2)
    x = np.arange(-TAIL, order / noise.min() + TAIL, spacing)
    rate, noise = rate[:, None], noise[:, None]
    with np.errstate(divide="ignore"):  # a full batch has no unsampled part
        ratio = np.logaddexp(np.log1p(-rate), np.log(rate) + x / noise - 0.5 / noise**2)
    terms = order * ratio - x**2 / 2
    peak = terms.max(axis=1)
    integral = np.exp(terms - peak[:, None]).sum(axis=1) * spacing / math.sqrt(2 * math.pi)
    return (peak + np.log(integral)) / (order - 1)


def conversion_cost(order: float, delta: float) -> float:
    """What epsilon adds to the divergence: Theorem 21 of Balle et al. (2020)."""
    return math.log((order - 1) / order) - math.log(delta * order) / (order - 1)


@lru_cache(maxsize=1024)
def _remembered(rates: tuple[float, ...], noises: tuple[float, ...], order: float) -> np.ndarray:
    return step_divergences(np.array(rates), np.array(noises), order)


def rdp_epsilon(mechanisms: Sequence[Mechanism], delta: float) -> float:
    """Epsilon of all the mechanisms composed, by Rényi DP."""
    if not mechanisms:
        return 0.0
    rates, noises, steps = zip(*mechanisms, strict=True)

    def epsilon_at(index: int) -> float:
        order = ORDERS[index]
        return float(_remembered(rates, noises, order) @ steps) + conversion_cost(order, delta)

    # Epsilon is unimodal in the order, and a bound at any order, so bisection is safe.
    indices = range(len(ORDERS) - 1)
    least = bisect.bisect_left(indices, True, key=lambda i: epsilon_at(i) <= epsilon_at(i + 1))
    return max(epsilon_at(least), 0.0)


@lru_cache(maxsize=64)
def prv_epsilon(mechanism: Mechanism, delta: float) -> float:
    """Numerical composition of the privacy random variable, every rounding upwards."""
    from mimicdp.privacy.prv import composed_epsilon  # planning a run needs no SciPy

    # Both are upper bounds, and the grid can be the looser one at extreme settings.
    return min(composed_epsilon(*mechanism, delta), rdp_epsilon([mechanism], delta))


def gaussian_epsilon(mechanism: Mechanism, delta: float) -> float:
    """Steps on the full batch compose to exactly one Gaussian mechanism (Dong et al., 2022)."""
    from dp_accounting import get_epsilon_gaussian

    _, noise, steps = mechanism
    return float(get_epsilon_gaussian(noise / math.sqrt(steps), delta))


def epsilon_spent(mechanism: Mechanism, delta: float, accountant: str) -> float:
    if mechanism[2] == 0:
        return 0.0
    if accountant == "gaussian":
        return gaussian_epsilon(mechanism, delta)
    return prv_epsilon(mechanism, delta) if accountant == "prv" else rdp_epsilon([mechanism], delta)
