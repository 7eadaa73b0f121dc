"""DP-SGD as one entry of a release's ledger.

Sampling lowers a Gaussian mechanism's Rényi divergence, but only up to some order. So the ledger of
a network has a highest order, fixed before any query. An entry costs rho if its divergence is at
most rho times the order, at every whole order up to that one. This is truncated concentrated DP
(Bun et al., 2018). Such costs add up, among themselves and with those of the other entries.
"""

from dataclasses import dataclass

import numpy as np
from dp_accounting import GaussianDpEvent, PoissonSampledDpEvent, rdp

from mimicdp.core.errors import InputError
from mimicdp.privacy.accounting import conversion_cost, step_divergences
from mimicdp.privacy.ledger import Entry, Ledger
from mimicdp.privacy.plan import least_noise

MECHANISM = "Poisson-sampled Gaussian (DP-SGD)"
HIGHEST_ORDER, LEAST_EPSILON = 256, 0.1
# With less noise, one patient could shift a value to where the generator's tail has gaps.
LEAST_NOISE, MOST_NOISE = 0.5, 1e7


@dataclass(frozen=True)
class SampledEntry(Entry):
    """It holds all that another accountant needs to work out its cost again."""

    sample_rate: float = 1.0


def order_for(epsilon: float, delta: float) -> int:
    """The whole Rényi order at which this budget allows the largest rho."""
    if epsilon < LEAST_EPSILON:
        raise InputError(
            f"A network needs an epsilon of at least {LEAST_EPSILON}, got {epsilon:g}. Raise it, "
            "or release the additive model."
        )
    orders = range(2, HIGHEST_ORDER + 1)
    return max(orders, key=lambda order: (epsilon - conversion_cost(order, delta)) / order)


def pay_for_training(ledger: Ledger, rho: float, rate: float, steps: int, bound: float) -> float:
    """Record a training that costs at most `rho`, and return the noise multiplier that it needs.

    Our accountant finds the noise. The cost that is recorded is dp-accounting's.
    """
    if (order := ledger.order) is None:
        raise ValueError("DP-SGD needs a ledger with a highest order")

    def fits(noise: float) -> bool:
        (divergence,) = step_divergences(np.array([rate]), np.array([noise]), order)
        return bool(steps * divergence / order <= rho * (1 - 1e-4))

    noise = least_noise(fits, LEAST_NOISE, MOST_NOISE)
    step = PoissonSampledDpEvent(rate, GaussianDpEvent(noise))
    accountant = rdp.RdpAccountant(range(2, order + 1)).compose(step, steps)
    if not (cost := float((accountant.rdp / accountant.orders).max())) <= rho:
        raise RuntimeError(f"dp-accounting finds that training costs {cost}, above its {rho}.")
    ledger.pay(
        SampledEntry(
            "gradients", MECHANISM, bound, noise * bound, cost, queries=steps, sample_rate=rate
        )
    )
    return noise
