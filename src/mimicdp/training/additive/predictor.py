"""The additive model: a straight line for each feature, and a curve for each numeric variable."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import ClassVar

import numpy as np

from mimicdp.data.cohort import Cohort
from mimicdp.data.transform import Transform


@dataclass(frozen=True, eq=False)
class Additive:
    """Log odds are the intercept, plus each score times its coefficient, plus each curve's height.

    A curve runs straight between its knots, and level beyond them. It reads its feature's score
    without the limit. A missing value adds nothing.
    """

    hourly: ClassVar[bool] = False
    multiclass: ClassVar[bool] = False

    coefficients: np.ndarray  # features x labels
    intercepts: np.ndarray
    curved: np.ndarray = field(default_factory=lambda: np.empty(0, int))  # each curve's feature
    knots: np.ndarray = field(default_factory=lambda: np.empty(0))  # scores, for all curves
    heights: np.ndarray = field(default_factory=lambda: np.empty((0, 0, 0)))  # x knots x labels
    # These only describe the training rows, from noisy answers, and are empty if not measured.
    densities: np.ndarray = field(default_factory=lambda: np.empty((0, 0)))  # curves x knots
    mean_scores: np.ndarray = field(default_factory=lambda: np.empty(0))  # of the indicators
    ranges: np.ndarray = field(default_factory=lambda: np.empty((0, 2)))  # see Prepared.ranges

    def logits(self, transform: Transform, cohort: Cohort) -> np.ndarray:
        return self.logits_of(transform, cohort.features)

    def logits_of(self, transform: Transform, features: np.ndarray) -> np.ndarray:
        logits = np.tile(self.intercepts, (len(features), 1))
        for index in np.flatnonzero(self.coefficients.any(axis=1)).tolist():
            scores = np.nan_to_num(transform.scores(features, index))
            logits += scores[:, None] * self.coefficients[index]
        unlimited = without_limits(transform)
        for index, heights in zip(self.curved.tolist(), self.heights, strict=True):
            logits += along_curve(unlimited.scores(features, index), self.knots, heights)
        return logits

    def arrays(self) -> dict[str, np.ndarray]:
        return {each.name: getattr(self, each.name) for each in fields(self)}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "Additive":
        return cls(**{each.name: arrays[each.name] for each in fields(cls) if each.name in arrays})


def without_limits(transform: Transform) -> Transform:
    return replace(transform, limit=np.full(len(transform.limit), np.inf))


def along_curve(scores: np.ndarray, knots: np.ndarray, heights: np.ndarray) -> np.ndarray:
    """Each column of `heights` at each score, and 0 where the score is missing."""
    place = np.interp(np.nan_to_num(scores), knots, np.arange(len(knots)))
    below = np.minimum(place.astype(int), len(knots) - 2)
    found = heights[below] + (place - below)[:, None] * np.diff(heights, axis=0)[below]
    found[np.isnan(scores)] = 0
    return found
