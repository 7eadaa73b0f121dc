"""Epsilon of the Poisson-subsampled Gaussian mechanism, under add-or-remove adjacency."""

import importlib.util
import math
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from pathlib import Path
from types import ModuleType
from typing import Any

# The orders of Opacus's RDPAccountant, so that it reproduces every epsilon reported here.
ORDERS = (*(1 + tenth / 10 for tenth in range(1, 100)), *map(float, range(12, 64)))
MAX_GRID_POINTS = 20_000

Mechanism = tuple[float, float, int]  # sample rate, noise multiplier, steps


@cache
def _opacus_rdp() -> ModuleType:
    # Importing the opacus package loads torch, and would add seconds to every dry run and job
    # (`make bench`, start_up). This file needs only scipy.
    package: Any = importlib.util.find_spec("opacus")
    path = Path(package.origin).parent / "accountants" / "analysis" / "rdp.py"
    spec: Any = importlib.util.spec_from_file_location("opacus_rdp", path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@lru_cache(maxsize=65_536)
def _step_divergence(sample_rate: float, noise: float, order: float) -> float:
    rdp = _opacus_rdp().compute_rdp(q=sample_rate, noise_multiplier=noise, steps=1, orders=[order])
    return float(rdp[0])


def _least_over_orders(epsilon_at: Callable[[float], float]) -> float:
    """Epsilon is unimodal in the order, and a bound at any order, so bisection is safe."""
    low, high = 0, len(ORDERS) - 1
    while low < high:
        middle = (low + high) // 2
        if epsilon_at(ORDERS[middle]) <= epsilon_at(ORDERS[middle + 1]):
            high = middle
        else:
            low = middle + 1
    return epsilon_at(ORDERS[low])


def rdp_epsilon(mechanisms: Sequence[Mechanism], delta: float) -> float:
    """Epsilon of all the mechanisms composed."""

    def epsilon_at(order: float) -> float:
        rdp = sum(steps * _step_divergence(q, noise, order) for q, noise, steps in mechanisms)
        # Theorem 21 of Balle et al. (2020), as in Opacus's get_privacy_spent.
        return rdp - math.log(delta * order) / (order - 1) + math.log((order - 1) / order)

    return max(_least_over_orders(epsilon_at), 0.0)


@lru_cache(maxsize=4)
def _step_distribution(sample_rate: float, noise: float) -> Any:
    from dp_accounting.pld import privacy_loss_distribution

    # The grid resolves one step's spread of privacy loss, but has a bounded number of points.
    spread = sample_rate * math.sqrt(math.expm1(min(noise**-2, 4)))
    largest_loss = math.log1p(sample_rate * math.expm1(min(10 / noise + noise**-2, 500)))
    return privacy_loss_distribution.from_gaussian_mechanism(
        standard_deviation=noise,
        sampling_prob=sample_rate,
        value_discretization_interval=max(spread / 20, largest_loss / MAX_GRID_POINTS),
        pessimistic_estimate=True,
    )


def prv_epsilon(mechanism: Mechanism, delta: float) -> float:
    """Numerical composition of the privacy random variable, every rounding upwards."""
    sample_rate, noise, steps = mechanism
    composed = _step_distribution(sample_rate, noise).self_compose(steps)
    # Both are upper bounds, and the grid can be the looser one at extreme settings.
    return min(float(composed.get_epsilon_for_delta(delta)), rdp_epsilon([mechanism], delta))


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
