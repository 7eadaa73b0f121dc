"""The best score at each value of an experiment."""

import pandas as pd
from matplotlib.axes import Axes

from mimicdp.report.figures.canvas import Canvas, label_outer
from mimicdp.report.figures.marks import (
    Trace,
    by_epsilon,
    by_name,
    draw_curves,
    draw_dots,
    name_rows,
    note_seeds,
    numbered,
    rows_height,
)
from mimicdp.report.figures.names import epsilon_name, number, setting_name, value_name, words, wrap
from mimicdp.report.figures.scales import ValueAxis, numbers_of
from mimicdp.report.figures.style import GREY, GUIDE, HALF_FILLED, HOLLOW, RING
from mimicdp.report.figures.tables import Tables

POINT = ["experiment", "value", "variant", "epsilon", "status"]
SCORE = [*POINT, "test_auc", "test_auc_sd", "seeds"]
CLIPPING_ZOOM, GROUPS_ZOOM = (0.3, 2.0), (1.0, 30.0)
NORMALIZATION_LOOKS = {"none": HOLLOW, "layer": {}, "batch": HALF_FILLED}


def factor_name(tables: Tables, experiment: str) -> str:
    factor = tables.info.factors.get(experiment)
    return setting_name(factor) if factor else words(experiment)


def scores_drawn(canvas: Canvas, rows: pd.DataFrame, *more: str) -> pd.DataFrame:
    note_seeds(canvas, rows)
    return rows[[*SCORE, *more]]


def score_by_value(tables: Tables, canvas: Canvas, experiment: str) -> pd.DataFrame:
    """Curves if the values are mostly numbers, and otherwise a row of dots per value."""
    rows, values = numbered(tables.points(experiment), "value")
    panels, axis = _panels_of(tables, rows), ValueAxis(values)
    name, names = factor_name(tables, experiment), [value_name(value) for value in values]
    as_curves = len(axis.numbers) > 1 and len(axis.words) <= 1
    if as_curves:
        axes = canvas.panels(len(panels), columns=3, share_y=True)
        for ax, series in zip(axes, panels.values(), strict=True):
            draw_curves(canvas, ax, series, name)
        label_outer(axes, y=tables.score_name)
    else:
        height = rows_height(names, max(map(len, panels.values()))) + 0.15
        axes = canvas.panels(len(panels), columns=3, height=height, share_x=True, share_y=True)
        for ax, series in zip(axes, panels.values(), strict=True):
            draw_dots(canvas, ax, series, "test_auc")
            name_rows(ax, names)
        label_outer(axes, x=tables.score_name)
    for ax, variant in zip(axes, panels, strict=True):
        heading = value_name(variant) or ("" if as_curves else name)
        ax.set_title(wrap(heading, 30))
    return scores_drawn(canvas, rows)


def _panels_of(tables: Tables, rows: pd.DataFrame) -> dict[str, list[Trace]]:
    """Colour tells epsilons apart, so variants get a panel each unless nothing is private."""
    if rows.variant.any() and not rows.epsilon.lt(float("inf")).any():
        return {"": by_name(rows, "variant")}
    return {name: by_epsilon(tables, each) for name, each in rows.groupby("variant", sort=False)}


def _with_zoom(
    tables: Tables, canvas: Canvas, rows: pd.DataFrame, name: str, zoom: tuple[float, float]
) -> list[tuple[Axes, ValueAxis]]:
    """All values, and beside them those within `zoom`, if that shows anything new."""
    near = [value for value, x in numbers_of(rows.value).items() if zoom[0] <= x <= zoom[1]]
    views = [rows]
    if 1 < len(near) < rows.value.nunique():
        views.append(rows[rows.value.isin(near)])
    panels = []
    for ax, view in zip(canvas.panels(len(views)), views, strict=True):
        panels.append((ax, draw_curves(canvas, ax, by_epsilon(tables, view), name)))
        ax.set_ylabel(tables.score_name)
    if len(panels) > 1:
        (whole, axis), (zoomed, _) = panels
        whole.axvspan(axis.places[near[0]], axis.places[near[-1]], color="#f1f1f1", zorder=0)
        whole.set_title("All values")
        zoomed.set_title(f"The shaded range, {near[0]} to {near[-1]}")
    return panels


def clipping_bound(tables: Tables, canvas: Canvas) -> pd.DataFrame:
    rows = tables.points("clipping_bound")
    optima = pd.concat([tables.best(each) for _, each in rows.groupby("epsilon")])
    name = factor_name(tables, "clipping_bound")
    for ax, axis in _with_zoom(tables, canvas, rows, name, CLIPPING_ZOOM):
        shown = optima[optima.value.isin([*axis.places])]
        ax.plot(shown.value.map(axis.places), shown.test_auc, **RING)
    canvas.key(f"Best on {tables.selection_split}", RING)
    return scores_drawn(canvas, rows.assign(optimum=rows.index.isin(optima.index)), "optimum")


