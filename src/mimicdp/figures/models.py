"""The chosen models against each other, with bootstrap intervals."""

import math

import numpy as np
import pandas as pd

from mimicdp.figures.marks import Series, by_epsilon, draw_dots, name_rows, numbered, rows_height
from mimicdp.figures.names import FAMILIES, epsilon_name, model_name
from mimicdp.figures.run import NothingToDraw, Run
from mimicdp.figures.sheet import Sheet
from mimicdp.figures.style import INK, Look, other_look

COLUMNS = ["model", "family", "epsilon", "task", "auc", "low", "high", "seed"]
LABEL_TEXT = 60  # characters of a label's name per line


def in_order(rows: pd.DataFrame) -> pd.DataFrame:
    """By epsilon, then by family; users' models come last."""
    rank = rows.family.map({family: index for index, family in enumerate(FAMILIES)})
    return rows.assign(rank=rank).sort_values(["epsilon", "rank"], kind="stable")


def _aucs(run: Run) -> pd.DataFrame:
    """Each model's labels and then its macro average, told apart by position: names may clash."""
    rows = run.table("auc")
    if rows.empty:
        raise NothingToDraw("Nothing to draw: no model has been trained.")
    status = np.where(rows.auc.isna(), "one class in the test split", "trained")
    rows = rows.assign(row=rows.groupby("model").cumcount(), status=status)
    return in_order(rows[rows.row <= len(run.labels)])


def _representative(run: Run, rows: pd.DataFrame) -> pd.DataFrame:
    """The plain MLP among these models, or else the best of them."""
    if rows.empty or (rows.family == "mlp").any():
        return rows[rows.family == "mlp"]
    if rows.study.isna().all():
        return rows[rows.model == rows.model.iloc[0]]
    best = run.best(run.studies[run.studies.study.isin(rows.study)])
    return rows[rows.study.isin(best.study)]


def _non_private_mlp(run: Run, rows: pd.DataFrame) -> pd.DataFrame:
    return _representative(run, rows[np.isinf(rows.epsilon) & rows.family.str.startswith("mlp")])


def _drawn(run: Run, sheet: Sheet, rows: pd.DataFrame) -> pd.DataFrame:
    resamples = f"{run.info['bootstrap']:,} resamples of the test split"
    sheet.note(f"Bars: 95% bootstrap intervals of the first seed's model, from {resamples}.")
    return rows[COLUMNS]


def _row_per_model(run: Run, sheet: Sheet, series: list[Series]) -> pd.DataFrame:
    rows = pd.concat([each.rows[each.rows.row == len(run.labels)] for each in series])
    rows, _ = numbered(rows, "model")
    names = [model_name(row) for row in rows.itertuples()]
    (ax,) = sheet.panels(height=rows_height(names, text=32))
    dots = [Series("", each.look, rows[rows.model.isin(each.rows.model)]) for each in series]
    draw_dots(sheet, ax, dots, "auc", dodge=False)
    name_rows(ax, names, text=32)
    ax.set_xlabel(run.score_name)
    return _drawn(run, sheet, rows)


def _row_per_label(run: Run, sheet: Sheet, rows: pd.DataFrame) -> pd.DataFrame:
    models = enumerate(each for _, each in rows.groupby("model", sort=False))
    series = [Series(model_name(each.iloc[0]), _look(run, each, n), each) for n, each in models]
    if len(run.labels) == 1:
        return _row_per_model(run, sheet, series)
    names = [*run.labels, "Macro average"]
    (ax,) = sheet.panels(height=rows_height(names, len(series), LABEL_TEXT), wide=True)
    draw_dots(sheet, ax, series, "auc")
    name_rows(ax, names, LABEL_TEXT)
    ax.get_yticklabels()[-1].set_fontweight("bold")
    ax.axhline(len(run.labels) - 0.5, color=INK, linewidth=0.5)
    ax.set_xlabel("Test AUC-ROC")
    return _drawn(run, sheet, rows)


def _look(run: Run, model: pd.DataFrame, index: int) -> Look:
    epsilon, family = model.epsilon.iloc[0], model.family.iloc[0]
    if math.isfinite(epsilon) or family.startswith("mlp"):
        return run.look(epsilon)
    return other_look(index + 1)  # the first is too close to the non-private MLP's black


def baselines(run: Run, sheet: Sheet) -> pd.DataFrame:
    rows = _aucs(run)
    others = rows[~np.isfinite(rows.epsilon) & ~rows.family.str.startswith("mlp")]
    rows = in_order(pd.concat([others, _non_private_mlp(run, rows)]))
    if rows.empty:
        raise run.missing("a non-private model")
    return _row_per_label(run, sheet, rows)


def model_comparison(run: Run, sheet: Sheet) -> pd.DataFrame:
    return _row_per_model(run, sheet, by_epsilon(run, _aucs(run)))


def per_task(run: Run, sheet: Sheet, *, strict: bool) -> pd.DataFrame:
    rows, end = _aucs(run), min if strict else max
    epsilons = rows.epsilon[np.isfinite(rows.epsilon)]
    if epsilons.empty:
        raise NothingToDraw("Nothing to draw: no private model has been trained.")
    if end(epsilons) != end(run.info["epsilons"]):
        sheet.note(f"No model was trained at {epsilon_name(end(run.info['epsilons']))}.")
    reference = _non_private_mlp(run, rows)
    if reference.empty:
        reference = _representative(run, rows[np.isinf(rows.epsilon)])
    if reference.empty:
        sheet.note("No non-private model was trained.")
    private = _representative(run, rows[rows.epsilon == end(epsilons)])
    return _row_per_label(run, sheet, pd.concat([reference, private]))
