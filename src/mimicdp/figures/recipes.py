"""The improved recipe against the thesis's, and what each of its parts adds."""

import numpy as np
import pandas as pd

from mimicdp.figures.marks import (
    Series,
    by_epsilon,
    draw_curves,
    draw_dots,
    name_rows,
    note_seeds,
    numbered,
    rows_height,
)
from mimicdp.figures.names import number, value_name
from mimicdp.figures.scores import SCORE, draw_by_epsilon, score_by_value
from mimicdp.figures.sheet import Sheet
from mimicdp.figures.style import ZERO
from mimicdp.figures.tables import Tables


def recipe(tables: Tables, sheet: Sheet) -> pd.DataFrame:
    rows, pairs = tables.points("recipe"), tables.read("recipe")
    if pairs.empty or pairs.difference.isna().all():
        return score_by_value(tables, sheet, "recipe")
    left, right = sheet.panels(2, height=2.4)
    draw_by_epsilon(tables, sheet, left, rows)
    left.set_title("Best score of each recipe")
    placed = pairs.assign(epsilon=pairs.epsilon_improved, value=pairs.epsilon_thesis.map(number))
    series = [Series(f"Improved at {e.label}", e.look, e.rows) for e in by_epsilon(tables, placed)]
    draw_curves(sheet, right, series, "ε given to the thesis recipe", measure="difference")
    right.axhline(0, **ZERO)
    right.set(title="Improved minus thesis", ylabel=f"Difference in {tables.metric}")
    note_seeds(sheet, rows, "Bars on the left")
    sheet.note("On the right: 95% paired bootstrap intervals that include the seeds' spread.")
    return pd.concat([rows[SCORE].assign(panel="score"), pairs.assign(panel="difference")])


def _changes(rows: pd.DataFrame, reference: str) -> pd.DataFrame:
    keys = ["epsilon", "variant"]
    whole = rows[keys].join(rows[rows.value == reference].set_index(keys), on=keys)
    change = rows.test_auc - whole.test_auc
    spread = np.hypot(rows.test_auc_sd, whole.test_auc_sd).where(rows.value != reference)
    return rows.assign(change=change, change_sd=spread)


def ablation(tables: Tables, sheet: Sheet) -> pd.DataFrame:
    return _ablation(tables, sheet, "ablation", "improved")


def linear_ablation(tables: Tables, sheet: Sheet) -> pd.DataFrame:
    return _ablation(tables, sheet, "linear_ablation", "linear")


def _ablation(tables: Tables, sheet: Sheet, experiment: str, whole: str) -> pd.DataFrame:
    rows, values = numbered(tables.points(experiment), "value")
    if whole not in values:
        return score_by_value(tables, sheet, experiment)
    rows, names = _changes(rows, whole), [value_name(value) for value in values]
    height = rows_height(names, rows.epsilon.nunique()) + 0.2
    left, right = sheet.panels(2, height=height, share_y=True)
    draw_dots(sheet, left, by_epsilon(tables, rows), "test_auc")
    parts = rows.drop(columns="status").assign(
        low=rows.change - rows.change_sd, high=rows.change + rows.change_sd
    )
    draw_dots(sheet, right, by_epsilon(tables, parts), "change")
    right.axvline(0, **ZERO)
    for ax, name in ((left, tables.score_name), (right, f"Change from the {whole} recipe")):
        name_rows(ax, names)
        ax.set_xlabel(name)
    note_seeds(sheet, rows)
    if rows.change_sd.notna().any():
        sheet.note("A change's bar adds the variances of its two scores.")
    return rows[[*SCORE, "change", "change_sd"]]
