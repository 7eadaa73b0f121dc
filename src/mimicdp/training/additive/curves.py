"""The shapes from which each numeric variable's curve is put together."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mimicdp.data.private.preparation import Prepared
from mimicdp.data.private.scales import LIMIT
from mimicdp.privacy.ledger import Ledger
from mimicdp.privacy.sums import profiles
from mimicdp.training.additive.predictor import without_limits

BINS = 48
# In standard scores, to 27 on either side. They lie closest near the centre.
KNOTS = np.sinh(np.linspace(-4, 4, 2 * BINS + 1))
EDGES = KNOTS[::2]
AMPLITUDE = 0.6 * math.sqrt(2)
SMOOTHNESS = 0.8  # the power of its frequency by which a cosine's amplitude falls


@dataclass(frozen=True)
class Shapes:
    features: Sequence[int]
    heights: np.ndarray  # features x knots x shapes
    densities: np.ndarray  # features x knots, where they were measured


def u_shapes(features: Sequence[int]) -> Shapes:
    """One shape for each feature, which is lowest at its centre. It costs no query."""
    shape = -AMPLITUDE * np.cos(np.pi * KNOTS.clip(-LIMIT, LIMIT) / LIMIT)
    return Shapes(features, np.tile(shape[:, None], (len(features), 1, 1)), np.empty((0, 0)))


def private_cosines(
    prepared: Prepared, features: Sequence[int], count: int, ledger: Ledger, rho: float
) -> Shapes:
    """`count` cosines for each feature, which turn fastest where most of its values lie."""
    transform, raw = without_limits(prepared.transform), prepared.cohort.features
    bins = (_bins(transform.scores(raw, index)) for index in features)
    answer = ledger.measure("curves", profiles(bins, BINS, prepared.patients), rho)
    found = (answer.values - 2 * answer.noise).clip(0)
    densities = np.where(found > 0, answer.values, 0)
    hidden = ~found.any(axis=1)
    densities[hidden] = found[hidden] = np.diff(EDGES.clip(-LIMIT, LIMIT))
    # The root leaves some resolution to the tails, and tames a value that many rows share.
    ranks = _cumulative(np.sqrt(found))
    frequencies = np.arange(1, count + 1)
    amplitudes = AMPLITUDE * (2 / frequencies.clip(2)) ** SMOOTHNESS
    heights = amplitudes * np.cos(np.pi * frequencies * ranks[:, :, None])
    return Shapes(features, heights, np.gradient(_cumulative(densities), axis=1))


def _bins(scores: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(scores), -1, EDGES[1:-1].searchsorted(scores))


def _cumulative(masses: np.ndarray) -> np.ndarray:
    """The share of each row's mass that lies below each knot."""
    running = np.cumsum(np.pad(masses.repeat(2, axis=1), [(0, 0), (1, 0)]), axis=1)
    return running / running[:, -1:]
