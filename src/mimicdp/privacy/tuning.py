"""What a whole search costs in privacy."""

import bisect
import math
from collections.abc import Sequence
from functools import cache

import numpy as np

from mimicdp.privacy.accounting import ORDERS, Mechanism

TAIL = 10  # deviations beyond which a Gaussian adds nothing in 64 bits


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


def composed_epsilon(mechanisms: Sequence[Mechanism], delta: float) -> float:
    """Epsilon of all the mechanisms together, by Rényi DP at Opacus's orders."""
    if not mechanisms:
        return 0.0
    rate, noise, steps = np.array(mechanisms, float).T

    @cache
    def epsilon_at(index: int) -> float:
        order = ORDERS[index]
        return float(steps @ step_divergences(rate, noise, order)) + conversion_cost(order, delta)

    # Epsilon is unimodal in the order, and a bound at any order, so bisection is safe.
    indices = range(len(ORDERS) - 1)
    least = bisect.bisect_left(indices, True, key=lambda i: epsilon_at(i) <= epsilon_at(i + 1))
    return max(epsilon_at(least), 0.0)


def repeat_and_select_epsilon(candidate: Mechanism, mean_trials: int, delta: float) -> float:
    """Theorem 2 of Papernot and Steinke (2022).

    It holds only for a geometric number of candidates, drawn without regard to earlier scores,
    each of them this mechanism, of which the best alone is released.
    """
    import dp_accounting as dp

    rate, noise, steps = candidate
    step = dp.PoissonSampledDpEvent(rate, dp.GaussianDpEvent(noise))
    training = dp.SelfComposedDpEvent(step, steps)
    search = dp.dp_event.RepeatAndSelectDpEvent(training, mean_trials, shape=1)
    return float(dp.rdp.RdpAccountant(_usable(ORDERS)).compose(search).get_epsilon(delta))


def _usable(orders: Sequence[float]) -> list[float]:
    # dp-accounting's series do not converge below this order, and it warns of each.
    return [order for order in orders if order >= 2]
