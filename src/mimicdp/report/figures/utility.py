"""The privacy-utility curve: each family's best score by epsilon, and what privacy costs."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from mimicdp.evaluation.families import FROM_FILE, MLPS, REFINED, family_title
from mimicdp.report.figures.canvas import Canvas
from mimicdp.report.figures.marks import offsets
from mimicdp.report.figures.models import in_order
from mimicdp.report.figures.names import number, wrap
from mimicdp.report.figures.scales import ROUND_STEPS, ValueAxis
from mimicdp.report.figures.style import GREY, INK, OPEN_MARK, POINTS_ONLY, ZERO, Look, other_look
from mimicdp.report.figures.tables import NothingToDraw, Tables

HEIGHT = 3.0  # inches
LINE_OF_TEXT = 0.052  # as a share of the panel's height
MARKERS = "osD^vPX*"
LABEL_TEXT = 20  # characters of a baseline's name per line
BUDGET = "Privacy budget ε (smaller is more private)"


def privacy_utility(tables: Tables, canvas: Canvas) -> pd.DataFrame:
    rows = in_order(tables.read("privacy_utility").pipe(_with_private_models))
    private, baselines = rows[np.isfinite(rows.epsilon)], _baselines(rows)
    axis = ValueAxis(private.epsilon.map(number), log_ratio=1)
    private = private.assign(place=private.epsilon.map(number).map(axis.places))
    looks = _looks(private)
    costs = private[private.best].dropna(subset="loss")
    axes = canvas.panels(1 + bool(len(costs)), height=HEIGHT, wide=True, widths=(2, 1))
    _draw_families(canvas, axes[0], private, looks, axis)
    _draw_baselines(axes[0], baselines)
    axes[0].set(title="The best model of each family", ylabel=tables.score_name)
    if len(costs):
        _draw_costs(axes[1], costs, looks, axis)
        _draw_same_model_costs(canvas, axes[1], costs, looks, axis)
        axes[1].set(title="What privacy costs", ylabel=f"Loss in {tables.metric}")
    _explain(tables, canvas, private, baselines)
    return pd.concat([private, baselines])[rows.columns]


def _with_private_models(rows: pd.DataFrame) -> pd.DataFrame:
    if rows.empty or not np.isfinite(rows.epsilon).any():
        raise NothingToDraw("Nothing to draw: no private model has been trained.")
    return rows


def _looks(private: pd.DataFrame) -> dict[str, Look]:
    """The family that leads on the selection split comes first, and gets the darkest colour."""
    families = private.groupby("family").selection_rank.mean().sort_values(kind="stable").index
    released = {*private.family[private.selection_rank.isna()]}
    return {
        name: other_look(index)
        | {"marker": MARKERS[index % len(MARKERS)], "markersize": 4.2, "linewidth": 1.4}
        | ({"linestyle": ":"} if name in released else {})
        for index, name in enumerate(families)
    }


def _baselines(rows: pd.DataFrame) -> pd.DataFrame:
    """One line stands for all non-private MLPs: the one that is best on the selection split."""
    rows = rows[~np.isfinite(rows.epsilon)]
    mlps = rows[rows.family.isin([*MLPS])].sort_values("selection_rank")
    return rows.drop(mlps.index[1:]).sort_values("auc")


def _apply(axis: ValueAxis, ax: Axes, name: str, margin: float = 0.1) -> None:
    axis.apply(ax, "")
    ax.set_xlabel(name)
    ax.set_xlim((-margin, 1 + margin) if len(axis.places) > 1 else (-0.6, 0.6))
    ax.yaxis.set_major_locator(MaxNLocator(9, steps=ROUND_STEPS))


def _draw_families(
    canvas: Canvas, ax: Axes, rows: pd.DataFrame, looks: dict[str, Look], axis: ValueAxis
) -> None:
    step = min(0.028, 0.4 * axis.smallest_gap / len(looks))
    for (family, look), shift in zip(looks.items(), offsets(len(looks), step), strict=True):
        line = rows[rows.family == family]
        x, color = line.place + shift, look["color"]
        ax.vlines(x, line.low, line.high, color=color, linewidth=1, alpha=0.45)
        ax.plot(x, line.auc, zorder=3, **look)
        canvas.key(family_title(family, family), look)
    _apply(axis, ax, BUDGET)


def _draw_baselines(ax: Axes, rows: pd.DataFrame) -> None:
    """A line across the panel for each, which ends in its interval and then in its name."""
    if rows.empty:
        return
    left, edge = ax.get_xlim()
    places = edge + 0.06 + 0.03 * np.arange(len(rows))
    right = places[-1] + 0.06
    colors = [INK if best else GREY for best in rows.best]
    ax.axvspan(edge, right, color="#f4f4f4", linewidth=0, zorder=0)
    dashes: Look = {"linestyles": (0, (4, 2.5)), "linewidth": np.where(rows.best, 0.9, 0.5)}
    ax.hlines(rows.auc, left, right, colors=colors, zorder=1, **dashes)
    ax.vlines(places, rows.low, rows.high, colors=colors, linewidth=1, alpha=0.45)
    ax.scatter(places, rows.auc, s=11, c=colors, zorder=3)
    ax.set_xlim(left, right)
    beside: Look = {"xycoords": ax.get_xaxis_transform(), "textcoords": "offset points"}
    heading = "Without privacy" if np.isinf(rows.epsilon).all() else "Baselines"
    ax.annotate(heading, (edge, 1), (0, 6), va="baseline", **beside)
    if np.isinf(rows.epsilon).all():
        ax.annotate("∞", ((edge + right) / 2, 0), (0, -6), ha="center", va="top", **beside)
    _name_baselines(ax, rows, colors)


def _name_baselines(ax: Axes, rows: pd.DataFrame, colors: list[str]) -> None:
    low, high = ax.get_ylim()
    heights = ((rows.auc - low) / (high - low)).to_numpy()
    names = [wrap(_baseline_name(row), LABEL_TEXT) for row in rows.itertuples()]
    sizes = np.array([LINE_OF_TEXT * (name.count("\n") + 1.25) for name in names])
    for name, color, height, y in zip(names, colors, heights, _apart(heights, sizes), strict=True):
        leader = {"arrowstyle": "-", "color": color, "lw": 0.5, "relpos": (0, 0.5), "shrinkB": 0}
        style: Look = {"va": "center", "size": "small", "color": color, "arrowprops": leader}
        ax.annotate(name, (1, height), (1.05, y), xycoords="axes fraction", **style)


def _baseline_name(row: pd.Series) -> str:
    title = "MLP" if row.family in MLPS else family_title(row.family, row.model)
    return f"{title} (ε not stated)" if row.family == FROM_FILE else title


def _apart(wanted: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Rising centres near those wanted, at which things of these sizes do not overlap."""
    packed = sizes.cumsum() - sizes / 2
    slack = wanted - packed
    slack = (np.maximum.accumulate(slack) + np.minimum.accumulate(slack[::-1])[::-1]) / 2
    return packed + slack.clip(0, 1 - sizes.sum())


