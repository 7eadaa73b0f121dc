"""Comparing the values of new rows with those on which a model was trained."""

import numpy as np

from mimicdp.core.errors import InputError
from mimicdp.data.checks import missing_codes
from mimicdp.data.cohort import Cohort
from mimicdp.data.reading.layout import key
from mimicdp.data.reading.sheet import listed
from mimicdp.data.transform import Transform

FEWEST_ROWS = 20  # fewer patients may well be unusual
# These are distances from training's centre, in units of training's scale.
SHIFTED, BUNCHED, IMPOSSIBLE, IMPOSSIBLE_IN_A_TAIL = 3, 1, 10, 100


def refuse_missing_codes(transform: Transform, cohort: Cohort, confirmed: tuple[str, ...]) -> None:
    """Refuse a code such as -999 that lies far from the new values and from training's."""
    found = [
        column.variable if column.window else column.name
        for index, column in enumerate(transform.columns)
        if column.kind != "count" and column.statistic in (None, "min", "max")
        for code in missing_codes(cohort.features[:, index], cohort.owners)
        if _is_impossible(transform, index, code.value)
    ]
    if names := [name for name in dict.fromkeys(found) if key(name) not in map(key, confirmed)]:
        raise InputError(
            f"{cohort.name}: {listed(names)} holds a code such as -999 or 999, far from all values "
            "that the model was trained on. If it marks a missing value, empty those cells. If "
            "it is a true value, name the column in --confirm, or in confirmed= from Python."
        )


def _is_impossible(transform: Transform, index: int, value: float) -> bool:
    """Amounts that are mostly close to 0, such as costs, may have a long tail of true values."""
    zero, distance = _distances(transform, index, np.array([0, value]))
    in_a_tail = value > 0 and zero > -2
    return abs(distance) > (IMPOSSIBLE_IN_A_TAIL if in_a_tail else IMPOSSIBLE)


def unlike_training(transform: Transform, cohort: Cohort) -> dict[str, str]:
    """Each variable whose values are unlike those of training, and in what way.

    A variable with windows is judged by its overall mean. An hourly model's are not judged.
    """
    reasons: dict[str, str] = {}
    if len(cohort) < FEWEST_ROWS or cohort.feature_names != [c.name for c in transform.columns]:
        return reasons
    for index, column in enumerate(transform.columns):
        overall = (column.window, column.statistic) in ((None, None), ("all", "mean"))
        if column.kind == "numeric" and overall and transform.factor[index]:
            reasons[column.variable] = _difference(transform, index, cohort.features[:, index])
    return {variable: reason for variable, reason in reasons.items() if reason}


def _difference(transform: Transform, index: int, values: np.ndarray) -> str:
    known = values[~np.isnan(values)]
    if not len(known):
        return "is empty"
    if len(known) < FEWEST_ROWS / 2 or np.isin(known, (0, 1)).all():
        return ""
    low, middle, high = np.quantile(_distances(transform, index, known), [0.25, 0.5, 0.75])
    # In a larger unit, positive values crowd together, only a little below training's centre.
    if abs(middle) > SHIFTED or (abs(middle) > max(BUNCHED, 4 * (high - low)) and high > low):
        return f"is much {'higher' if middle > 0 else 'lower'}, perhaps in another unit"
    return ""


def _distances(transform: Transform, index: int, values: np.ndarray) -> np.ndarray:
    """The scores of these values, without the limit."""
    if transform.logarithmic[index]:
        values = np.sign(values) * np.log1p(np.abs(values))
    return (values - transform.centre[index]) * transform.factor[index]
