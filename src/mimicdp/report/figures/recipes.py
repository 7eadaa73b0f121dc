"""The improved recipe against the thesis's, and what each of its parts adds."""

import numpy as np
import pandas as pd

from mimicdp.report.figures.canvas import Canvas
from mimicdp.report.figures.marks import (
    Trace,
    by_epsilon,
    draw_curves,
    draw_dots,
    name_rows,
    note_seeds,
    numbered,
    rows_height,
)
from mimicdp.report.figures.names import number, value_name
from mimicdp.report.figures.scores import SCORE, draw_by_epsilon, score_by_value
from mimicdp.report.figures.style import ZERO
from mimicdp.report.figures.tables import Tables


def recipe(tables: Tables, canvas: Canvas) -> pd.DataFrame:
    rows, pairs = tables.points("recipe"), tables.read("recipe")
    if pairs.empty or pairs.difference.isna().all():
        return score_by_value(tables, canvas, "recipe")
    left, right = canvas.panels(2, height=2.4)
    draw_by_epsilon(tables, canvas, left, rows)
    left.set_title("Best score of each recipe")
    placed = pairs.assign(epsilon=pairs.epsilon_improved, value=pairs.epsilon_thesis.map(number))
    series = [Trace(f"Improved at {e.label}", e.look, e.rows) for e in by_epsilon(tables, placed)]
    draw_curves(canvas, right, series, "ε given to the thesis recipe", measure="difference")
    right.axhline(0, **ZERO)
    right.set(title="Improved minus thesis", ylabel=f"Difference in {tables.metric}")
    note_seeds(canvas, rows, "Bars on the left")
    canvas.note("On the right: 95% paired bootstrap intervals that include the seeds' spread.")
    return pd.concat([rows[SCORE].assign(panel="score"), pairs.assign(panel="difference")])


def _changes(rows: pd.DataFrame, reference: str) -> pd.DataFrame:
    keys = ["epsilon", "variant"]
    whole = rows[keys].join(rows[rows.value == reference].set_index(keys), on=keys)
    change = rows.test_auc - whole.test_auc
    spread = np.hypot(rows.test_auc_sd, whole.test_auc_sd).where(rows.value != reference)
    return rows.assign(change=change, change_sd=spread)


def ablation(tables: Tables, canvas: Canvas) -> pd.DataFrame:
    return _ablation(tables, canvas, "ablation", "improved")


def linear_ablation(tables: Tables, canvas: Canvas) -> pd.DataFrame:
    return _ablation(tables, canvas, "linear_ablation", "linear")


def _ablation(tables: Tables, canvas: Canvas, experiment: str, whole: str) -> pd.DataFrame:
    rows, values = numbered(tables.points(experiment), "value")
    if whole not in values:
        return score_by_value(tables, canvas, experiment)
    rows, names = _changes(rows, whole), [value_name(value) for value in values]
    height = rows_height(names, rows.epsilon.nunique()) + 0.2
    left, right = canvas.panels(2, height=height, share_y=True)
    draw_dots(canvas, left, by_epsilon(tables, rows), "test_auc")
    parts = rows.drop(columns="status").assign(
        low=rows.change - rows.change_sd, high=rows.change + rows.change_sd
    )
    draw_dots(canvas, right, by_epsilon(tables, parts), "change")
    right.axvline(0, **ZERO)
    for ax, name in ((left, tables.score_name), (right, f"Change from the {whole} recipe")):
        name_rows(ax, names)
        ax.set_xlabel(name)
    note_seeds(canvas, rows)
    if rows.change_sd.notna().any():
        canvas.note("A change's bar adds the variances of its two scores.")
    return rows[[*SCORE, "change", "change_sd"]]
