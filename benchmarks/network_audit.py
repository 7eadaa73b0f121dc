"""An attack on a released network's training, as it is and with half the noise.

python -m benchmarks.network_audit
"""

import numpy as np
import torch

from mimicdp.config.hyperparameters import Hyperparameters
from mimicdp.privacy.audit import gaussian_lower_bound, guess
from mimicdp.privacy.ledger import Ledger, rho_for
from mimicdp.privacy.plan import Plan
from mimicdp.privacy.sampled import order_for
from mimicdp.training.examples import Examples
from mimicdp.training.model import Shape
from mimicdp.training.network.secret_training import SecretTraining
from mimicdp.training.sampling import PatientRows

GUESSED_SHARE = 0.02  # fixed beforehand, so the bound needs no correction for a choice
ALPHA, DELTA, RUNS = 0.05, 1e-5, 5
ROWS_EACH, MAGNITUDE = 2, 20.0


def audit(ledger: Ledger, delta: float, side: int = 250, steps: int = 2, noise: float = 1) -> float:
    """A lower bound on epsilon at 95% confidence, when full batches have the ledger's whole budget.

    The network is one matrix of `side` inputs by `side` labels, with a canary patient for each
    weight, who joins by a coin flip. Each of their rows has only that input and that label, and a
    gradient well above the clipping bound. Only noise moves the weight of an absent one.
    `noise` is the share of the paid-for noise that is really added.
    """
    included = np.random.default_rng().random(side * side) < 0.5
    owners = np.flatnonzero(included).repeat(ROWS_EACH)
    unit = torch.eye(side)
    x, y = (MAGNITUDE * unit)[owners % side], unit.where(unit > 0, torch.nan)[owners // side]
    data = Examples(x, y, Shape(side, side), PatientRows(owners))
    settings = Hyperparameters(depth=1, optimizer="sgd", learning_rate=1, clipping_bound=1 / side)
    training = SecretTraining(settings, Plan(1.0, side, steps), data, ledger, ledger.left)
    training.deviation *= noise
    start = training.engine.weights.clone()
    moves = (training.run().engine.weights - start)[0, : side * side]
    guesses, correct = guess(moves.numpy(), included, GUESSED_SHARE)
    return gaussian_lower_bound(len(included), guesses, correct, delta, ALPHA)


def main() -> None:
    for epsilon in (1, 4):
        order = order_for(epsilon, DELTA)
        rho = rho_for(epsilon, DELTA, order)
        for noise in (1, 0.5):
            found = np.array(
                [audit(Ledger(rho, order=order), DELTA, noise=noise) for _ in range(RUNS)]
            )
            print(
                f"epsilon {epsilon}, {noise:.0%} of the noise: median {np.median(found):.2f}, "
                f"{(found > epsilon).sum()} of {RUNS} runs faulted"
            )


if __name__ == "__main__":
    main()