def group_norm(tables: Tables, canvas: Canvas) -> pd.DataFrame:
    rows = tables.points("group_norm")
    rows = rows.assign(value=rows.value.replace("layer", "1"))
    plain, grouped = rows[rows.value == "none"], rows[rows.value != "none"]
    if grouped.test_auc.isna().all():
        return score_by_value(tables, canvas, "group_norm")
    for ax, _ in _with_zoom(tables, canvas, grouped, "Groups (1 is layer norm)", GROUPS_ZOOM):
        for row in plain.dropna(subset="test_auc").itertuples():
            # Drawn as data, unlike `axhline`, so that the axis leaves room around it.
            color = {"color": tables.look(row.epsilon)["color"]}
            ax.plot(ax.get_xlim(), [row.test_auc] * 2, **GUIDE | color)
            canvas.key(value_name("none"), GUIDE)
    for row in plain[plain.test_auc.isna()].itertuples():
        canvas.note(f"Without normalisation, {epsilon_name(row.epsilon)} is {row.status}.")
    return scores_drawn(canvas, rows)


def layer_norm(tables: Tables, canvas: Canvas) -> pd.DataFrame:
    tables.points("layer_norm")
    rows = tables.points("layer_norm", "width", "non_private")
    kinds = rows.experiment.map({"layer_norm": "layer", "width": "none"}).fillna(rows.variant)
    rows = rows.assign(variant=kinds.replace("", "none"))
    private = rows[rows.experiment != "non_private"]
    views = {"Private": private}
    if len(private) < len(rows):
        loosest = private.epsilon.max()
        views[f"Non-private against {epsilon_name(loosest)}"] = rows[rows.epsilon >= loosest]
    for each in by_epsilon(tables, rows):
        canvas.key(each.label, each.look)
    for ax, (title, view) in zip(canvas.panels(len(views), height=2.5), views.items(), strict=True):
        draw_curves(canvas, ax, _by_normalization(tables, canvas, view), setting_name("width"))
        ax.set(title=title if len(views) > 1 else "", ylabel=tables.score_name)
    return scores_drawn(canvas, rows)


def _by_normalization(tables: Tables, canvas: Canvas, rows: pd.DataFrame) -> list[Trace]:
    series = []
    for kind, group in rows.groupby("variant", sort=False):
        look = NORMALIZATION_LOOKS.get(kind, {"linestyle": "-.", "markerfacecolor": GREY})
        canvas.key(value_name(kind), {"color": GREY, "marker": "o"} | look)
        series += [Trace("", each.look | look, each.rows) for each in by_epsilon(tables, group)]
    return series


def draw_by_epsilon(tables: Tables, canvas: Canvas, ax: Axes, rows: pd.DataFrame) -> None:
    """Epsilon runs along the axis, and each value is a line."""
    rows = rows.assign(budget=rows.epsilon.map(number).replace("inf", "Non-private"))
    draw_curves(canvas, ax, by_name(rows, "value"), "Privacy budget ε", along="budget")
    ax.set_ylabel(tables.score_name)


def activation(tables: Tables, canvas: Canvas) -> pd.DataFrame:
    rows = tables.points("activation")
    draw_by_epsilon(tables, canvas, canvas.panels()[0], rows)
    return scores_drawn(canvas, rows)


def _side_by_side(tables: Tables, canvas: Canvas, experiments: list[str]) -> pd.DataFrame:
    rows = tables.best_variants(*experiments)
    present = [name for name in experiments if name in set(rows.experiment)]
    axes = canvas.panels(len(present), height=2.4, share_y=True)
    for each in by_epsilon(tables, rows):
        canvas.key(each.label, each.look)
    for ax, name in zip(axes, present, strict=True):
        series = by_epsilon(tables, rows[rows.experiment == name])
        title = "Width with layer norm" if name == "layer_norm" else factor_name(tables, name)
        draw_curves(canvas, ax, series, title)
    label_outer(axes, y=tables.score_name)
    return scores_drawn(canvas, rows)


def hyperparameter_sensitivity(tables: Tables, canvas: Canvas) -> pd.DataFrame:
    return _side_by_side(tables, canvas, ["noise_multiplier", "clipping_bound", "batch_size"])


def architecture_sensitivity(tables: Tables, canvas: Canvas) -> pd.DataFrame:
    width = "layer_norm" if "layer_norm" in set(tables.studies.experiment) else "width"
    return _side_by_side(tables, canvas, ["depth", width, "activation"])
