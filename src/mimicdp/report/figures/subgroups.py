"""Each subgroup's score, and what privacy costs it."""

import pandas as pd

from mimicdp.report.figures.canvas import Canvas
from mimicdp.report.figures.marks import Trace, draw_dots, name_rows, numbered, rows_height
from mimicdp.report.figures.names import group_name, model_name, words
from mimicdp.report.figures.style import GREY, ZERO
from mimicdp.report.figures.tables import NothingToDraw, Tables

MOST_GROUPS, MOST_COLUMNS, GROUP_TEXT = 8, 8, 44
FEW_CASES = "†"


def subgroups(tables: Tables, canvas: Canvas) -> pd.DataFrame:
    table = tables.read("subgroups")
    if table.empty:
        raise NothingToDraw("Nothing to draw: this needs a trained model and `subgroups`.")
    table = table.astype({"note": object}).fillna({"column": "", "group": "", "note": ""})
    shown = _largest(canvas, table.dropna(subset="model"))
    rows, names = numbered(shown.assign(name=[*map(_name, shown.itertuples())]), "name")
    models = [each for _, each in rows.groupby("model", sort=False)]
    height = rows_height(names, len(models), GROUP_TEXT) + 0.2
    axes = canvas.panels(1 + bool(rows.loss.count()), height=height, wide=True, share_y=True)
    scores = [each.assign(status="too few cases") for each in models]
    draw_dots(canvas, axes[0], _series(tables, scores), "auc")
    axes[0].set(title="Score", xlabel=tables.score_name)
    if len(axes) > 1:
        losses = [each.assign(low=each.loss_low, high=each.loss_high) for each in models]
        draw_dots(canvas, axes[1], _series(tables, losses), "loss")
        axes[1].axvline(0, **ZERO)
        axes[1].set(title="Loss against the non-private model", xlabel=f"Loss in {tables.metric}")
    for ax in axes:
        name_rows(ax, names, GROUP_TEXT)
        for start in rows.groupby("column").row.min().drop("", errors="ignore"):
            ax.axhline(start - 0.5, color=GREY, linewidth=0.5)
    _explain(tables, canvas, table, rows)
    return shown


def _series(tables: Tables, models: list[pd.DataFrame]) -> list[Trace]:
    return [Trace(model_name(m.iloc[0]), tables.look(m.epsilon.iloc[0]), m) for m in models]


def _largest(canvas: Canvas, rows: pd.DataFrame) -> pd.DataFrame:
    rank = rows.groupby(["column", "model"]).patients.rank(method="first", ascending=False)
    shown = rows[(rank <= MOST_GROUPS) & (pd.factorize(rows.column)[0] <= MOST_COLUMNS)]
    if len(shown) < len(rows):
        canvas.note("Only the largest groups are drawn; tables/subgroups.csv has the others.")
    return shown


def _name(row: pd.Series) -> str:
    mark = FEW_CASES if row.note == "few cases" else ""
    return f"{group_name(row.column, row.group)} ({row.patients:,.0f}){mark}"


def _explain(tables: Tables, canvas: Canvas, table: pd.DataFrame, rows: pd.DataFrame) -> None:
    canvas.note("The best model at each ε, first seed. In brackets: test patients.")
    canvas.note("Bars: 95% intervals over patients, paired for losses.")
    if (rows.note == "few cases").any():
        canvas.note(f"{FEW_CASES} Few cases, so the intervals may be too narrow.")
    if rows.labels[rows.labels > 0].nunique() > 1:
        canvas.note("A group's average leaves out the labels that have one class in it.")
    for row in table[table.model.isna()].itertuples():
        canvas.note(f"{words(row.column)}: {row.note}.")
