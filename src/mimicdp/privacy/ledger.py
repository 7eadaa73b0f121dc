"""The one way from the rows to a model: each look gets its noise here, and is paid for here.

Costs are in zero-concentrated DP (Bun and Steinke, 2016), where they add up. A look may depend on
earlier answers, and so may its cost: the ledger refuses to pass a total that was fixed beforehand,
and that total is the guarantee (Feldman and Zrnic, 2021).
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from dp_accounting import ZCDpEvent, rdp
from opendp import domains, measurements, metrics, mod
from scipy import optimize, special

from mimicdp.privacy.sums import ALLOWANCE, Sum

GAUSSIAN = "discrete Gaussian"
THRESHOLD = "discrete Gaussian, with a threshold"
_MARGIN = 1 + 1e-9  # more noise than asked for, so that rounding cannot overdraw the budget


def epsilon_of(rho: float, delta: float) -> float:
    return float(rdp.RdpAccountant().compose(ZCDpEvent(rho)).get_epsilon(delta))


def rho_for(epsilon: float, delta: float) -> float:
    """The largest rho that is (epsilon, delta)-DP."""

    def excess(log_rho: float) -> float:
        return epsilon_of(math.exp(log_rho), delta) - epsilon

    return math.exp(optimize.brentq(excess, -100, math.log(epsilon) + 10, xtol=1e-12)) / _MARGIN


@dataclass(frozen=True)
class Entry:
    """`sensitivity` and the `noise` deviation are those of one query; the costs are totals."""

    look: str
    mechanism: str
    sensitivity: float
    noise: float
    rho: float
    delta: float = 0.0
    queries: int = 1


@dataclass(frozen=True)
class Answer:
    values: np.ndarray
    noise: float  # the standard deviation


class Ledger:
    def __init__(self, rho: float, delta: float = 0.0) -> None:
        """`delta` is what thresholds may spend."""
        mod.enable_features("contrib")  # OpenDP's Gaussian mechanisms are behind this flag
        self.rho, self.delta = rho, delta
        self.entries: list[Entry] = []

    @property
    def left(self) -> float:
        return self.rho - math.fsum(entry.rho for entry in self.entries)

    def measure(self, look: str, total: Sum, rho: float) -> Answer:
        scale = _MARGIN * total.sensitivity / math.sqrt(2 * rho)
        mechanism = measurements.make_gaussian(
            domains.vector_domain(domains.atom_domain(T="i64")), metrics.l2_distance("f64"), scale
        )
        cost = mechanism.map(float(total.sensitivity))
        self._pay(Entry(look, GAUSSIAN, total.sensitivity / ALLOWANCE, scale / ALLOWANCE, cost))
        return Answer(self._draw(mechanism, total) / ALLOWANCE, scale / ALLOWANCE)

    def select(self, look: str, counts: Mapping[str, int], rho: float, delta: float) -> list[str]:
        """The names that many patients have, by noisy count. A patient may count once in all."""
        scale = _MARGIN / math.sqrt(2 * rho)
        mechanism = measurements.make_gaussian_threshold(
            domains.map_domain(domains.atom_domain(T=str), domains.atom_domain(T="i64")),
            metrics.l02inf_distance(metrics.absolute_distance("i64")),
            scale,
            threshold=math.ceil(2 - scale * special.ndtri(delta / 2)),
        )
        self._pay(Entry(look, THRESHOLD, 1.0, scale, *mechanism.map((1, 1, 1))))
        passed = mechanism(dict(counts))
        return sorted(passed, key=lambda name: (-passed[name], name))

    def _draw(self, mechanism: Any, total: Sum) -> np.ndarray:
        """OpenDP samples exactly, in integers, from the system's randomness."""
        return np.reshape(mechanism(total.values.astype(np.int64).ravel()), total.values.shape)

    def _pay(self, entry: Entry) -> None:
        delta = math.fsum(each.delta for each in [*self.entries, entry])
        if entry.rho > self.left or delta > self.delta:
            raise RuntimeError(f"The look at {entry.look} would pass the privacy budget.")
        if self.entries and (last := self.entries[-1]).look == entry.look:
            costs: dict[str, Any] = {"rho": last.rho + entry.rho, "delta": last.delta + entry.delta}
            entry = replace(self.entries.pop(), queries=last.queries + 1, **costs)
        self.entries.append(entry)
