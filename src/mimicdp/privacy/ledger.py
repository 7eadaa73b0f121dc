"""The one way from the rows to a model: each query gets its noise here, and is paid for here.

Costs are in zero-concentrated DP (Bun and Steinke, 2016), where they add up. A query may depend on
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


def epsilon_of(rho: float, delta: float, order: int | None = None) -> float:
    """The epsilon of a cost that holds at every Rényi order, or at whole ones up to `order`."""
    accountant = rdp.RdpAccountant(None if order is None else range(2, order + 1))
    return float(accountant.compose(ZCDpEvent(rho)).get_epsilon(delta))


def rho_for(epsilon: float, delta: float, order: int | None = None) -> float:
    """The largest rho that is (epsilon, delta)-DP."""

    def excess(log_rho: float) -> float:
        return epsilon_of(math.exp(log_rho), delta, order) - epsilon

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
    def __init__(self, rho: float, delta: float = 0.0, order: int | None = None) -> None:
        """`delta` is what thresholds may spend.

        With an `order`, each cost needs to hold only at the whole Rényi orders up to it.
        """
        mod.enable_features("contrib")  # OpenDP's Gaussian mechanisms are behind this flag
        self.rho, self.delta, self.order = rho, delta, order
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
        self.pay(Entry(look, GAUSSIAN, total.sensitivity / ALLOWANCE, scale / ALLOWANCE, cost))
        return Answer(self._draw(mechanism, total) / ALLOWANCE, scale / ALLOWANCE)

    def select(
        self, look: str, counts: Mapping[str, int], rho: float, delta: float, votes: int = 1
    ) -> list[str]:
        """The names that many patients vote for, the commonest first by noisy count.

        A patient may add 1 to the counts of at most `votes` names. `delta` bounds the chance that
        a name passes for which only that patient voted.
        """
        sensitivity = math.nextafter(math.sqrt(votes), math.inf)
        scale = _MARGIN * sensitivity / math.sqrt(2 * rho)
        threshold = math.ceil(2 - scale * special.ndtri(delta / (2 * votes)))
        mechanism = measurements.make_gaussian_threshold(
            domains.map_domain(domains.atom_domain(T=str), domains.atom_domain(T="i64")),
            metrics.l02inf_distance(metrics.absolute_distance("f64")),
            scale,
            threshold,
        )
        costs = mechanism.map((votes, sensitivity, 1.0))
        self.pay(Entry(look, THRESHOLD, math.sqrt(votes), scale, *costs))
        # OpenDP would cut a name at a NUL byte, and so merge it with another. It gets numbers.
        names = sorted(counts)
        numbered = {str(number): int(counts[name]) for number, name in enumerate(names)}
        passed = self._draw_above(mechanism, numbered, threshold)
        ranked = sorted((-count, names[int(number)]) for number, count in passed.items())
        return [name for _, name in ranked]

    def pay(self, entry: Entry) -> None:
        """Record a cost, or refuse it. Equal queries in a row share one entry."""
        delta = math.fsum(each.delta for each in [*self.entries, entry])
        if entry.rho > self.left or delta > self.delta:
            raise RuntimeError(f"The query of {entry.look} would pass the privacy budget.")
        last = self.entries[-1] if self.entries else None
        if last and (last.look, last.noise) == (entry.look, entry.noise):
            entry = replace(
                self.entries.pop(),
                rho=last.rho + entry.rho,
                delta=last.delta + entry.delta,
                queries=last.queries + entry.queries,
            )
        self.entries.append(entry)

    def _draw(self, mechanism: Any, total: Sum) -> np.ndarray:
        """OpenDP samples exactly, in integers, from the system's randomness."""
        return np.reshape(mechanism(total.values.astype(np.int64).ravel()), total.values.shape)

    def _draw_above(
        self, mechanism: Any, counts: dict[str, int], threshold: int
    ) -> Mapping[str, float]:
        return mechanism(counts)
