"""The page of one figure: panels, the legend above them, and notes and the data's name below."""

import math
import textwrap
from itertools import chain
from typing import Any

from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.legend import Legend
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle
from matplotlib.text import Text

from mimicdp.config.settings import Plot
from mimicdp.report.figures.names import wrap
from mimicdp.report.figures.scales import open_strip
from mimicdp.report.figures.style import ALERT, GREY, INK, Look

SINGLE_COLUMN, DOUBLE_COLUMN, PAD = 3.4, 7.0, 0.04  # inches
USUAL_FONT_SIZE, LARGEST_FONT_IN_COLUMN = 8, 9


def label_outer(axes: list[Axes], x: str = "", y: str = "") -> None:
    """Name an axis on the panels that show its numbers."""
    for ax in axes:
        for axis, name in ((ax.xaxis, x), (ax.yaxis, y)):
            if name and axis.majorTicks[0].label1.get_visible():
                axis.set_label_text(name)


class Canvas:
    def __init__(self, plot: Plot) -> None:
        self.font_size = plot.font_size
        self.layout = ConstrainedLayoutEngine(w_pad=PAD, h_pad=PAD)
        self.figure = Figure(dpi=plot.dpi, layout=self.layout)
        FigureCanvasAgg(self.figure)
        self.keys: dict[str, Look] = {}
        self.notes: list[str] = []
        self.strips: dict[Axes, tuple[str, float]] = {}  # an axis, and the share to free below it

    def panels(
        self,
        count: int = 1,
        *,
        columns: int = 4,
        height: float = 2.2,
        wide: bool = False,
        share_x: bool = False,
        share_y: bool = False,
        widths: tuple[float, ...] = (),
    ) -> list[Axes]:
        """`height` is that of one row of panels, in inches at the usual font size."""
        rows = math.ceil(count / columns)
        self._resize(wide=wide or count > 1, height=height * rows)
        shape = rows, math.ceil(count / rows)
        grid = self.figure.subplots(*shape, sharex=share_x, sharey=share_y, squeeze=False)
        axes = list(grid.flat)
        axes[0].get_gridspec().set_width_ratios(widths[:count] or None)
        for index in range(count, len(axes)):
            axes[index].remove()
            axes[index - shape[1]].tick_params(labelbottom=True)
        return axes[:count]

    def _resize(self, *, wide: bool, height: float) -> None:
        # Type too large for a column is meant for a slide or a poster, so the figure grows.
        growth = max(self.font_size / LARGEST_FONT_IN_COLUMN, 1)
        width = (DOUBLE_COLUMN if wide else SINGLE_COLUMN) * growth
        self.figure.set_size_inches(width, height * max(self.font_size / USUAL_FONT_SIZE, 1))

    def key(self, label: str, look: Look) -> None:
        if label:
            self.keys.setdefault(label, look)

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def sentence(self, text: str) -> None:
        """Stand in for a figure that has nothing to draw."""
        (ax,) = self.panels(height=1.0)
        ax.set_axis_off()
        lines = textwrap.fill(text, int(self.figure.get_figwidth() * 72 / (0.6 * self.font_size)))
        ax.text(0.5, 0.5, lines, ha="center", va="center", in_layout=False)

    def finish(self, label: str, *, synthetic: bool) -> None:
        """Add height for the legend and the footer, so that the panels keep theirs."""
        stamp = self._stamp(label, synthetic=synthetic)
        notes = self._footer_text(" ".join(self.notes), color=GREY)
        band = self._inches(stamp)[1] + 2 * PAD
        footer = band + (self._inches(notes)[1] + 1.5 * PAD if self.notes else 0)
        header = self._inches(self._legend())[1] if self.keys else 0
        height = self.figure.get_figheight() + header + footer
        self.figure.set_figheight(height)
        notes.set_y(band + PAD)
        if synthetic:
            self.figure.add_artist(Rectangle((0, 0), 1, band / height, color=ALERT, zorder=0))
        self.layout.set(rect=(0, footer / height, 1, 1 - footer / height))
        self.figure.align_xlabels()
        # Laid out once, the PNG and the PDF agree and neither pays for it again.
        self.layout.execute(self.figure)
        self.figure.set_layout_engine(None)
        self._open_strips()

    def _open_strips(self) -> None:
        """Panels that share an axis get one strip, the widest that any of them needs."""
        done: set[Axes] = set()
        for ax, (which, share) in sorted(self.strips.items(), key=lambda item: -item[1][1]):
            if ax not in done:
                shared = ax.get_shared_x_axes() if which == "x" else ax.get_shared_y_axes()
                done.update(siblings := shared.get_siblings(ax))
                open_strip(siblings, which, share)

    def _stamp(self, label: str, *, synthetic: bool) -> Text:
        if synthetic:
            return self._footer_text(f"SYNTHETIC DATA: {label}", color="white", weight="bold")
        return self._footer_text(f"Data: {label}", color=INK)

    def _footer_text(self, text: str, **style: Any) -> Text:
        size, inches = self.font_size * 0.8, self.figure.dpi_scale_trans
        placed = self.figure.text(PAD, PAD, text, size=size, va="bottom", transform=inches, **style)
        room, characters = self.figure.get_figwidth() - 2 * PAD, len(text)
        while (width := self._inches(placed)[0]) > room:
            characters = min(int(characters * room / width), characters - 1)
            placed.set_text(textwrap.fill(text, characters))
        return placed

    def _inches(self, artist: Text | Legend) -> tuple[float, float]:
        box = artist.get_window_extent()
        return box.width / self.figure.dpi, box.height / self.figure.dpi

    def _legend(self) -> Legend:
        """In as few rows as fit the width."""
        count = len(self.keys)
        for columns in sorted({math.ceil(count / rows) for rows in range(1, count + 1)})[::-1]:
            legend = self._legend_in(columns)
            if columns > 1 and self._inches(legend)[0] > self.figure.get_figwidth() - 2 * PAD:
                legend.remove()
            else:
                break
        return legend

    def _legend_in(self, columns: int) -> Legend:
        # Matplotlib fills a legend column by column, and people read it row by row.
        labels = list(chain.from_iterable([*self.keys][i::columns] for i in range(columns)))
        handles = [Line2D([], [], **self.keys[label]) for label in labels]
        blanks = [" "] * len(labels)
        legend = self.figure.legend(handles, blanks, loc="outside upper center", ncols=columns)
        # Set afterwards, because a label that starts with an underscore would be dropped.
        for text, label in zip(legend.get_texts(), labels, strict=True):
            text.set_text(wrap(label, 44))
        return legend
