"""The chosen models against each other, with bootstrap intervals."""

import math

import numpy as np
import pandas as pd

from mimicdp.evaluation.families import FAMILIES, MLPS
from mimicdp.report.figures.canvas import Canvas
from mimicdp.report.figures.marks import (
    Trace,
    by_epsilon,
    draw_dots,
    name_rows,
    numbered,
    rows_height,
)
from mimicdp.report.figures.names import epsilon_name, model_name
from mimicdp.report.figures.style import INK, Look, other_look
from mimicdp.report.figures.tables import NothingToDraw, Tables

COLUMNS = ["model", "family", "epsilon", "task", "auc", "low", "high", "seed"]
LABEL_TEXT, MODEL_TEXT = 60, 36  # characters of a name per line


def in_order(rows: pd.DataFrame) -> pd.DataFrame:
    """By epsilon, then by family; users' models come last."""
    order = rows.family.map({family: index for index, family in enumerate(FAMILIES)})
    return (
        rows.assign(order=order)
        .sort_values(["epsilon", "order"], kind="stable")
        .drop(columns="order")
    )


def _aucs(tables: Tables, name: str = "auc") -> pd.DataFrame:
    """Each model's labels and then its macro average, told apart by position: names may clash."""
    rows = tables.read(name)
    if rows.empty:
        raise NothingToDraw("Nothing to draw: no model has been trained.")
    status = np.where(rows.auc.isna(), "one class in the test split", "trained")
    rows = rows.assign(row=rows.groupby("model").cumcount(), status=status)
    return in_order(rows[rows.row <= len(tables.labels)])


def _representative(rows: pd.DataFrame) -> pd.DataFrame:
    """The plain MLP among these models, or else the best of them."""
    plain = rows[rows.family == "mlp"]
    return _best(plain if len(plain) else rows)


def _best(rows: pd.DataFrame) -> pd.DataFrame:
    """Of models that share an epsilon."""
    return rows[rows.model.isin(rows.sort_values("selection_rank").model[:1])]


def _non_private_mlp(rows: pd.DataFrame) -> pd.DataFrame:
    """As in claim 12, a tuned baseline takes the place of the plain one if it is better."""
    mlps = rows[np.isinf(rows.epsilon) & rows.family.isin([*MLPS])]
    rivals = mlps[mlps.family.isin(["mlp", "mlp_extended"])]
    return _best(rivals if len(rivals) else mlps)


def _drawn(tables: Tables, canvas: Canvas, rows: pd.DataFrame) -> pd.DataFrame:
    resamples = f"{tables.info.bootstrap:,} resamples of the test patients"
    canvas.note(f"Bars: 95% bootstrap intervals of the first seed's model, from {resamples}.")
    return rows[COLUMNS]


def _row_per_model(tables: Tables, canvas: Canvas, series: list[Trace]) -> pd.DataFrame:
    rows = pd.concat([each.rows[each.rows.row == len(tables.labels)] for each in series])
    rows, _ = numbered(rows, "model")
    names = [model_name(row) for row in rows.itertuples()]
    (ax,) = canvas.panels(height=rows_height(names, text=MODEL_TEXT), wide=len(names) > 6)
    dots = [Trace("", each.look, rows[rows.model.isin(each.rows.model)]) for each in series]
    draw_dots(canvas, ax, dots, "auc", dodge=False)
    name_rows(ax, names, text=MODEL_TEXT)
    ax.set_xlabel(tables.score_name)
    return _drawn(tables, canvas, rows)


def _row_per_label(tables: Tables, canvas: Canvas, rows: pd.DataFrame) -> pd.DataFrame:
    models = enumerate(each for _, each in rows.groupby("model", sort=False))
    series = [Trace(model_name(each.iloc[0]), _look(tables, each, n), each) for n, each in models]
    if len(tables.labels) == 1:
        return _row_per_model(tables, canvas, series)
    names = [*tables.labels, "Macro average"]
    (ax,) = canvas.panels(height=rows_height(names, len(series), LABEL_TEXT), wide=True)
    draw_dots(canvas, ax, series, "auc")
    name_rows(ax, names, LABEL_TEXT)
    ax.get_yticklabels()[-1].set_fontweight("bold")
    ax.axhline(len(tables.labels) - 0.5, color=INK, linewidth=0.5)
    ax.set_xlabel("Test AUC-ROC")
    return _drawn(tables, canvas, rows)


def _look(tables: Tables, model: pd.DataFrame, index: int) -> Look:
    epsilon, family = model.epsilon.iloc[0], model.family.iloc[0]
    if math.isfinite(epsilon) or family in MLPS:
        return tables.look(epsilon)
    return other_look(index + 1)  # the first is too close to the non-private MLP's black


def baselines(tables: Tables, canvas: Canvas) -> pd.DataFrame:
    rows = _aucs(tables, "baselines")
    others = rows[~np.isfinite(rows.epsilon) & ~rows.family.isin([*MLPS])]
    rows = in_order(pd.concat([others, _non_private_mlp(rows)]))
    if rows.empty:
        raise tables.missing("a non-private model")
    return _row_per_label(tables, canvas, rows)


def model_comparison(tables: Tables, canvas: Canvas) -> pd.DataFrame:
    return _row_per_model(tables, canvas, by_epsilon(tables, _aucs(tables)))


def per_task_strict(tables: Tables, canvas: Canvas) -> pd.DataFrame:
    return _per_task(tables, canvas, strict=True)


def per_task_loose(tables: Tables, canvas: Canvas) -> pd.DataFrame:
    return _per_task(tables, canvas, strict=False)


def _per_task(tables: Tables, canvas: Canvas, *, strict: bool) -> pd.DataFrame:
    rows, end = _aucs(tables), min if strict else max
    epsilons = rows.epsilon[np.isfinite(rows.epsilon)]
    if epsilons.empty:
        raise NothingToDraw("Nothing to draw: no private model has been trained.")
    if end(epsilons) != end(tables.info.epsilons):
        canvas.note(f"No model was trained at {epsilon_name(end(tables.info.epsilons))}.")
    reference = _non_private_mlp(rows)
    if reference.empty:
        reference = _representative(rows[np.isinf(rows.epsilon)])
    if reference.empty:
        canvas.note("No non-private model was trained.")
    private = _representative(rows[rows.epsilon == end(epsilons)])
    return _row_per_label(tables, canvas, pd.concat([reference, private]))
