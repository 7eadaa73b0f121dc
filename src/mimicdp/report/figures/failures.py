"""Points without a score. They sit in a strip beyond the axis, where none can be read as one."""

from collections import Counter

import pandas as pd
from matplotlib.axes import Axes

from mimicdp.report.figures.canvas import Canvas
from mimicdp.report.figures.style import INK, POINTS_ONLY, Look

MARKERS = {"infeasible": "x", "diverged": "+"}
LEVEL = 0.05  # the share of a panel that one mark takes


def mark_failures(
    canvas: Canvas, ax: Axes, series: list[tuple[str, pd.DataFrame]], measure: str, which: str
) -> None:
    """Each series is a colour and rows with a `place`; `which` is the axis of the scores."""
    taken: Counter[float] = Counter()
    transform = ax.get_xaxis_transform() if which == "y" else ax.get_yaxis_transform()
    for color, rows in series:
        if "status" not in rows:
            continue
        for status, failed in rows[rows[measure].isna()].groupby("status"):
            look: Look = POINTS_ONLY | {"marker": MARKERS.get(status, "1"), "markersize": 4.2}
            canvas.key(f"{status[:1].upper()}{status[1:]} (no score)", look | {"color": INK})
            # Series that fail at the same place are stacked.
            levels = [LEVEL * (taken[place] + 0.75) for place in failed.place]
            taken.update(set(failed.place))
            points = (failed.place, levels) if which == "y" else (levels, failed.place)
            ax.plot(*points, transform=transform, color=color, **look)
    if taken:
        canvas.strips[ax] = which, min(LEVEL * (max(taken.values()) + 0.5), 0.6)
