"""Composes the privacy loss of the Poisson-subsampled Gaussian mechanism numerically.

The method is that of Doroshenko et al., "Connect the Dots" (2022), whose every rounding raises
epsilon. dp-accounting has it too, and the tests compare the two. That library loops over the grid
in Python, which is too slow for the several calls that each trial needs to calibrate its noise.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import fft, special

MAX_GRID_POINTS = 20_000
GRID_DEVIATIONS = -special.ndtri(math.exp(-50) / 2)  # losses further out count as infinite
TAIL_MASS = 1e-15  # what a composition may cut off; it is added to delta
VANISHING = 1e-30


class Losses(NamedTuple):
    """A distribution of the privacy loss, on consecutive multiples of `interval`."""

    interval: float
    first: int
    masses: np.ndarray
    infinite_mass: float

    def composed(self, steps: int) -> "Losses":
        """The distribution of the sum over that many steps."""
        low, high = self._likely_sums(steps)
        size = fft.next_fast_len(max(high - low + 1, len(self.masses)), real=True)
        spectrum = fft.rfft(self.masses, size)
        # Complex powers are slow, and after many steps nearly all of them vanish.
        remains = np.abs(spectrum) > VANISHING ** (1 / steps)
        powers = np.power(spectrum, steps, out=np.zeros_like(spectrum), where=remains)
        masses = np.roll(fft.irfft(powers, size), -low)[: high - low + 1]
        infinite = TAIL_MASS - math.expm1(steps * math.log1p(-self.infinite_mass))
        return Losses(self.interval, self.first * steps + low, masses, infinite)

    def _likely_sums(self, steps: int) -> tuple[int, int]:
        """Chernoff bounds on a sum of positions in `masses`, which leave out at most TAIL_MASS."""
        size, bounds = len(self.masses), []
        for sign in (-1, 1):
            tilt = np.exp(sign * np.arange(size) / size)
            tilted, best = self.masses.copy(), math.inf
            for order in range(1, 21):
                tilted *= tilt
                best = min(best, (steps * math.log(tilted.sum()) - math.log(TAIL_MASS / 2)) / order)
            bounds.append(sign * math.ceil(best * size))
        return max(bounds[0], 0), min(bounds[1], (size - 1) * steps)

    def epsilon(self, delta: float) -> float:
        """The least epsilon at which the hockey-stick divergence is at most delta."""
        if self.infinite_mass > delta:
            return math.inf
        skipped = max(-self.first, 0)  # a negative loss adds nothing to the divergence
        masses = self.masses[skipped:][::-1]
        losses = (self.first + skipped + np.arange(len(masses))[::-1]) * self.interval
        excess = self.infinite_mass + masses.cumsum() - delta
        # Between two losses, the divergence depends only on those above, and can be inverted.
        with np.errstate(all="ignore"):
            solutions = np.log(excess / (masses * np.exp(-losses)).cumsum())
        is_above_next = np.append(solutions[:-1] >= losses[1:], True)
        (found,) = ((excess > 0) & is_above_next[: len(losses)]).nonzero()
        if not len(found):  # even epsilon 0 meets delta
            return 0.0
        return max(float(np.fmin(solutions[found[0]], losses[found[0]])), 0.0)


def _gaussian_delta(epsilon: np.ndarray, noise: float) -> np.ndarray:
    """Theorem 8 of Balle and Wang (2018)."""
    shift, point = 0.5 / noise, -noise * epsilon
    return special.ndtr(point + shift) - np.exp(epsilon + special.log_ndtr(point - shift))


def _step_deltas(epsilon: np.ndarray, rate: float, noise: float, sign: int) -> np.ndarray:
    """One step's delta at each epsilon, when a unit is removed (sign 1) or added (sign -1)."""
    deltas = (-np.expm1(epsilon)).clip(0)  # what holds where the loss can never reach epsilon
    ratio = np.expm1(sign * epsilon) / rate + 1 if rate < 1 else np.exp(sign * epsilon)
    reached = ratio > 0
    epsilon, ratio = epsilon[reached], ratio[reached]
    weight = rate if sign > 0 else rate * ratio * np.exp(epsilon)
    deltas[reached] = weight * _gaussian_delta(sign * np.log(ratio), noise)
    return np.minimum.accumulate(deltas.clip(0, 1))


def grid_interval(rate: float, noise: float) -> float:
    """Fine enough for the spread of one step's loss, unless that would take too many points."""
    spread = rate * math.sqrt(math.expm1(min(noise**-2, 4)))
    largest_loss = math.log1p(rate * math.expm1(min(10 / noise + noise**-2, 500)))
    return max(spread / 20, largest_loss / MAX_GRID_POINTS)


@lru_cache(maxsize=8)
def _step_losses(rate: float, noise: float, sign: int) -> Losses:
    """The distribution on a grid whose deltas equal the true ones at the grid's points."""
    interval = grid_interval(rate, noise)
    reach = GRID_DEVIATIONS / noise + 0.5 / noise**2
    unsampled = math.log1p(-rate) if rate < 1 else -math.inf
    low, high = np.sort(sign * np.logaddexp(unsampled, math.log(rate) + np.array([-reach, reach])))
    grid = np.arange(math.floor(low / interval), math.ceil(high / interval) + 1)
    deltas = _step_deltas(grid * interval, rate, noise, sign)
    slopes = np.diff(deltas) / math.expm1(interval)
    masses = np.append(slopes, 0) - np.append(deltas[0] - 1, slopes * math.exp(interval))
    return Losses(interval, int(grid[0]), masses.clip(0), float(deltas[-1]))


def composed_epsilon(rate: float, noise: float, steps: int, delta: float) -> float:
    """An upper bound on epsilon, whether a unit is added or removed."""
    return max(_step_losses(rate, noise, sign).composed(steps).epsilon(delta) for sign in (1, -1))
