"""One style for every figure, and a look for each kind of series."""

import math
from typing import Any

Look = dict[str, Any]  # keyword arguments of a matplotlib line

INK, GREY, ALERT = "#1a1a1a", "#6b6b6b", "#b2182b"

# The first six colours are Okabe and Ito's, which stay apart under colour blindness.
USUAL_EPSILONS = (1, 2, 4, 9)
_EPSILON_COLORS = "#0072b2 #e69f00 #009e73 #cc79a7 #d55e00 #56b4e9 #5d3a9b #8c6d1f #999999"
_EPSILON_MARKERS = "os^Dv<>ph8"
# Series that are not epsilons take Paul Tol's colours, so that none is mistaken for one.
_OTHER_COLORS = "#332288 #44aa99 #aa4499 #999933 #88ccee #882255 #117733"
_OTHER_MARKERS = "dXv<pP>h"

NON_PRIVATE: Look = {"color": INK, "marker": "H"}
UNKNOWN_PRIVACY: Look = {"color": GREY, "marker": "d"}
HOLLOW: Look = {"linestyle": "--", "markerfacecolor": "white"}
HALF_FILLED: Look = {"linestyle": ":", "fillstyle": "left", "markerfacecoloralt": "white"}
GUIDE: Look = {"color": GREY, "linestyle": ":", "linewidth": 0.9, "zorder": 1}
ZERO: Look = GUIDE | {"color": INK, "linestyle": "-", "linewidth": 0.6}
POINTS_ONLY: Look = {"linestyle": "none"}
OPEN_MARK: Look = POINTS_ONLY | {"markerfacecolor": "white"}
RING: Look = POINTS_ONLY | {"marker": "o", "markersize": 9, "fillstyle": "none", "color": INK}


def _look(colors: str, markers: str, slot: int) -> Look:
    """The two cycles differ in length, so a colour comes back with another marker."""
    palette = colors.split()
    return {"color": palette[slot % len(palette)], "marker": markers[slot % len(markers)]}


def epsilon_look(epsilon: float, epsilons: list[float]) -> Look:
    """The usual epsilons keep their look in every run; the others take the next ones in order."""
    if not math.isfinite(epsilon):
        return NON_PRIVATE if epsilon > 0 else UNKNOWN_PRIVACY
    order = [*USUAL_EPSILONS, *sorted({*epsilons, epsilon} - {*USUAL_EPSILONS})]
    return _look(_EPSILON_COLORS, _EPSILON_MARKERS, order.index(epsilon))


def other_look(index: int) -> Look:
    return _look(_OTHER_COLORS, _OTHER_MARKERS, index)


def shades(count: int | None = None) -> Any:
    """That many colours from light to dark, or without a count the whole colour map."""
    import seaborn  # takes a second, which only the figures with ordered colours need spend

    return seaborn.color_palette("mako_r", count, as_cmap=count is None)


def theme(font_size: float) -> dict[str, Any]:
    """Settings for matplotlib, on top of its defaults."""
    small = font_size * 0.875
    return {
        **dict.fromkeys(("text.color", "axes.labelcolor", "axes.edgecolor"), "0.15"),
        **dict.fromkeys(("xtick.color", "ytick.color"), "0.15"),
        **dict.fromkeys(("font.size", "axes.labelsize", "axes.titlesize"), font_size),
        **dict.fromkeys(("xtick.labelsize", "ytick.labelsize", "legend.fontsize"), small),
        **dict.fromkeys(("xtick.major.size", "ytick.major.size"), 3),
        **dict.fromkeys(("xtick.minor.size", "ytick.minor.size"), 1.5),
        **dict.fromkeys(("axes.linewidth", "xtick.major.width", "ytick.major.width"), 0.7),
        **dict.fromkeys(("xtick.minor.width", "ytick.minor.width", "grid.linewidth"), 0.5),
        "font.family": "DejaVu Sans",  # comes with matplotlib, so every machine draws alike
        "text.parse_math": False,
        "text.hinting": "no_hinting",  # text is then as wide in the PDF as in the PNG
        "pdf.fonttype": 42,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.grid": True,
        "axes.axisbelow": True,
        "axes.labelpad": 3,
        "axes.titlelocation": "left",
        "axes.formatter.useoffset": False,
        "grid.color": "#e8e8e8",
        "lines.linewidth": 1.1,
        "lines.solid_capstyle": "round",
        "lines.markersize": 3.8,
        "lines.markeredgewidth": 0.8,
        "legend.frameon": False,
        "legend.columnspacing": 1.1,
        "legend.handletextpad": 0.5,
        "legend.labelspacing": 0.35,
        "legend.borderpad": 0.1,
    }
