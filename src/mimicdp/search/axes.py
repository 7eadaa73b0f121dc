"""A study's search space as Optuna's distributions, and positions along them."""

import math
import warnings
from typing import Any

from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from optuna.trial import Trial

from mimicdp.config.space import Choices, Dimension, is_whole
from mimicdp.config.study import Study


def distribution(name: str, dimension: Dimension) -> BaseDistribution:
    if isinstance(dimension, Choices):
        return CategoricalDistribution(dimension.choices)
    low, high = dimension.low, dimension.high
    step = (high - low) / (dimension.points - 1) if dimension.points else None
    if is_whole(name, dimension):
        step = max(round(step or 1), 1)
        return IntDistribution(int(low), int(high), log=dimension.log, step=step)
    if step is None:
        return FloatDistribution(low, high, log=dimension.log)
    # Optuna cuts the range to a whole number of steps; rounding down keeps the top point.
    with warnings.catch_warnings(action="ignore"):
        return FloatDistribution(low, high, step=float(f"{step * (1 - 1e-12):.14g}"))


def distributions(study: Study) -> dict[str, BaseDistribution]:
    return {name: distribution(name, study.space[name]) for name in sorted(study.space)}


def suggest(trial: Trial, name: str, axis: Any) -> Any:
    if isinstance(axis, CategoricalDistribution):
        return trial.suggest_categorical(name, axis.choices)
    draw: Any = trial.suggest_int if isinstance(axis, IntDistribution) else trial.suggest_float
    return draw(name, axis.low, axis.high, step=axis.step, log=axis.log)


def from_unit(axis: Any, position: float, *, snap: bool = True) -> float:
    """The allowed value nearest to a position between 0 (low) and 1 (high)."""
    if axis.log:
        value = axis.low * (axis.high / axis.low) ** position
    else:
        value = axis.low + (axis.high - axis.low) * position
    if axis.step and snap:
        value = axis.low + round((value - axis.low) / axis.step) * axis.step
    return min(max(value, axis.low), axis.high)


def to_unit(axis: Any, value: float) -> float:
    if axis.log:
        return math.log(value / axis.low) / math.log(axis.high / axis.low)
    return (value - axis.low) / (axis.high - axis.low)
