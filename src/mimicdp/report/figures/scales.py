"""Where an experiment's values sit on an axis, and which of them get a label."""

import math
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import (
    FixedLocator,
    FuncFormatter,
    Locator,
    LogLocator,
    MaxNLocator,
    NullFormatter,
)

from mimicdp.report.figures.names import value_name, wrap

LOG_RATIO = 20  # values that span this factor get a log axis
WORD_GAP = 0.16  # between the last number and a word such as `full`, in widths of the numbers
ROUND_STEPS = (1, 2, 5, 10)
CHARACTER_WIDTH = 0.64  # of a digit, in font sizes


def numbers_of(values: Iterable[str]) -> dict[str, float]:
    """The values that are numbers, smallest first."""
    parsed = {value: float(pd.to_numeric(value, errors="coerce")) for value in values}
    finite = {value: each for value, each in parsed.items() if math.isfinite(each)}
    return dict(sorted(finite.items(), key=lambda item: item[1]))


class ValueAxis:
    """Numbers run from 0 to 1, linearly or by their logarithm, and words follow them."""

    def __init__(self, values: Iterable[str], log_ratio: float = LOG_RATIO) -> None:
        distinct = list(dict.fromkeys(values))
        self.numbers = numbers_of(distinct)
        self.words = [value for value in distinct if value not in self.numbers]
        x = np.array([*self.numbers.values()])
        self.log = len(x) > 2 and x[0] > 0 and bool(x[-1] / x[0] >= log_ratio)
        x = np.log(x) if self.log else x
        x = (x - x[0]) / (np.ptp(x) or 1) if len(x) else x
        start, gap = (x[-1], WORD_GAP) if len(x) > 1 else (0, 1)
        self.places = dict(zip(self.numbers, x.tolist(), strict=True))
        self.places |= {word: start + gap * n for n, word in enumerate(self.words, start=1)}

    @property
    def span(self) -> float:
        return max(self.places.values()) - min(self.places.values()) or 1

    @property
    def smallest_gap(self) -> float:
        return min(np.diff(sorted(self.places.values())), default=1)

    def apply(self, ax: Axes, name: str) -> None:
        places = [*self.places.values()]
        margin = 0.06 * self.span if len(self.numbers) > 2 else self.smallest_gap / 2 or 0.5
        labels = {self.places[v]: wrap(value_name(v), 13) for v in self._by_importance()}
        ax.set_xlim(min(places) - margin, max(places) + margin)
        ax.xaxis.set_major_locator(RoomyLocator(labels))
        ax.xaxis.set_minor_locator(FixedLocator(places))
        ax.xaxis.set_major_formatter(FuncFormatter(lambda place, _: labels.get(place, "")))
        ax.set_xlabel(f"{name}, log scale" if self.log and name else name)
        ax.grid(False, axis="x")

    def _by_importance(self) -> list[str]:
        numbers = [*self.numbers]
        powers = [v for v, x in self.numbers.items() if x > 0 and math.log10(x).is_integer()]
        return [*self.words, *numbers[:1], *numbers[-1:], *powers, *numbers]


class RoomyLocator(Locator):
    """Ticks at the given places, less those whose label would touch an earlier one."""

    def __init__(self, labels: dict[float, str]) -> None:
        self.labels = labels

    def __call__(self) -> list[float]:
        assert isinstance(self.axis, Axis)
        ax = self.axis.axes
        font_size = float(self.axis.majorTicks[0].label1.get_fontsize()) * ax.figure.dpi / 72
        character = CHARACTER_WIDTH * font_size * np.ptp(ax.get_xlim()) / ax.bbox.width
        kept: dict[float, float] = {}
        for place, label in self.labels.items():
            reach = (max(map(len, label.split("\n"))) + 0.5) * character / 2
            if all(abs(place - other) >= reach + theirs for other, theirs in kept.items()):
                kept[place] = reach
        return sorted(kept)


class RoundLocator(MaxNLocator):
    """Fewer ticks than matplotlib's own choice, which is too tight for labels such as 0.7825."""

    def __call__(self) -> Sequence[float]:
        assert isinstance(self.axis, Axis)
        bins = min(max(self.axis.get_tick_space() * 3 // 4, 3), 8)
        self.set_params(nbins=bins, steps=ROUND_STEPS, min_n_ticks=2)
        return super().__call__()


def use_log(ax: Axes, which: str) -> None:
    """A log axis with plain numbers, since no text is read as mathematics. Call it last."""
    ax.set(**{f"{which}scale": "log"})
    ax.autoscale_view()
    axis = ax.xaxis if which == "x" else ax.yaxis
    low, high = axis.get_view_interval()
    steps = (1,) if high / low > 300 else (1, 3) if high / low > 30 else (1, 2, 5)
    axis.set_major_locator(LogLocator(subs=steps, numticks=7))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axis.set_minor_formatter(NullFormatter())


def open_strip(axes: list[Axes], which: str, share: float) -> None:
    """Free the low end of a shared axis. Its line and its ticks stop short of that strip."""
    axis = axes[0].xaxis if which == "x" else axes[0].yaxis
    low, high = axis.get_view_interval()
    axis.set_ticks([tick for tick in axis.get_majorticklocs() if low <= tick <= high])
    axes[0].set(**{f"{which}lim": (low - (high - low) * share / (1 - share), high)})
    for ax in axes:
        ax.spines["bottom" if which == "x" else "left"].set_bounds(low, high)
        (ax.axvline if which == "x" else ax.axhline)(low, color="#b5b5b5", linewidth=0.5)


def looks_geometric(values: pd.Series) -> bool:
    """Whether a sample spreads more evenly over a log axis than over a linear one."""
    low, middle, high = values.min(), values.median(), values.max()
    return bool(low > 0 and high / low >= LOG_RATIO and middle - low < 0.2 * (high - low))
