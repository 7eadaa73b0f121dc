"""Checks on epsilon: what tuning costs, the audit, and the membership test."""

import numpy as np
import pandas as pd

from mimicdp.report.figures.canvas import Canvas
from mimicdp.report.figures.marks import (
    Trace,
    by_epsilon,
    draw_dots,
    name_rows,
    numbered,
    rows_height,
)
from mimicdp.report.figures.models import MODEL_TEXT, in_order
from mimicdp.report.figures.names import epsilon_name, model_name, words
from mimicdp.report.figures.scales import use_log
from mimicdp.report.figures.style import ALERT, GREY, GUIDE, INK, POINTS_ONLY, Look
from mimicdp.report.figures.tables import NothingToDraw, Tables

BOUNDS = {"epsilon_composed": "", "epsilon_repeat_and_select": ", only the best released"}
CONTROL: Look = POINTS_ONLY | {"marker": "X", "markersize": 5, "markeredgewidth": 0, "color": ALERT}
LIMIT: Look = POINTS_ONLY | {"marker": "|", "markersize": 7, "markeredgewidth": 1.2, "color": INK}


def _costs(tables: Tables) -> pd.DataFrame:
    studies = tables.required("tuning_cost", "a private experiment")
    costs = studies.melt(["experiment", "epsilon"], [*BOUNDS], "bound", "cost")
    costs = costs[np.isfinite(costs.cost) & (costs.cost > 0)]
    if costs.empty:
        raise NothingToDraw("Nothing to draw: no private study has trained a model.")
    groups = costs.groupby(["bound", "experiment", "epsilon"], sort=False, dropna=False)
    table = groups.cost.agg(studies="size", median="median", low="min", high="max").reset_index()
    # An experiment's two bounds become neighbours.
    return table.iloc[np.argsort(pd.factorize(table.experiment)[0], kind="stable")]


def tuning_cost(tables: Tables, canvas: Canvas) -> pd.DataFrame:
    costs = _costs(tables)
    named = costs.assign(name=costs.experiment.map(words) + costs.bound.map(BOUNDS))
    rows, names = numbered(named, "name")
    series = by_epsilon(tables, rows)
    (ax,) = canvas.panels(height=rows_height(names, min(len(series), 5), 45), wide=True)
    draw_dots(canvas, ax, series, "median")
    name_rows(ax, names, 45)
    for epsilon in sorted(set(costs.epsilon.dropna())):
        color = {"color": tables.look(epsilon)["color"]}
        ax.plot([epsilon] * 2, ax.get_ylim(), **GUIDE | color)
        canvas.key("Budget of one training", GUIDE)
    use_log(ax, "x")
    ax.set_xlabel("ε of a whole study, log scale")
    canvas.note("Median and range over studies, all trainings composed.")
    if costs.bound.nunique() > 1:
        canvas.note("“Only the best released” is Papernot and Steinke's bound for a random search.")
    return costs


def audit(tables: Tables, canvas: Canvas) -> pd.DataFrame:
    table = tables.required("audit", "audit").sort_values("epsilon")
    rows, names = table.assign(row=range(len(table))), [epsilon_name(e) for e in table.epsilon]
    (ax,) = canvas.panels(height=rows_height(names, 4))
    series = [Trace("", each.look, each.rows) for each in by_epsilon(tables, rows)]
    colors = [each.look["color"] for each in series]
    ax.barh(rows.row, rows.epsilon, 0.55, color=colors, alpha=0.25, linewidth=0)
    ax.plot(rows.lower_bound_without_noise, rows.row, **CONTROL)
    draw_dots(canvas, ax, series, "lower_bound", dodge=False)
    canvas.key("Claimed ε", {"color": GREY, "alpha": 0.3, "lw": 6, "solid_capstyle": "butt"})
    canvas.key("Lower bound", POINTS_ONLY | {"marker": "o", "color": GREY})
    canvas.key("Bound without noise", CONTROL)
    name_rows(ax, names)
    ax.set_xlabel("ε")
    ax.set_xlim(left=-0.025 * ax.get_xlim()[1])
    canvas.note(
        f"Bounds hold at 95% confidence, from one training with {table.canaries.max():,} canaries. "
        "The noiseless control shows how much this audit can detect."
    )
    return table[["epsilon", "lower_bound", "lower_bound_without_noise", "canaries"]]


def membership(tables: Tables, canvas: Canvas) -> pd.DataFrame:
    table = tables.read("membership")
    if table.empty:
        raise NothingToDraw("Nothing to draw: this needs a trained network and 30 test rows.")
    rows, _ = numbered(in_order(table), "model")
    names = [model_name(row) for row in rows.drop_duplicates("model").itertuples()]
    rates = rows.groupby("false_positive_rate")
    axes = canvas.panels(
        rates.ngroups, height=rows_height(names, text=MODEL_TEXT) + 0.2, share_y=True
    )
    for ax, (rate, tests) in zip(axes, rates, strict=True):
        series = [Trace("", each.look, each.rows) for each in by_epsilon(tables, tests)]
        draw_dots(canvas, ax, series, "true_positive_rate", dodge=False)
        end = min(max(3 * rate, tests.true_positive_rate.max()), 1)
        limited = tests[np.isfinite(tests.epsilon) & (tests.limit <= end)]
        ax.plot(limited.limit, limited.row, **LIMIT)
        ax.axvline(rate, **GUIDE)
        name_rows(ax, names, text=MODEL_TEXT)
        ax.set(title=f"At {100 * rate:g}% false positives", xlim=(-0.04 * end, 1.06 * end))
        ax.set_xlabel("True-positive rate")
        ax.xaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
    canvas.key("Chance", GUIDE)
    canvas.key("Most that ε allows, where within the panel", LIMIT)
    canvas.note(
        "First seed's models. The threshold comes from the test split, so low rates rest on few "
        "rows and can pass the limit by chance."
    )
    return table.drop(columns="attack_auc")
