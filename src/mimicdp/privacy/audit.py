"""A lower bound on epsilon from one training (Steinke, Nasr and Jagielski, 2023)."""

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


def audit_scores(scores: np.ndarray, included: np.ndarray, delta: float) -> dict[str, float]:
    """Guess "in" for the highest scores and "out" for the lowest, at 95% confidence overall."""
    ranked, results = included[np.argsort(scores, kind="stable")], []
    for share in GUESSED_SHARES:
        side = max(int(len(ranked) * share / 2), 1)
        correct = int(ranked[-side:].sum() + (~ranked[:side]).sum())
        # Trying several numbers of guesses is paid for by dividing alpha among them.
        bound = lower_bound(len(ranked), 2 * side, correct, delta, 0.05 / len(GUESSED_SHARES))
        results.append({"lower_bound": bound, "guesses": 2 * side, "correct": correct})
    return max(results, key=lambda result: result["lower_bound"])
