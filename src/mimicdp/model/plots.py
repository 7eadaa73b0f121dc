"""The card's small plots, as coordinates for the SVG of its template."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mimicdp.training.additive.effects import Effect

WIDTH, HEIGHT = 220, 140
LEFT, RIGHT, TOP, BOTTOM = 38, 210, 6, 108  # the frame of the axes
MOST_BARS = 8

Point = tuple[float, float]


@dataclass(frozen=True)
class Axis:
    """Maps the values from `low` to `high` onto the coordinates from `start` to `end`."""

    low: float
    high: float
    start: float
    end: float

    def at(self, value: float) -> float:
        share = (value - self.low) / ((self.high - self.low) or 1)
        return round(self.start + share * (self.end - self.start), 1)

    def ticks(self) -> list[tuple[float, str]]:
        """Three to seven round values, each with its coordinate."""
        span = (self.high - self.low) or 1
        power = 10.0 ** math.floor(math.log10(span / 6))
        step = next(each * power for each in (1, 2, 5, 10) if span / (each * power) <= 6.5)
        steps = range(math.ceil(self.low / step), math.floor(self.high / step) + 1)
        return [(self.at(each * step), f"{each * step:.7g}") for each in steps]


@dataclass(frozen=True)
class CardPlot:
    title: str
    x_label: str
    y_label: str
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    guide: tuple[Point, Point]  # no effect, or perfect calibration
    line: list[Point] = field(default_factory=list)
    dots: list[Point] = field(default_factory=list)
    strokes: list[tuple[Point, Point]] = field(default_factory=list)
    left: float = LEFT


def effect_plot(effect: Effect, label: int, title: str, reach: float) -> CardPlot:
    """A variable's change in log odds. Plots with the same `reach` share their scale."""
    heights = effect.log_odds[:, label]
    if effect.kind == "indicator":
        return _category_plot([str(each) for each in effect.values], heights, title, reach)
    values = np.array(effect.values, float)
    x = Axis(values.min(), values.max(), LEFT, RIGHT)
    y = Axis(-reach, reach, BOTTOM, TOP)
    line = [(x.at(value), y.at(each)) for value, each in zip(values, heights, strict=True)]
    unit = "number of records" if effect.kind == "count" else "value"
    guide = (LEFT, y.at(0)), (RIGHT, y.at(0))
    return CardPlot(title, unit, "log odds", x.ticks(), y.ticks(), guide, line)


def _category_plot(names: Sequence[str], heights: np.ndarray, title: str, reach: float) -> CardPlot:
    largest = np.argsort(-np.abs(heights), kind="stable")[:MOST_BARS]
    shown, left = sorted(largest, key=lambda index: -heights[index]), 2.4 * LEFT
    x, y = Axis(-reach, reach, left, RIGHT), Axis(-0.5, len(shown) - 0.5, TOP, BOTTOM)
    dots = [(x.at(heights[index]), y.at(row)) for row, index in enumerate(shown)]
    ticks = [(y.at(row), _shortened(names[index])) for row, index in enumerate(shown)]
    guide = (x.at(0), TOP), (x.at(0), BOTTOM)
    strokes = [((x.at(0), dot[1]), dot) for dot in dots]
    note = f" (largest {len(shown)} of {len(names)})" if len(shown) < len(names) else ""
    return CardPlot(title, f"log odds{note}", "", x.ticks(), ticks, guide, [], dots, strokes, left)


def _shortened(name: str, most: int = 15) -> str:
    return name if len(name) <= most else name[: most - 1] + "…"


def calibration_plot(curve: Sequence[Mapping[str, Any]], title: str) -> CardPlot:
    """The observed share of positives against the predicted risk, with its intervals."""
    top = min(1.05 * max(max(point["risk"], point["high"]) for point in curve), 1)
    x, y = Axis(0, top, LEFT, RIGHT), Axis(0, top, BOTTOM, TOP)

    def at(point: Mapping[str, Any], key: str) -> Point:
        return x.at(point["risk"]), y.at(point[key])

    return CardPlot(
        title,
        "predicted risk",
        "observed",
        x.ticks(),
        y.ticks(),
        ((LEFT, BOTTOM), (RIGHT, TOP)),
        dots=[at(point, "observed") for point in curve],
        strokes=[(at(point, "low"), at(point, "high")) for point in curve],
    )
