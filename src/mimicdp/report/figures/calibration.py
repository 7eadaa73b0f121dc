"""Whether predicted risks can be read as risks."""

import pandas as pd
from matplotlib.axes import Axes

from mimicdp.report.figures.canvas import Canvas
from mimicdp.report.figures.marks import Trace, by_epsilon, draw_dots, name_rows, rows_height
from mimicdp.report.figures.models import MODEL_TEXT, in_order
from mimicdp.report.figures.names import model_name
from mimicdp.report.figures.style import GUIDE
from mimicdp.report.figures.tables import NothingToDraw, Tables


def calibration(tables: Tables, canvas: Canvas) -> pd.DataFrame:
    bins = tables.read("calibration")
    if bins.empty:
        raise NothingToDraw("Nothing to draw: this needs a trained model and 20 test rows.")
    models = in_order(tables.read("privacy_utility")[["model", "family", "epsilon", "best"]])
    macro = tables.read("metrics").groupby(["model", "metric"]).tail(1)
    risks = models.merge(macro[macro.metric == "mean_risk"].dropna(subset="value"), on="model")
    curves = (risks[risks.best] if risks.best.any() else risks)[models.columns].merge(bins)
    names = [model_name(row) for row in risks.itertuples()]
    height = max(rows_height(names, text=MODEL_TEXT) + 0.2, 2.9)
    left, right = canvas.panels(2, height=height, widths=(1.5, 1))
    _draw_curves(tables, canvas, left, curves)
    prevalence = macro.value[macro.metric == "prevalence"].iloc[0]
    _draw_mean_risks(tables, canvas, right, risks, prevalence)
    name_rows(right, names, MODEL_TEXT)
    canvas.key("Perfect calibration", GUIDE)
    canvas.note("First seed's models on the test split, with 95% intervals.")
    canvas.note("Left: predictions in equal bins. Above the diagonal, risk is underestimated.")
    if len(tables.labels) > 1:
        canvas.note("All labels are pooled; tables/metrics.csv has each.")
    means = risks.rename(columns={"value": "mean_risk"}).assign(observed=prevalence, panel="mean")
    return pd.concat([curves.assign(panel="bins"), means])[["panel", *bins.columns]]


def _percent(share: float, _: float) -> str:
    return f"{100 * share:g}%"


def _draw_curves(tables: Tables, canvas: Canvas, ax: Axes, curves: pd.DataFrame) -> None:
    for _, line in curves.groupby("model", sort=False):
        look = tables.look(line.epsilon.iloc[0])
        ax.vlines(line.mean_risk, line.low, line.high, color=look["color"], lw=0.8, alpha=0.45)
        ax.plot(line.mean_risk, line.observed, **look)
        canvas.key(model_name(line.iloc[0]), look)
    end = max(curves.mean_risk.max(), curves.high.max())
    ax.plot([0, end], [0, end], **GUIDE)
    ax.set(title="The best model at each ε", xlabel="Predicted risk", ylabel="Share positive")
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(_percent)


def _draw_mean_risks(
    tables: Tables, canvas: Canvas, ax: Axes, risks: pd.DataFrame, prevalence: float
) -> None:
    rows = risks.assign(row=range(len(risks)))
    series = [Trace("", each.look, each.rows) for each in by_epsilon(tables, rows)]
    draw_dots(canvas, ax, series, "value", dodge=False)
    ax.axvline(prevalence, **GUIDE)
    ax.set(title=f"{prevalence:.1%} are positive", xlabel="Mean predicted risk")
    ax.set_xlim(0, 1.1 * max(prevalence, risks.high.max()))
    ax.xaxis.set_major_formatter(_percent)
