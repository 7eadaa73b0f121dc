"""Lower bounds on epsilon from guessing which canaries were in one training.

`lower_bound` (Steinke, Nasr and Jagielski, 2023) holds for any mechanism. `gaussian_lower_bound`
(Mahloujifar, Melis and Chaudhuri, 2024) is stronger, and is for full batches with Gaussian noise.
"""

import numpy as np
from scipy import optimize, special, stats

GUESSED_SHARES = (0.05, 0.1, 0.2, 0.5, 1.0)


def p_value(canaries: int, guesses: int, correct: int, epsilon: float, delta: float) -> float:
    """An upper bound on the chance of so many right guesses under (epsilon, delta)-DP."""
    binomial = stats.binom(guesses, special.expit(epsilon))
    shortfalls = np.arange(1, correct + 1)
    slope = np.max(np.cumsum(binomial.pmf(correct - shortfalls)) / shortfalls, initial=0)
    return float(min(binomial.sf(correct - 1) + 2 * canaries * delta * slope, 1))


def lower_bound(canaries: int, guesses: int, correct: int, delta: float, alpha: float) -> float:
    def excess(epsilon: float) -> float:
        return p_value(canaries, guesses, correct, epsilon, delta) - alpha

    return 0.0 if excess(0) >= 0 else float(optimize.brentq(excess, 0, 30))


def contradicts_gaussian(
    canaries: int, guesses: int, correct: int, mu: float, alpha: float
) -> bool:
    """Whether so many right guesses have a chance below alpha under mu-Gaussian DP.

    If they were likelier, each smaller number of right guesses would need some chance too, and
    together these would pass 1. `right` and `wrong` are the mass so far, per canary.
    """
    right, wrong = alpha * correct / canaries, alpha * (guesses - correct) / canaries
    for fewer in reversed(range(correct)):
        added = special.ndtr(special.ndtri(right) - mu) - wrong
        if added <= 0 or right + wrong > guesses / canaries:
            break
        right, wrong = min(right + added * fewer / (guesses - fewer), 1), wrong + added
    return right + wrong > guesses / canaries


def gaussian_lower_bound(
    canaries: int, guesses: int, correct: int, delta: float, alpha: float
) -> float:
    """The epsilon of the least private Gaussian mechanism that the guesses rule out."""
    from dp_accounting import get_epsilon_gaussian

    ruled_out, possible = 0.0, 10.0
    while possible - ruled_out > 1e-4:
        mu = (ruled_out + possible) / 2
        if contradicts_gaussian(canaries, guesses, correct, mu, alpha):
            ruled_out = mu
        else:
            possible = mu
    return float(get_epsilon_gaussian(1 / ruled_out, delta)) if ruled_out else 0.0


def guess(scores: np.ndarray, included: np.ndarray, share: float) -> tuple[int, int]:
    """Guess "in" for the highest scores and "out" for the lowest: how many, and how many right."""
    ranked = included[np.argsort(scores, kind="stable")]
    side = max(int(len(ranked) * share / 2), 1)
    return 2 * side, int(ranked[-side:].sum() + (~ranked[:side]).sum())


def audit_scores(scores: np.ndarray, included: np.ndarray, delta: float) -> dict[str, float]:
    """The best bound over several numbers of guesses, at 95% confidence overall."""
    results = []
    for share in GUESSED_SHARES:
        guesses, correct = guess(scores, included, share)
        # Trying several numbers of guesses is paid for by dividing alpha among them.
        bound = lower_bound(len(scores), guesses, correct, delta, 0.05 / len(GUESSED_SHARES))
        results.append({"lower_bound": bound, "guesses": guesses, "correct": correct})
    return max(results, key=lambda result: result["lower_bound"])
