"""Proposes the trials of a pilot, and the first trials of the studies that the pilot guides.

One Gaussian process models the pilot's scores, and a second how a study's own scores differ from
them. Their inputs are quantities derived from the settings (see schedule.py). The best values of
those quantities change little from one model, noise multiplier or batch size to the next.
"""

import math
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mimicdp.config.own_models import ARGUMENT
from mimicdp.config.space import Choices, Dimension, is_whole
from mimicdp.config.study import Study
from mimicdp.config.training import DEFAULTS
from mimicdp.search.axes import distribution, from_unit, to_unit
from mimicdp.search.edges import INSIDE, End
from mimicdp.search.outcome import Outcome
from mimicdp.search.schedule import (
    SCHEDULE,
    SearchBudget,
    cost_per_row,
    overspending,
    schedule_features,
)

Params = dict[str, Any]

RANDOM_PILOT_TRIALS = 8
CANDIDATES, PARENTS = 150, 4
MUTATIONS = (0.25, 0.1, 0.04)  # of each round of candidates, as a share of a range
LOG_DISTANCE = 0.8  # length scales for each factor of e in a setting outside the schedule
# Each pair is the length scale of the pilot's process and that of the study's, along one input.
# Models differ most in how far their weights must move, so the study's first scale is short.
SCHEDULE_SCALES = ((1.5, 1.0), (1.5, 3.0), (1.5, 3.0))
# These are for a setting that the pilot searched too, and for one that only the study searches.
SHARED_SCALES, OWN_SCALES = (1.5, 2.0), (4.0, 1.5)

# The rest is in the units of `_merit`, in which 0.04 is about 0.001 of AUC near the best.
PRIOR_MEAN = -2.0  # the merit expected of settings far from any trial
PILOT_PRIOR_SD, STUDY_PRIOR_SD = 1.0, 0.8  # of the merit, and of a study's difference from it
EXPLORATION = 2.0  # deviations added to a candidate's merit; in a study they fade with its trials
# Small batches often score as well as large ones, at ten times the cost. So this much merit is
# taken off for each factor of e in a candidate's cost per row.
COST_PENALTY = 0.25
INFEASIBLE_PENALTY = 100.0  # more than any merit


def is_guided(study: Study, number: int) -> bool:
    """Whether `propose` chooses this trial. In a study it replaces the sampler's random start."""
    return study.sampler == "pilot" or (study.pilot is not None and number < study.generation)


def propose(study: Study, own: Sequence[Outcome], pilot: Sequence[Outcome]) -> Params:
    """The next trial's settings, found by mutating the best so far to maximise the acquisition."""
    generator, space = _generator(study, own), _Space(study.space)
    trained = sum(each.status == "trained" for each in pilot or own)
    if trained < 2 or (not pilot and len(own) < RANDOM_PILOT_TRIALS):
        return space.at(generator.random(len(study.space)), log=False)
    acquisition = _acquisition(study, own, pilot)
    leaders = [*_leaders(pilot), *_leaders(own)]
    positions = np.array([space.position(_values(each)) for each in leaders])
    positions = np.vstack([positions, generator.random((PARENTS, len(study.space)))])
    return _maximise(acquisition, space, positions, generator)


def moved_inside(
    study: Study, own: Sequence[Outcome], pilot: Sequence[Outcome], ends: Sequence[End]
) -> Params:
    """The best trial's settings, moved inside the range at each of these ends.

    The rest of the schedule makes up for the move as far as it can. Otherwise halving the epochs
    would lower the score merely by leaving epsilon unspent, or the learning rate too small.
    """
    best, inputs = _leaders(own)[0], _Inputs(study, own, pilot)
    moved = {name: _Space(study.space).just_inside(name, end) for name, end in ends}
    free = _Space({n: d for n, d in study.space.items() if n not in inputs.others | moved})
    target = inputs.of([_values(best)])

    def closeness(candidates: list[Params]) -> np.ndarray:
        rows = [_values(best) | moved | each for each in candidates]
        return -np.square(inputs.of(rows) - target).sum(axis=1)

    if free.dimensions:
        start = np.array([free.position(best.params)])
        moved |= _maximise(closeness, free, start, _generator(study, own))
    return best.params | moved


