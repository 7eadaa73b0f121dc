"""Which columns `features: pooled` averages. It follows from the columns' names alone."""

from collections.abc import Sequence

from mimicdp.data.windows import STATISTICS, WINDOWS

# Under noise, each further input costs accuracy, and these two carry the least signal.
LEFT_OUT = ("std", "skew")


def pools(columns: Sequence[str]) -> dict[str, tuple[int, ...]]:
    """The name of each pooled feature, and the positions of the columns that it is the mean of.

    A variable's statistic gets two pools: the early or whole windows, and the late ones. A column
    that is not named `variable|window|statistic` stays as it is.
    """
    found: dict[str, tuple[int, ...]] = {}
    for position, column in enumerate(columns):
        if (name := _pool_of(column)) is not None:
            found[name] = (*found.get(name, ()), position)
    return {columns[each[0]] if len(each) == 1 else name: each for name, each in found.items()}


def _pool_of(column: str) -> str | None:
    parts = column.rsplit("|", 2)
    if len(parts) < 3 or parts[1] not in WINDOWS or parts[2] not in STATISTICS:
        return column
    variable, window, statistic = parts
    if statistic in LEFT_OUT:
        return None
    return f"{variable}|{'late' if WINDOWS[window][0] == 'last' else 'early'}|{statistic}"
