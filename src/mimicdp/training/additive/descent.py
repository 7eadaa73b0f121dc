"""Full-batch private descent with Nesterov's momentum, for when patients are too few for more."""

import math

import numpy as np

from mimicdp.privacy.ledger import Ledger
from mimicdp.training.additive.gradients import Gradients

# For rows with a mean squared norm of 1, this is stable however correlated the columns are.
MAX_LEARNING_RATE = 4.0
MIN_STEPS, MAX_STEPS = 10, 100
LOGIT_NOISE = 0.6  # training lasts until noise alone would move a typical logit by this much


def descend(gradients: Gradients, norm: float, ledger: Ledger, rho: float) -> np.ndarray:
    """Weights, as inputs x labels. `norm` is the root mean square of the inputs' norms."""
    steps, rate = _schedule(gradients, rho)
    weights = ahead = np.zeros((gradients.inputs.width, gradients.labels.shape[1]))
    for step in range(steps):
        answer = gradients.measure("gradients", ahead, gradients.inputs, norm, ledger, rho / steps)
        previous, weights = weights, ahead - rate / norm**2 * answer.values
        ahead = weights + step / (step + 3) * (weights - previous)
    return weights


def _schedule(gradients: Gradients, rho: float) -> tuple[int, np.ndarray]:
    """The number of steps, and each label's learning rate. The less noise, the more steps."""
    variances = gradients.deviations**2
    noise = gradients.noise(1.0, rho) * math.sqrt(variances.mean())
    # With Nesterov's momentum, T steps go as far as T * T / 8 plain ones.
    distance = 8 * LOGIT_NOISE / noise
    steps = min(max(math.ceil(math.sqrt(distance / MAX_LEARNING_RATE)), MIN_STEPS), MAX_STEPS)
    rate = min(distance / steps**2, MAX_LEARNING_RATE)
    return steps, rate * np.sqrt(variances * variances.mean())
