"""The release's recipe with seeded noise, to compare it with research models.

Whoever knows the seed can remove the noise, so nothing made here may be shared.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy import special

from mimicdp.data.cohort import Cohort
from mimicdp.data.private.preparation import prepare
from mimicdp.privacy.ledger import Ledger, rho_for
from mimicdp.privacy.sums import ALLOWANCE, Sum
from mimicdp.training.additive.recipe import train


class SeededLedger(Ledger):
    """It charges as a release's ledger does, and draws noise of the same size from a seed."""

    def __init__(self, rho: float, delta: float = 0.0, *, seed: int) -> None:
        super().__init__(rho, delta)
        self._generator = np.random.default_rng(seed)

    def _draw(self, mechanism: Any, total: Sum) -> np.ndarray:
        return self._generator.normal(total.values, self.entries[-1].noise * ALLOWANCE)

    def _draw_above(
        self, mechanism: Any, counts: dict[str, int], threshold: int
    ) -> Mapping[str, float]:
        noisy = self._generator.normal(list(counts.values()), self.entries[-1].noise)
        return {name: each for name, each in zip(counts, noisy, strict=True) if each >= threshold}


def research_risks(
    cohort: Cohort,
    scored: Sequence[np.ndarray],
    epsilon: float,
    delta: float,
    seed: int,
    curves: bool = True,
) -> list[np.ndarray]:
    """Train on a cohort whose features are chosen, and give the risks of each array of features."""
    ledger = SeededLedger(rho_for(epsilon, delta), seed=seed)
    prepared = prepare(cohort, {}, ledger)
    predictor = train(prepared, ledger, curves)
    return [special.expit(predictor.logits_of(prepared.transform, each)) for each in scored]
