"""From standard scores to the inputs of training, and from the inputs' weights to a predictor."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from mimicdp.core.columns import WINDOWS, Column
from mimicdp.data.private.counts import Counts
from mimicdp.data.private.preparation import COUNT_LIMIT, Prepared
from mimicdp.data.transform import Transform
from mimicdp.privacy.ledger import Ledger
from mimicdp.privacy.sums import Vectors, whole_numbers
from mimicdp.training.additive.curves import KNOTS, Shapes
from mimicdp.training.additive.predictor import along_curve, without_limits

GRID = 256  # steps to one standard score
# A variable's windows make five inputs. Each is a sum of statistics, with a factor for the mean
# of the early windows and one for that of the late. A smaller input gets a smaller weight.
SUMMARIES = {
    "level": dict.fromkeys(("min", "max", "mean"), (0.4 / 3, 0.6 / 3)),
    "trend": dict.fromkeys(("min", "max", "mean"), (-0.7 / 3, 0.7 / 3)),
    "range": {"min": (-0.2, -0.2), "max": (0.2, 0.2)},
    "count": {"len": (0.175, 0.175)},
    "trend of count": {"len": (-0.5, 0.5)},
}


@dataclass(frozen=True)
class LinearTerm:
    """One input that is linear in the scores."""

    variable: str
    kind: str
    factors: Mapping[int, float]  # of each feature's score


def linear_terms(transform: Transform) -> list[LinearTerm]:
    """The linear inputs of the features that are not left out."""
    terms: list[LinearTerm] = []
    windows: dict[str, dict[int, Column]] = defaultdict(dict)
    for index in np.flatnonzero(transform.factor).tolist():
        if (column := transform.columns[index]).window:
            windows[column.variable][index] = column
        else:
            terms.append(LinearTerm(column.variable, column.kind, {index: 1.0}))
    for variable, columns in windows.items():
        terms += _window_terms(variable, columns)
    return terms


def _window_terms(variable: str, columns: Mapping[int, Column]) -> Iterator[LinearTerm]:
    """A table may have only some of the windows. Its pools are then inputs as they are."""
    pools: dict[tuple[str, int], list[int]] = defaultdict(list)
    for index, column in columns.items():
        pools[str(column.statistic), WINDOWS[str(column.window)][0] == "last"].append(index)
    summarised: set[tuple[str, int]] = set()
    for kind, statistics in SUMMARIES.items():
        needed = {(name, late): pair[late] for name, pair in statistics.items() for late in (0, 1)}
        if needed.keys() <= pools.keys() and (kind != "range" or summarised):
            summarised |= needed.keys()
            factors = {at: needed[pool] / len(pools[pool]) for pool in needed for at in pools[pool]}
            yield LinearTerm(variable, kind, factors)
    for pool, members in pools.items():
        if pool not in summarised:
            yield LinearTerm(variable, "pool", dict.fromkeys(members, 1 / len(members)))


def input_vectors(prepared: Prepared, terms: Sequence[LinearTerm], shapes: Shapes) -> Vectors:
    """The terms and then the shapes, on the grid. A last column of zeros is for the intercept."""
    transform, raw = prepared.transform, prepared.cohort.features
    count = shapes.heights.shape[2]
    inputs = np.zeros((len(raw), len(terms) + count * len(shapes.features) + 1), np.int16, "F")
    for column, term in enumerate(terms):
        parts = (
            factor * np.nan_to_num(transform.scores(raw, at)) for at, factor in term.factors.items()
        )
        inputs[:, column] = whole_numbers(GRID * sum(parts, np.zeros(len(raw))))
    unlimited = without_limits(transform)
    for number, (index, heights) in enumerate(zip(shapes.features, shapes.heights, strict=True)):
        values, start = (
            along_curve(unlimited.scores(raw, index), KNOTS, heights),
            len(terms) + number * count,
        )
        inputs[:, start : start + count] = whole_numbers(GRID * values)
    return Vectors(inputs, prepared.patients)


def private_mean(vectors: Vectors, counts: Counts, ledger: Ledger, rho: float) -> np.ndarray:
    """The mean input on the grid, drawn towards 0 as far as noise makes it doubtful."""
    bound = 1.5 * GRID * math.sqrt(vectors.width)
    total = vectors.clipped_sum(np.ones((len(vectors.values), 1)), bound)
    answer, unit = ledger.measure("means", total, rho), bound / counts.allowances
    trust = 1 / (1 + (2 * answer.noise * unit / GRID) ** 2)
    mean = trust * unit * answer.values[:, 0]
    return whole_numbers(mean.clip(-COUNT_LIMIT * GRID, COUNT_LIMIT * GRID))