def _draw_costs(ax: Axes, rows: pd.DataFrame, looks: dict[str, Look], axis: ValueAxis) -> None:
    ax.axhline(0, **ZERO)
    ax.plot(rows.place, rows.loss, color=GREY, linewidth=0.7, alpha=0.6)
    for row in rows.itertuples():
        look = looks[row.family]
        ax.vlines(row.place, row.loss_low, row.loss_high, color=look["color"], lw=1, alpha=0.45)
        ax.plot(row.place, row.loss, **look | POINTS_ONLY)
        if axis.smallest_gap > 0.24:
            text, top = f"{row.loss:.3f}".replace("-", "−"), (row.place, row.loss_high)
            ax.annotate(text, top, (0, 2), textcoords="offset points", ha="center", size="small")
    ax.margins(y=0.1)
    _apply(axis, ax, "Privacy budget ε", margin=0.2)


def _draw_same_model_costs(
    canvas: Canvas, ax: Axes, rows: pd.DataFrame, looks: dict[str, Look], axis: ValueAxis
) -> None:
    """Hollow marks, where a model's own kind is not the best without privacy."""
    for row in rows[rows.same_model.notna() & (rows.same_model != rows.reference)].itertuples():
        look, x = looks[row.family], row.place + min(0.12, 0.3 * axis.smallest_gap)
        ax.vlines(x, row.same_model_low, row.same_model_high, color=look["color"], lw=1, alpha=0.45)
        ax.plot(x, row.same_model_loss, **look | OPEN_MARK)
        key = OPEN_MARK | {"marker": "o", "color": GREY}
        canvas.key("Loss against the same kind of model", key)


def _explain(
    tables: Tables, canvas: Canvas, private: pd.DataFrame, baselines: pd.DataFrame
) -> None:
    seeds = " to ".join(map(str, sorted({private.seeds.min(), private.seeds.max()})))
    canvas.note(f"Models are chosen on the {tables.selection_split} split.")
    if seeds == "1":
        canvas.note("One seed. Bars: 95% intervals over test patients.")
    else:
        canvas.note(
            f"Points: means of {seeds} seeds. Bars: 95% intervals over test patients and seeds."
        )
    for row in baselines[baselines.best].itertuples():
        reference = f"the best non-private model ({_baseline_name(row)})"
        canvas.note(f"Right: {reference} minus the best private one, paired by patient.")
    canvas.note("A study's ε covers one training, not the tuning.")
    if private.selection_rank.isna().any():
        canvas.note("Dotted: the recipe of mimicdp release, whose ε is a total for each patient.")
    if used := ", ".join(private.refinements[private.family == REFINED]):
        canvas.note(f"Refined training uses some of: {', '.join(dict.fromkeys(used.split(', ')))}.")
