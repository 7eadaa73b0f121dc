"""An attack on a release's own clipping and sampler, as they are and with half the noise.

python -m benchmarks.release_audit
"""

import argparse

import numpy as np
import pandas as pd
from scipy import sparse

from mimicdp.data.private.counts import Counts
from mimicdp.privacy.audit import gaussian_lower_bound, guess
from mimicdp.privacy.ledger import Ledger, rho_for
from mimicdp.privacy.sums import Patients, Vectors
from mimicdp.training.additive.gradients import Gradients

DELTA = 1e-5
CANARIES = 100_000
GUESSED_SHARE = 0.02  # fixed beforehand, so the bound needs no correction for a choice
ALPHA = 0.05


def audit(ledger: Ledger, delta: float, canaries: int = CANARIES, steps: int = 2) -> float:
    """A lower bound on epsilon at 95% confidence, when gradients have the ledger's whole budget.

    Each canary is a patient who joins by a coin flip. They have three positive rows with an input
    of their own, and each row's gradient is ten times the clipping bound. Only noise moves the
    gradient of an absent one.
    """
    included = np.random.default_rng().random(canaries) < 0.5
    owners = np.flatnonzero(included).repeat(3)
    rows = sparse.eye_array(canaries, format="csr", dtype=np.int16)[owners] * 1000
    inputs, half = Vectors(rows, Patients(owners, cap=2)), np.array([canaries / 2])
    counts = Counts(canaries / 2, cap=2, rows=canaries, positives=half, negatives=half)
    gradients = Gradients(inputs, np.ones((len(owners), 1)), counts, load=0.5)
    start, rho = np.zeros((canaries, 1)), ledger.left / steps
    answers = [
        gradients.measure("gradients", start, inputs, 100, ledger, rho) for _ in range(steps)
    ]
    evidence = -sum(answer.values[:, 0] for answer in answers)
    return gaussian_lower_bound(canaries, *guess(evidence, included, GUESSED_SHARE), delta, ALPHA)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=5)
    runs, rows = parser.parse_args().runs, []
    for epsilon in (1, 4):
        for noise in (1, 0.5):
            rho = rho_for(epsilon, DELTA) / noise**2
            bounds = np.array([audit(Ledger(rho), DELTA) for _ in range(runs)])
            rows.append(
                {
                    "Claimed epsilon": epsilon,
                    "Share of the noise": noise,
                    "Median bound": round(np.median(bounds), 2),
                    "Runs faulted": f"{(bounds > epsilon).sum()} of {runs}",
                }
            )
    print(pd.DataFrame(rows).to_markdown(index=False))


if __name__ == "__main__":
    main()