def _generator(study: Study, own: Sequence[Outcome]) -> np.random.Generator:
    return np.random.default_rng([int(study.id[1:], 16), len(own)])


def _maximise(
    acquisition: Callable[[list[Params]], np.ndarray],
    space: "_Space",
    positions: np.ndarray,
    generator: np.random.Generator,
) -> Params:
    """The best settings that rounds of ever smaller mutations find, starting from `positions`."""
    share_changed = max(0.5, 4 / len(space.dimensions)) * 0.8  # about three settings of a child
    for size in MUTATIONS:
        children = positions[generator.integers(len(positions), size=CANDIDATES)]
        changed = generator.random(children.shape) < share_changed
        children += changed * generator.normal(0, size, children.shape)
        positions = np.vstack([positions, children.clip(0, 1)])
        order = np.argsort(-acquisition([space.at(each) for each in positions]), kind="stable")
        positions = positions[order[:PARENTS]]
    return space.at(positions[0])


def _leaders(outcomes: Sequence[Outcome]) -> list[Outcome]:
    return sorted(outcomes, key=lambda outcome: -outcome.score)[:PARENTS]


def _values(outcome: Outcome) -> Params:
    return dict(outcome.settings) | outcome.params


def _value(values: Params, name: str) -> Any:
    """A setting's value in a trial. If it lacks that layer, its first width stands in."""
    if name.startswith(ARGUMENT):
        return values.get(name, values["arguments"].get(name.removeprefix(ARGUMENT)))
    value = values.get(name, values["width"]) if name.startswith("width") else values[name]
    return value[0] if isinstance(value, tuple) and value else value


class _Space:
    """Positions from 0 to 1 along each setting, on a log scale wherever that is possible."""

    def __init__(self, space: dict[str, Dimension]) -> None:
        self.dimensions = dict(sorted(space.items()))
        self.axes = {name: distribution(name, each) for name, each in self.dimensions.items()}

    def at(self, position: np.ndarray, *, log: bool = True) -> Params:
        """The settings at a position. Without `log`, each range keeps the scale of the config."""
        along = zip(self.dimensions, position.tolist(), strict=True)
        return {name: self._at(name, each, log) for name, each in along}

    def _at(self, name: str, position: float, log: bool) -> Any:
        each, axis = self.dimensions[name], self.axes[name]
        if isinstance(each, Choices):
            return each.choices[min(int(position * len(each.choices)), len(each.choices) - 1)]
        if log and each.low > 0:
            position = to_unit(axis, each.low * (each.high / each.low) ** position)
        value = from_unit(axis, position)
        return round(value) if is_whole(name, each) else value

    def just_inside(self, name: str, end: str) -> Any:
        """The value nearest to that end of its range that lies further than INSIDE from it."""
        corner = float(end == "high")
        for gap in np.linspace(INSIDE, 0.5, 31)[1:].tolist():  # rounding may undo a small gap
            value = self._at(name, abs(corner - gap), log=True)
            if abs(corner - _position(self.dimensions[name], value)) > INSIDE:
                break
        return value

    def position(self, values: Params) -> list[float]:
        return [_position(each, _value(values, name)) for name, each in self.dimensions.items()]


def _position(dimension: Dimension, value: Any) -> float:
    if isinstance(dimension, Choices):
        known = value in dimension.choices
        return (dimension.choices.index(value) + 0.5) / len(dimension.choices) if known else 0.5
    if not isinstance(value, int | float):  # a word such as `full`, or unknown to the pilot
        return 0.5
    low, high = dimension.low, dimension.high
    value = min(max(value, low), high)
    return math.log(value / low, high / low) if low > 0 else (value - low) / (high - low)


def _setting_features(name: str, dimension: Dimension, rows: list[Params]) -> list[list[float]]:
    values = [_value(row, name) for row in rows]
    if isinstance(dimension, Choices):
        return [[0.5 * (value == choice) for value in values] for choice in dimension.choices]
    span = LOG_DISTANCE * math.log(dimension.high / dimension.low) if dimension.low > 0 else 2
    return [[min(span, 3) * _position(dimension, value) for value in values]]


