"""What each feature is: a number, a count or an indicator, and of which variable."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Literal

WINDOWS = {
    "all": ("first", 100),
    **{f"{end}{share}": (end, share) for end, share in product(("first", "last"), (10, 25, 50))},
}
STATISTICS = ("min", "max", "mean", "std", "skew", "len")
# Under noise, each further input costs accuracy, and these two carry the least signal.
NOT_POOLED = ("std", "skew")


@dataclass(frozen=True)
class Column:
    """One feature. `variable` is the input column, or the measurement, that it comes from."""

    name: str
    kind: Literal["numeric", "count", "indicator"]
    variable: str
    window: str | None = None
    statistic: str | None = None
    category: str | None = None

    @classmethod
    def numeric(cls, name: str) -> "Column":
        """A column of numbers. One named `variable|window|statistic` is a window statistic."""
        parts = name.rsplit("|", 2)
        if len(parts) == 3 and parts[1] in WINDOWS and parts[2] in STATISTICS:
            return cls.in_window(*parts)
        return cls(name, "numeric", name)

    @classmethod
    def in_window(cls, variable: str, window: str, statistic: str) -> "Column":
        name = f"{variable}|{window}|{statistic}"
        return cls(name, "count" if statistic == "len" else "numeric", variable, window, statistic)

    @classmethod
    def indicator(cls, variable: str, category: str) -> "Column":
        return cls(f"{variable}={category}", "indicator", variable, category=category)


def names_of(columns: Iterable[Column]) -> list[str]:
    return [column.name for column in columns]


def stored_columns(names: Iterable[str], categorical: Sequence[str] = ()) -> list[Column]:
    """The columns of a file that stores only their names, such as features.parquet.

    `categorical` is needed only to split a name such as `a=b=c` at the right place.
    """
    with_equals = [name.casefold() for name in categorical if "=" in name]

    def column(name: str) -> Column:
        if (numeric := Column.numeric(name)).window or "=" not in name:
            return numeric
        variables = (each for each in with_equals if name.startswith(f"{each}="))
        variable = next(variables, name.partition("=")[0])
        return Column.indicator(variable, name.removeprefix(f"{variable}="))

    return [column(name) for name in names]


def pools(columns: Sequence[Column]) -> dict[str, tuple[int, ...]]:
    """The name of each pooled feature, and the positions of the columns that it is the mean of.

    A variable's statistic gets two pools: the early or whole windows, and the late ones. A column
    without a window stays as it is.
    """
    found: dict[str, tuple[int, ...]] = {}
    for position, column in enumerate(columns):
        if column.statistic not in NOT_POOLED:
            name = _pool_of(column)
            found[name] = (*found.get(name, ()), position)
    return {columns[at[0]].name if len(at) == 1 else name: at for name, at in found.items()}


def _pool_of(column: Column) -> str:
    if column.window is None:
        return column.name
    half = "late" if WINDOWS[column.window][0] == "last" else "early"
    return f"{column.variable}|{half}|{column.statistic}"
