"""The one owner of sample rate, noise and step count. Sampler and accountant both read it."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

from mimicdp.config.hyperparameters import Hyperparameters
from mimicdp.privacy.accounting import epsilon_spent

SMALLEST_NOISE, LARGEST_NOISE, NOISE_RESOLUTION = 0.3, 1000.0, 1.002


@dataclass(frozen=True)
class Plan:
    sample_rate: float
    expected_batch_size: float
    steps: int
    noise_multiplier: float = 0.0
    delta: float | None = None
    accountant: str = "rdp"
    adaptive_clipping: bool = False

    @property
    def private(self) -> bool:
        return self.delta is not None

    @property
    def count_noise(self) -> float:
        """Deviation on the count of unclipped stays: B/20 as in Andrew et al., with a floor."""
        return max(self.expected_batch_size / 20, self.noise_multiplier)

    @property
    def gradient_noise(self) -> float:
        """The multiplier on the gradient, raised to pay for the count (their Theorem 1)."""
        if not self.adaptive_clipping:
            return self.noise_multiplier
        return (self.noise_multiplier**-2 - (2 * self.count_noise) ** -2) ** -0.5

    def epsilon(self, steps: int) -> float:
        if self.delta is None:
            return math.inf
        mechanism = (self.sample_rate, self.noise_multiplier, steps)
        return epsilon_spent(mechanism, self.delta, self.accountant)


def make_plan(
    settings: Hyperparameters, *, rows: int, epsilon: float | None, delta: float | None
) -> Plan:
    """Without delta the training is not private; without epsilon only its epochs limit it."""
    batch_size = rows if settings.batch_size == "full" else min(settings.batch_size, rows)
    plan = Plan(batch_size / rows, batch_size, steps=-(-settings.epochs * rows // batch_size))
    if delta is None:
        return plan
    settings.check_private()
    plan = replace(
        plan,
        delta=delta,
        accountant=settings.accountant,
        adaptive_clipping=settings.clipping == "adaptive",
    )
    if settings.noise_multiplier != "calibrated":
        plan = replace(plan, noise_multiplier=settings.noise_multiplier)
    elif epsilon is None:
        raise ValueError("calibrated noise needs an epsilon")
    else:
        plan = replace(plan, noise_multiplier=_calibrated_noise(plan, epsilon))
    return plan if epsilon is None else replace(plan, steps=_allowed_steps(plan, epsilon))


def _last_true(holds: Callable[[int], bool], start: int, limit: int) -> int:
    """The largest n up to limit for which `holds`, given that it does at start.

    It gallops up from start, since the PRV accountant's cost grows with the epsilon asked about.
    """
    low, stride = start, max(start // 4, 1)
    while low < limit and holds(min(low + stride, limit)):
        low, stride = min(low + stride, limit), stride * 2
    high = min(low + stride, limit)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if holds(middle) else (low, middle)
    return low


def _allowed_steps(plan: Plan, epsilon: float) -> int:
    if not _is_prv(plan) and plan.epsilon(plan.steps) <= epsilon:
        return plan.steps
    start = _allowed_steps(replace(plan, accountant="rdp"), epsilon) if _is_prv(plan) else 0
    return _last_true(lambda steps: plan.epsilon(steps) <= epsilon, start, plan.steps)


def _calibrated_noise(plan: Plan, epsilon: float) -> float:
    """The least noise, to 0.2%, with which all the steps fit in epsilon."""

    def fits(noise: float) -> bool:
        return replace(plan, noise_multiplier=noise).epsilon(plan.steps) <= epsilon

    if not _is_prv(plan):
        return _least_fitting(fits, SMALLEST_NOISE, LARGEST_NOISE)
    # Little noise is costly for the PRV accountant, so it looks just below the RDP accountant's
    # answer first. Near that one's least epsilon, about 0.1, the answer lies much further down.
    noise = _calibrated_noise(replace(plan, accountant="rdp"), epsilon)
    while True:
        low = max(SMALLEST_NOISE, noise * 0.7) if noise < LARGEST_NOISE else SMALLEST_NOISE
        noise = _least_fitting(fits, low, noise)
        at_lower_end = low > SMALLEST_NOISE and noise / low <= NOISE_RESOLUTION
        if not (at_lower_end and fits(noise / NOISE_RESOLUTION)):
            return noise


def _least_fitting(fits: Callable[[float], bool], low: float, high: float) -> float:
    while high / low > NOISE_RESOLUTION:
        middle = math.sqrt(low * high)
        low, high = (low, middle) if fits(middle) else (middle, high)
    return high


def _is_prv(plan: Plan) -> bool:
    return plan.accountant == "prv"
