"""An attack on the release's own descent, clipping and sampler, from the weights alone."""

import numpy as np
from scipy import sparse

from mimicdp.privacy.audit import gaussian_lower_bound, guess
from mimicdp.privacy.ledger import Ledger
from mimicdp.privacy.sums import Vectors
from mimicdp.training.additive.descent import DescentPlan, descend
from mimicdp.training.additive.inputs import GRID

CANARIES = 100_000
GUESSED_SHARE = 0.02  # fixed beforehand, so the bound needs no correction for a choice
ALPHA = 0.05


def audit(ledger: Ledger, delta: float, canaries: int = CANARIES, steps: int = 2) -> float:
    """A lower bound on epsilon at 95% confidence, when descent has the ledger's whole budget.

    Each canary joins by a coin flip. It is a positive case with one input of its own, whose
    gradient is ten times the clipping bound. Only noise moves the weight of an absent one.
    """
    included = np.random.default_rng().random(canaries) < 0.5
    inputs = sparse.eye_array(canaries, format="csr")[included] * GRID
    rows = Vectors(inputs, np.ones(included.sum(), int))
    plan = DescentPlan(steps, 1.0, clipping_bound=0.05, patients=canaries / 2, row_norm=GRID)
    labels, start = np.ones((included.sum(), 1)), np.zeros((canaries, 1))
    weights = descend(rows, labels, start, plan, ledger, ledger.left)
    guesses, correct = guess(weights[:, 0], included, GUESSED_SHARE)
    return gaussian_lower_bound(canaries, guesses, correct, delta, ALPHA)
