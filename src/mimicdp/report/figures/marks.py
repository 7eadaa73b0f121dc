"""Estimates with their ranges: as curves over values, or as dots in named rows.

A series' rows hold the estimate and, if it has a range, `low` and `high`. A row without an
estimate is marked beside the axis, with its `status` in the legend.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from mimicdp.report.figures.canvas import Canvas
from mimicdp.report.figures.failures import mark_failures
from mimicdp.report.figures.names import epsilon_name, value_name, wrap
from mimicdp.report.figures.scales import ROUND_STEPS, RoundLocator, ValueAxis
from mimicdp.report.figures.style import POINTS_ONLY, Look, other_look
from mimicdp.report.figures.tables import Tables

ROW_TEXT = 28  # characters of a row's name per line


@dataclass(frozen=True)
class Trace:
    label: str
    look: Look
    rows: pd.DataFrame


def by_epsilon(tables: Tables, rows: pd.DataFrame) -> list[Trace]:
    groups = rows.groupby("epsilon", dropna=False)
    return [Trace(epsilon_name(each), tables.look(each), group) for each, group in groups]


def by_name(
    rows: pd.DataFrame, column: str, name: Callable[[str], str] = value_name
) -> list[Trace]:
    groups = enumerate(rows.groupby(column, sort=False))
    return [Trace(name(each), other_look(index), group) for index, (each, group) in groups]


def offsets(count: int, step: float) -> np.ndarray:
    return (np.arange(count) - (count - 1) / 2) * step


def _ranges(rows: pd.DataFrame) -> list[pd.Series]:
    known = rows.reindex(columns=["place", "low", "high"]).dropna()
    return [known.place, known.low, known.high]


def draw_curves(
    canvas: Canvas,
    ax: Axes,
    series: list[Trace],
    name: str,
    *,
    along: str = "value",
    measure: str = "test_auc",
) -> ValueAxis:
    """A line joins neighbouring numbers. It breaks at a point without a score, and skips words."""
    axis = ValueAxis(value for each in series for value in each.rows[along])
    for each in series:
        canvas.key(each.label, each.look)
    # Numbers are not moved sideways: that would misstate them.
    shifts = offsets(len(series), min(0.12, 0.6 / len(series)) * axis.smallest_gap)
    placed = []
    for each, shift in zip(series, shifts, strict=True):
        places, is_word = each.rows[along].map(axis.places), each.rows[along].isin(axis.words)
        rows = each.rows.assign(place=places + shift * is_word)
        line, apart = rows[~is_word].sort_values("place"), rows[is_word]
        ax.plot(line.place, line[measure], **each.look)
        ax.plot(apart.place, apart[measure], **each.look | POINTS_ONLY)
        ax.vlines(*_ranges(rows), color=each.look["color"], linewidth=0.8, alpha=0.7, zorder=1.5)
        placed.append((each.look["color"], rows.assign(place=places)))
    mark_failures(canvas, ax, placed, measure, "y")
    axis.apply(ax, name)
    ax.yaxis.set_major_locator(MaxNLocator(8, steps=ROUND_STEPS))
    return axis


def rows_height(names: list[str], series: int = 1, text: int = ROW_TEXT) -> float:
    """The inches that a panel of dots needs, with its axis."""
    lines = max(wrap(name, text).count("\n") + 1 for name in names)
    return 0.55 + max(len(names) * max(0.04 + 0.11 * lines, 0.05 + 0.055 * series), 0.7)


def name_rows(ax: Axes, names: list[str], text: int = ROW_TEXT) -> None:
    ax.set_yticks(range(len(names)), [wrap(name, text) for name in names], linespacing=1)
    ax.set_ylim(len(names) - 0.5, -0.5)
    ax.tick_params(axis="y", length=0)
    ax.grid(False, axis="y")
    ax.xaxis.set_major_locator(RoundLocator())
    for row in range(1, len(names), 2):
        ax.axhspan(row - 0.5, row + 0.5, color="#f4f4f4", linewidth=0, zorder=0)


def draw_dots(
    canvas: Canvas, ax: Axes, series: list[Trace], measure: str, *, dodge: bool = True
) -> None:
    """Each row's `row` is the number of its line in the panel, from the top."""
    for each in series:
        canvas.key(each.label, each.look | POINTS_ONLY)
    shifts = offsets(len(series), min(0.3, 0.8 / len(series)) * dodge)
    placed = []
    for each, shift in zip(series, shifts, strict=True):
        rows = each.rows.assign(place=each.rows.row + shift)
        ax.hlines(*_ranges(rows), color=each.look["color"], linewidth=0.9)
        ax.plot(rows[measure], rows.place, **each.look | POINTS_ONLY)
        placed.append((each.look["color"], rows))
    mark_failures(canvas, ax, placed, measure, "x")


def numbered(rows: pd.DataFrame, column: str) -> tuple[pd.DataFrame, list[str]]:
    """Give each distinct entry of the column a row, in order of appearance."""
    codes, names = pd.factorize(rows[column])
    return rows.assign(row=codes), list(names)


def note_seeds(canvas: Canvas, rows: pd.DataFrame, what: str = "Bars") -> None:
    counts = rows.seeds[rows.test_auc_sd.notna()]
    if counts.empty:
        canvas.note("One seed, so no spread is shown.")
    else:
        seeds = " to ".join(f"{count:.0f}" for count in sorted({counts.min(), counts.max()}))
        canvas.note(f"{what}: ± 1 standard deviation over {seeds} seeds.")
