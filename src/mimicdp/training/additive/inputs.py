"""From raw features to the model's inputs: limited standard scores, pooled and centred."""

import math
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from mimicdp.data.pooling import pools
from mimicdp.data.windows import STATISTICS, WINDOWS
from mimicdp.privacy.ledger import Ledger
from mimicdp.privacy.sums import Vectors
from mimicdp.training.additive.scales import LIMIT, ColumnScale, private_scales

GRID = 256  # steps to one standard score
COUNT_LIMIT = 8.0  # of log(1 + n)
INDICATOR, COUNT = ColumnScale(0.0, 0.5), ColumnScale(0.0, 1.0)
CONSTANT = 0.3  # the intercept's input, in row norms
_WINDOW = re.compile(rf"(.*)\|({'|'.join(WINDOWS)})\|({'|'.join(STATISTICS)})")


@dataclass(frozen=True)
class Scores:
    """How each feature becomes a score. A missing value scores 0."""

    logarithmic: np.ndarray
    centre: np.ndarray
    scale: np.ndarray
    limit: np.ndarray

    def of(self, features: np.ndarray, index: int) -> np.ndarray:
        values = features[:, index].astype(np.float64)
        if self.logarithmic[index]:
            values = np.log1p(values.clip(0))
        scores = (values - self.centre[index]) / self.scale[index]
        return np.nan_to_num(scores.clip(-self.limit[index], self.limit[index]), copy=False)


def references(names: Sequence[str], indicators: Collection[str]) -> list[int | ColumnScale]:
    """For each feature, the feature whose scale it takes, or its scale where that is public.

    A variable's windows share the scale of its overall mean. Counts enter as log(1 + n).
    """
    position = {name: index for index, name in enumerate(names)}

    def reference(name: str) -> int | ColumnScale:
        if name in indicators:
            return INDICATOR
        if _is_count(name) or position[name] not in used:
            return COUNT
        overall = f"{window[1]}|all|mean" if (window := _WINDOW.fullmatch(name)) else name
        return position.get(overall, position[name])

    used = {index for pool in pools(names).values() for index in pool}
    return [reference(name) for name in names]


def private_scores(
    features: np.ndarray,
    names: Sequence[str],
    sources: list[int | ColumnScale],
    rows_of_patient: np.ndarray,
    ledger: Ledger,
    rho: float,
) -> Scores:
    measured = measured_columns(sources)
    found = private_scales([features[:, index] for index in measured], rows_of_patient, ledger, rho)
    by_column = dict(zip(measured, found, strict=True))
    estimates = [by_column[each] if isinstance(each, int) else each for each in sources]
    counts = np.array([_is_count(name) for name in names])
    return Scores(
        counts,
        np.array([each.centre for each in estimates]),
        np.array([each.scale for each in estimates]),
        np.where(counts, COUNT_LIMIT, LIMIT),
    )


def _is_count(name: str) -> bool:
    return name.endswith("|len") and bool(_WINDOW.fullmatch(name))


def measured_columns(sources: list[int | ColumnScale]) -> list[int]:
    return sorted({each for each in sources if isinstance(each, int)})


def pooled(features: np.ndarray, scores: Scores, groups: Collection[Sequence[int]]) -> np.ndarray:
    """Each pool's mean score on the grid, and a last column of zeros for the intercept's input."""
    inputs = np.zeros((len(features), len(groups) + 1), order="F")
    for column, members in enumerate(groups):
        total = sum(scores.of(features, index) for index in members)
        inputs[:, column] = np.rint(total * (GRID / len(members)))
    return inputs


def private_mean(rows: Vectors, patients: float, ledger: Ledger, rho: float) -> np.ndarray:
    """On the grid, and drawn towards 0 as far as noise makes it doubtful."""
    bound = 1.5 * GRID * math.sqrt(rows.values.shape[1])
    answer = ledger.measure("means", rows.clipped_sum(np.ones((len(rows.values), 1)), bound), rho)
    mean, noise = answer.values[:, 0] * bound / patients, answer.noise * bound / patients
    trust = 1 / (1 + (2 * noise / GRID) ** 2)
    return np.rint((trust * mean).clip(-COUNT_LIMIT * GRID, COUNT_LIMIT * GRID))


def private_norm(rows: Vectors, patients: float, ledger: Ledger, rho: float) -> float:
    """The root mean square of the rows' norms. It errs upwards, which keeps descent stable."""
    bound = 3 * GRID**2 * rows.values.shape[1]
    squares = Vectors(np.ones((len(rows.values), 1)), rows.rows_of_patient)
    answer = ledger.measure(
        "row norm", squares.clipped_sum(rows.squared_norms[:, None], bound), rho
    )
    share = (max(answer.values.item(), 0) + answer.noise) / patients
    return math.sqrt(np.clip(share, 1e-4, 1) * bound)
