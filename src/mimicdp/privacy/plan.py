"""The one owner of sample rate, noise and step count. Sampler and accountant both read it."""

import bisect
import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from mimicdp.config.hyperparameters import Hyperparameters
from mimicdp.privacy.accounting import epsilon_spent

SMALLEST_NOISE, LARGEST_NOISE, NOISE_RESOLUTION = 0.3, 1000.0, 1.002
PRV_SAVING = 0.94  # the PRV accountant typically needs this share of the RDP accountant's noise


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
    if epsilon is None:
        return plan
    calibrated = settings.noise_multiplier == "calibrated"
    return replace(plan, steps=_allowed_steps(plan, epsilon, calibrated=calibrated))


def _first_true(holds: Callable[[int], bool], low: int, high: int, guess: int | None = None) -> int:
    """The least n from `low` for which `holds`, or `high` if there is none below it.

    With a guess, it looks there first and then in growing strides away from it. The PRV accountant
    is slow, and slower the more privacy is spent.
    """
    stride = 1
    while guess is not None and low <= guess < high:
        if holds(guess):
            high, guess = guess, guess - stride
        else:
            low, guess = guess + 1, guess + stride
        stride *= 2
    return bisect.bisect_left(range(high), True, lo=low, key=holds)


def _allowed_steps(plan: Plan, epsilon: float, *, calibrated: bool = False) -> int:
    """The most of the planned steps that fit in epsilon."""
    if (calibrated or not _is_prv(plan)) and plan.epsilon(plan.steps) <= epsilon:
        return plan.steps
    least, guess = 0, None
    if _is_prv(plan):
        least = _allowed_steps(replace(plan, accountant="rdp"), epsilon)
        guess = min(least + 1, plan.steps)
        if least:
            guess = _allowed_steps(*_like_prv(replace(plan, steps=least), epsilon, plan))
    return _first_true(lambda n: plan.epsilon(n + 1) > epsilon, least, plan.steps, guess)


def _like_prv(nearby: Plan, epsilon: float, plan: Plan) -> tuple[Plan, float]:
    """The plan under the RDP accountant, and the epsilon at which that about matches PRV's.

    The ratio of the two accountants' answers changes slowly, so one nearby plan tells it.
    """
    loose, tight = (replace(nearby, accountant=n).epsilon(nearby.steps) for n in ("rdp", "prv"))
    return replace(plan, accountant="rdp"), epsilon * loose / max(tight, 1e-9)


def _calibrated_noise(plan: Plan, epsilon: float) -> float:
    """The least noise, to 0.2%, with which all the steps fit in epsilon."""

    def fits(noise: float) -> bool:
        return replace(plan, noise_multiplier=noise).epsilon(plan.steps) <= epsilon

    if not _is_prv(plan):
        return least_noise(fits)
    # Little noise is costly for the PRV accountant, so it looks just below the RDP accountant's
    # answer first. Near that one's least epsilon, about 0.1, the answer lies much further down.
    noise = _calibrated_noise(replace(plan, accountant="rdp"), epsilon)
    nearby = replace(plan, noise_multiplier=noise * PRV_SAVING)
    guess = _calibrated_noise(*_like_prv(nearby, epsilon, plan))
    while True:
        low = max(SMALLEST_NOISE, noise * 0.7) if noise < LARGEST_NOISE else SMALLEST_NOISE
        noise = least_noise(fits, low, noise, guess)
        at_lower_end = low > SMALLEST_NOISE and noise / low <= NOISE_RESOLUTION
        if not (at_lower_end and fits(noise / NOISE_RESOLUTION)):
            return noise


def least_noise(
    fits: Callable[[float], bool],
    low: float = SMALLEST_NOISE,
    high: float = LARGEST_NOISE,
    guess: float | None = None,
) -> float:
    """The least noise that fits on a geometric grid above `low`, or `high` if none does."""
    grid = np.array([low, high])
    while grid[1] / grid[0] > NOISE_RESOLUTION:
        grid = np.insert(grid, np.arange(1, len(grid)), np.sqrt(grid[:-1] * grid[1:]))
    last = len(grid) - 1
    start = None if guess is None else min(max(int(grid.searchsorted(guess)), 1), last - 1)
    return float(grid[_first_true(lambda index: fits(float(grid[index])), 1, last, start)])


def _is_prv(plan: Plan) -> bool:
    return plan.accountant == "prv"
