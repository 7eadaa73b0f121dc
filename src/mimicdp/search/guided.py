"""The trials of a pilot, and the first trials of the studies that it starts.

A Gaussian process models the score, from the pilot's trials and the study's own. Its inputs are
not the settings themselves but what they amount to (see `schedule_features`), because the best of
those change little from one model, noise multiplier or batch size to the next.
"""

import math
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mimicdp.config.space import Choices, Dimension, is_whole
from mimicdp.config.study import Study
from mimicdp.config.training import DEFAULTS
from mimicdp.search.axes import distribution, from_unit, to_unit
from mimicdp.search.outcome import Outcome
from mimicdp.search.schedule import SCHEDULE, Budget, schedule_features

Params = dict[str, Any]

RANDOM_PILOT_TRIALS = 8
CANDIDATES, PARENTS = 200, 4
MUTATIONS = (0.25, 0.1, 0.04)  # of each round of candidates, as a share of a range
# Distances are in units of the process's length scale.
STUDY_DISTANCE = 0.5  # between a pilot's trial and the study's at the same settings
LOG_DISTANCE = 0.6  # for each factor of e in a setting outside the schedule
OPTIMISM = 1.0  # deviations added to a candidate's predicted score


def is_guided(study: Study, number: int) -> bool:
    """A pilot takes the place of the trials that a sampler would draw at random."""
    return study.sampler == "pilot" or (study.pilot is not None and number < study.generation)


def propose(study: Study, own: Sequence[Outcome], pilot: Sequence[Outcome]) -> Params:
    generator = np.random.default_rng([int(study.id[1:], 16), len(own)])
    space = _Space(study.space)
    trained = [sum(each.status == "trained" for each in trials) for trials in (own, pilot)]
    if sum(trained) < 2 or (not pilot and len(own) < RANDOM_PILOT_TRIALS):
        return space.at(generator.random(len(study.space)))
    promise = _fit(study, own, pilot, optimism=OPTIMISM if own else 0)
    leaders = [*_leaders(pilot), *_leaders(own)]
    positions = np.array([space.position(_values(each)) for each in leaders])
    positions = np.vstack([positions, generator.random((PARENTS, len(study.space)))])
    for size in MUTATIONS:
        children = positions[generator.integers(len(positions), size=CANDIDATES)]
        changed = generator.random(children.shape) < max(0.5, 4 / len(study.space)) * 0.8
        children += changed * generator.normal(0, size, children.shape)
        positions = np.vstack([positions, children.clip(0, 1)])
        order = np.argsort(-promise([space.at(each) for each in positions]), kind="stable")
        positions = positions[order[:PARENTS]]
    return space.at(positions[0])


def _leaders(outcomes: Sequence[Outcome]) -> list[Outcome]:
    return sorted(outcomes, key=lambda outcome: -outcome.score)[:PARENTS]


def _values(outcome: Outcome) -> Params:
    return dict(outcome.settings) | outcome.params


def _value(values: Params, name: str) -> Any:
    """A searched layer's width falls back on the one width of a pilot that has no such layer."""
    value = values.get(name, values["width"]) if name.startswith("width") else values[name]
    return value[0] if isinstance(value, tuple) and value else value


class _Space:
    """Positions from 0 to 1 along each setting, on a log scale wherever that is possible."""

    def __init__(self, space: dict[str, Dimension]) -> None:
        self.dimensions = dict(sorted(space.items()))
        self.axes = {name: distribution(name, each) for name, each in self.dimensions.items()}

    def at(self, position: np.ndarray) -> Params:
        return {n: self._at(n, float(p)) for n, p in zip(self.dimensions, position, strict=True)}

    def _at(self, name: str, position: float) -> Any:
        each, axis = self.dimensions[name], self.axes[name]
        if isinstance(each, Choices):
            return each.choices[min(int(position * len(each.choices)), len(each.choices) - 1)]
        if each.low > 0:
            position = to_unit(axis, each.low * (each.high / each.low) ** position)
        value = from_unit(axis, position)
        return round(value) if is_whole(name) else value

    def position(self, values: Params) -> list[float]:
        return [_position(each, _value(values, name)) for name, each in self.dimensions.items()]


def _position(dimension: Dimension, value: Any) -> float:
    if isinstance(dimension, Choices):
        known = value in dimension.choices
        return (dimension.choices.index(value) + 0.5) / len(dimension.choices) if known else 0.5
    if not isinstance(value, int | float):  # `full`, `calibrated` or no limit
        return 1.0
    low, high = dimension.low, dimension.high
    value = min(max(value, low), high)
    return math.log(value / low, high / low) if low > 0 else (value - low) / (high - low)


def _setting_features(name: str, dimension: Dimension, rows: list[Params]) -> list[list[float]]:
    values = [_value(row, name) for row in rows]
    if isinstance(dimension, Choices):
        return [[0.5 * (value == choice) for value in values] for choice in dimension.choices]
    span = LOG_DISTANCE * math.log(dimension.high / dimension.low) if dimension.low > 0 else 2
    return [[min(span, 3) * _position(dimension, value) for value in values]]


def _fit(
    study: Study, own: Sequence[Outcome], pilot: Sequence[Outcome], optimism: float
) -> Callable[[list[Params]], np.ndarray]:
    """A function that gives each candidate's promise."""
    from sklearn.gaussian_process import GaussianProcessRegressor, kernels

    budget = Budget.of(study, own, pilot)
    space = (study.pilot.space if study.pilot else {}) | study.space
    others = {name: each for name, each in sorted(space.items()) if name not in SCHEDULE}
    # What the pilot searched and this study fixes cannot steer it, so it is held at its best.
    held = {n: _value(_values(_leaders(pilot)[0]), n) for n in others if n not in study.space}

    def features(rows: list[Params], pilots: int = 0) -> np.ndarray:
        rows = rows[:pilots] + [row | held for row in rows[pilots:]]
        columns = [c for name, each in others.items() for c in _setting_features(name, each, rows)]
        origin = STUDY_DISTANCE * (np.arange(len(rows)) < pilots)
        return np.column_stack([*schedule_features(rows, budget), *columns, origin])

    scale = np.std([each.score for each in pilot or own if each.status == "trained"] or [0]) / 2
    kernel = kernels.ConstantKernel(1, (0.3, 10)) * kernels.Matern(1.5, (1, 4), nu=2.5)
    process = GaussianProcessRegressor(
        kernel + kernels.WhiteKernel(0.05, (0.003, 1)), normalize_y=True
    )
    with warnings.catch_warnings(action="ignore"):  # of a kernel parameter that ends at its bound
        x = features([_values(each) for each in (*pilot, *own)], len(pilot))
        process.fit(x, [*_warped(pilot, scale), *_warped(own, scale)])

    def promise(candidates: list[Params]) -> np.ndarray:
        x = features([DEFAULTS | study.fixed | params for params in candidates])
        mean, deviation = process.predict(x, return_std=True)
        return mean + optimism * deviation

    return promise


def _warped(outcomes: Sequence[Outcome], scale: float) -> list[float]:
    """The log of the gap to the best, so that poor trials do not drown differences at the top."""
    best = max((each.score for each in outcomes), default=0.0)
    gaps = [(best - each.score) / max(scale, 1e-4) if each.score else math.inf for each in outcomes]
    return [-math.log1p(min(gap, 10)) for gap in gaps]
