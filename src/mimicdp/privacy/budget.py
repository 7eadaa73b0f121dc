"""The total that a release may spend."""

from dataclasses import dataclass
from numbers import Real
from typing import Any

from mimicdp.core.errors import InputError
from mimicdp.privacy.ledger import Ledger, rho_for

THRESHOLD_SHARE = 0.1  # of delta, where categories are selected privately


@dataclass(frozen=True)
class Budget:
    epsilon: float
    delta: float

    def __post_init__(self) -> None:
        _check_number("epsilon", self.epsilon, 0.001, 1e6)
        _check_number("delta", self.delta, 1e-12, 0.5)

    def ledger(self, *, thresholds: bool = False, sampled: bool = False) -> Ledger:
        """`thresholds` take a share of delta. DP-SGD is `sampled`, and needs a Rényi order."""
        epsilon, set_aside = float(self.epsilon), float(THRESHOLD_SHARE * self.delta * thresholds)
        delta, order = float(self.delta) - set_aside, None
        if sampled:
            from mimicdp.privacy.sampled import order_for

            order = order_for(epsilon, delta)
        return Ledger(rho_for(epsilon, delta, order), set_aside, order)


def _check_number(name: str, value: Any, low: float, high: float) -> None:
    if isinstance(value, bool) or not isinstance(value, Real) or not low <= float(value) <= high:
        raise InputError(f"{name} must be a number from {low:g} to {high:g}, got {value!r}.")
