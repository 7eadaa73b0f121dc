"""What an additive model says about each variable, in the variable's own units."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from mimicdp.data.private.preparation import is_used
from mimicdp.data.private.scales import LIMIT
from mimicdp.data.transform import Transform
from mimicdp.training.additive.predictor import Additive, along_curve

POINTS = 101
DRAWN = (0.01, 0.99)  # quantiles. Where they were not measured, a curve spans the middle 80%
MOST_COUNT = 20

Description = tuple[list[float] | list[str], np.ndarray, np.ndarray]  # an Effect's last fields


@dataclass(frozen=True)
class Effect:
    """The log odds that a variable adds at each of its `values`: numbers, or categories.

    A missing value adds 0, as does a category that is not listed. For a variable with windows, the
    value is the same in all of them, so its trend, range and number of measurements are not shown.
    """

    variable: str
    kind: str  # numeric, count or indicator
    values: Sequence[float] | Sequence[str]
    log_odds: np.ndarray  # values x labels
    # For each label, about how much those log odds vary between rows, as a standard deviation.
    strength: np.ndarray


def effects(transform: Transform, predictor: Additive) -> list[Effect]:
    """One for each variable that the model uses, the strongest first. They cost no privacy."""
    groups = defaultdict(list)
    for index in np.flatnonzero(transform.factor).tolist():
        if is_used(column := transform.columns[index]):
            groups[column.variable, column.kind, column.window is None].append(index)
    describe = {"numeric": _numeric, "count": _count, "indicator": _categories}
    found = [
        Effect(variable, kind, *describe[kind](transform, predictor, members))
        for (variable, kind, plain), members in groups.items()
        if kind != "count" or (variable, "numeric", plain) not in groups
    ]
    return sorted(found, key=lambda effect: -effect.strength.mean())


def left_out(transform: Transform) -> list[str]:
    """The variables of which the noise hid too much to find a scale. The model ignores them."""
    pairs = [
        pair for pair in zip(transform.columns, transform.factor, strict=True) if is_used(pair[0])
    ]
    kept = {column.variable for column, factor in pairs if factor}
    return list(
        dict.fromkeys(column.variable for column, _ in pairs if column.variable not in kept)
    )


def _numeric(transform: Transform, predictor: Additive, members: list[int]) -> Description:
    curve = next((at for at, index in enumerate(predictor.curved) if index in members), None)
    first = members[0]
    quantiles = np.linspace(*DRAWN, POINTS)
    measured = curve is not None and len(predictor.densities) > 0
    if curve is not None and measured:
        typical = np.interp(quantiles, np.cumsum(predictor.densities[curve]), predictor.knots)
    elif transform.centre[first] == 0:  # a flag or a sparse count
        typical = np.interp(quantiles, [0.7, DRAWN[1]], [0, LIMIT])
    else:
        typical = special.ndtri(quantiles)

    def log_odds(scores: np.ndarray) -> np.ndarray:
        limited = scores.clip(-transform.limit[first], transform.limit[first])
        line = limited[:, None] * predictor.coefficients[members].sum(axis=0)
        if curve is None:
            return line
        return line + along_curve(scores, predictor.knots, predictor.heights[curve])

    centre, factor = transform.centre[first], transform.factor[first]
    low, high = predictor.ranges[first] if len(predictor.ranges) else (np.nan, np.nan)
    positive = centre >= 0 if np.isnan(low) else low >= 0
    if measured or np.isnan(low):
        low, high = centre + np.quantile(typical, (0, 1) if measured else (0.1, 0.9)) / factor
    values = np.linspace(max(low, 0) if positive else low, high, POINTS)
    return values.tolist(), log_odds((values - centre) * factor), log_odds(typical).std(axis=0)


def _count(transform: Transform, predictor: Additive, members: list[int]) -> Description:
    """Of a variable without values. Its strength is half the effect of one event in each window."""
    counts = np.arange(MOST_COUNT + 1.0)
    log_odds = np.log1p(counts)[:, None] * predictor.coefficients[members].sum(axis=0)
    return counts.tolist(), log_odds, np.abs(log_odds[1]) / 2


def _categories(transform: Transform, predictor: Additive, members: list[int]) -> Description:
    factors = transform.factor[members]
    log_odds = factors[:, None] * predictor.coefficients[members]
    shares = np.full(len(members), 1 / max(len(members), 2))
    if len(predictor.mean_scores):
        shares = (predictor.mean_scores[members] / factors).clip(0)
        shares /= max(shares.sum(), 1)
    variance = shares @ log_odds**2 - (shares @ log_odds) ** 2
    names = [str(transform.columns[index].category) for index in members]
    return names, log_odds, np.sqrt(variance.clip(0))