class _Inputs:
    """Turns settings into the points that the Gaussian processes see."""

    def __init__(self, study: Study, own: Sequence[Outcome], pilot: Sequence[Outcome]) -> None:
        space = (study.pilot.space if study.pilot else {}) | study.space
        self.with_decay = study.private and getattr(space.get("weight_decay"), "scaled", False)
        derived = (*SCHEDULE, "weight_decay") if self.with_decay else SCHEDULE
        self.others = {name: each for name, each in sorted(space.items()) if name not in derived}
        self.budget = SearchBudget.of(study, own, pilot)
        # The study cannot change a setting that it fixes, so the pilot's model is read at its best.
        fixed = self.others.keys() - study.space.keys()
        self.held = {name: _value(_values(_leaders(pilot)[0]), name) for name in fixed}
        scales = [*SCHEDULE_SCALES, *[SHARED_SCALES] * self.with_decay]
        for name, each in self.others.items():
            is_shared = name in (study.pilot or study).space
            columns = len(each.choices) if isinstance(each, Choices) else 1
            scales += [SHARED_SCALES if is_shared else OWN_SCALES] * columns
        self.scales = np.transpose(scales)

    def of(self, rows: list[Params], *, hold: bool = True) -> np.ndarray:
        schedule = schedule_features(rows, self.budget, with_decay=self.with_decay)
        rows = [row | self.held for row in rows] if hold else rows
        columns = [c for n, each in self.others.items() for c in _setting_features(n, each, rows)]
        return np.column_stack([*schedule, *columns])


def _acquisition(
    study: Study, own: Sequence[Outcome], pilot: Sequence[Outcome]
) -> Callable[[list[Params]], np.ndarray]:
    """A function that ranks candidates by predicted merit, plus exploration, less cost."""
    from sklearn.gaussian_process import GaussianProcessRegressor as Process
    from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel

    def kernel(deviation: float, scales: np.ndarray) -> Any:
        return ConstantKernel(deviation**2, "fixed") * Matern(scales, "fixed", nu=2.5)

    inputs, first = _Inputs(study, own, pilot), pilot or own
    scale = float(np.std([each.score for each in first if each.status == "trained"])) / 2
    common = Process(kernel(PILOT_PRIOR_SD, inputs.scales[0]) + WhiteKernel(0.05, (0.01, 1)))
    with warnings.catch_warnings(action="ignore"):  # of a noise level that ends at its bound
        x = inputs.of(list(map(_values, first)), hold=False)
        common.fit(x, _merit(first, scale) - PRIOR_MEAN)
    noise, offset = common.kernel_.k2.noise_level, ConstantKernel(4, "fixed")
    difference = Process(kernel(STUDY_PRIOR_SD, inputs.scales[1]) + offset, alpha=noise)
    if pilot and own:
        x = inputs.of(list(map(_values, own)))
        difference.fit(x, _merit(own, scale) - PRIOR_MEAN - common.predict(x))
    # Where few settings are feasible, the processes alone would explore the others to the end.
    avoids_infeasible = study.check_edges and any(each.status == "infeasible" for each in own)

    def acquisition(candidates: list[Params]) -> np.ndarray:
        rows = [DEFAULTS | study.fixed | params for params in candidates]
        x = inputs.of(rows)
        merit, deviation = common.predict(x, return_std=True)
        if not pilot:
            merit += EXPLORATION * np.sqrt((deviation**2 - noise).clip(0))
        elif own:
            shift, deviation = difference.predict(x, return_std=True)
            merit += shift + EXPLORATION * deviation / math.sqrt(len(own))
        if avoids_infeasible:
            merit -= INFEASIBLE_PENALTY * overspending(rows, inputs.budget)
        return merit - COST_PENALTY * np.log(cost_per_row(rows, inputs.budget))

    return acquisition


def _merit(outcomes: Sequence[Outcome], scale: float) -> np.ndarray:
    """Minus the log of the gap to the best, so that poor trials do not drown those at the top."""
    scores = np.array([each.score for each in outcomes])
    gaps = np.where(scores > 0, (scores.max() - scores) / max(scale, 1e-4), np.inf)
    return -np.log1p(gaps.clip(max=10))
