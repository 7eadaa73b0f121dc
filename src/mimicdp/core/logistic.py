"""Logistic regression on one input, which both measures and corrects a model's calibration."""

import numpy as np

SMALLEST_RISK = 1e-15  # a risk of exactly 0 or 1 has no log odds


def log_odds(risks: np.ndarray) -> np.ndarray:
    risks = risks.astype(np.float64).clip(SMALLEST_RISK, 1 - SMALLEST_RISK)
    return np.log(risks) - np.log1p(-risks)


def fit_logistic(
    x: np.ndarray, targets: np.ndarray, slopes: tuple[float, float] = (-np.inf, np.inf)
) -> tuple[float, float]:
    """The slope and intercept of greatest likelihood, with the slope within `slopes`."""
    from scipy import optimize, special  # planning reads the metrics, and must start quickly

    centre, scale = x.mean(), x.std() or 1.0
    standard = (x - centre) / scale

    def loss_and_gradient(line: np.ndarray) -> tuple[float, list[float]]:
        logits = line[0] * standard + line[1]
        errors = special.expit(logits) - targets
        loss = np.mean(np.logaddexp(0, logits) - targets * logits)
        return loss, [np.mean(errors * standard), np.mean(errors)]

    bounds = [np.multiply(slopes, scale), (None, None)]
    start, precise = [np.clip(0, *bounds[0]), 0], {"ftol": 0, "gtol": 1e-9}
    slope, level = optimize.minimize(
        loss_and_gradient, start, jac=True, bounds=bounds, options=precise
    ).x
    return float(slope / scale), float(level - slope / scale * centre)
