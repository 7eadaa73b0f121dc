"""Whether predicted risks can be read as risks."""

import pandas as pd
from matplotlib.axes import Axes

from mimicdp.report.figures.canvas import Canvas
from mimicdp.report.figures.marks import Trace, by_epsilon, draw_dots, name_rows, rows_height
from mimicdp.report.figures.models import MODEL_TEXT, in_order
from mimicdp.report.figures.names import model_name
from mimicdp.report.figures.style import GREY, GUIDE, OPEN_MARK, Look
from mimicdp.report.figures.tables import NothingToDraw, Tables


def calibration(tables: Tables, canvas: Canvas) -> pd.DataFrame:
    bins = tables.read("calibration")
    if bins.empty:
        raise NothingToDraw("Nothing to draw: this needs a trained model and 20 test patients.")
    models = in_order(tables.read("privacy_utility")[["model", "family", "epsilon", "best"]])
    macro = tables.read("metrics").groupby(["model", "metric"]).tail(1)
    risks = models.merge(macro[macro.metric == "mean_risk"].dropna(subset="value"), on="model")
    curves = (risks[risks.best] if risks.best.any() else risks)[models.columns].merge(bins)
    names = [model_name(row) for row in risks.itertuples()]
    recalibrated = bool(risks.calibrated.any())
    curve_panels, mean_panel = _panels(canvas, names, 1 + recalibrated)
    if recalibrated:
        _draw_curves(tables, canvas, curve_panels[0], _raw(curves), "As trained")
    title = "Recalibrated" if recalibrated else "The best model at each ε"
    _draw_curves(tables, canvas, curve_panels[-1], curves, title)
    prevalence = macro.value[macro.metric == "prevalence"].iloc[0]
    _draw_mean_risks(tables, canvas, mean_panel, risks, prevalence)
    name_rows(mean_panel, names, MODEL_TEXT)
    _explain(tables, canvas, risks)
    means = risks.rename(columns={"value": "mean_risk", "raw_value": "raw_mean_risk"})
    means = means.assign(observed=prevalence, panel="mean")
    return pd.concat([curves.assign(panel="bins"), means])[["panel", *bins.columns]]


def _panels(canvas: Canvas, names: list[str], curves: int) -> tuple[list[Axes], Axes]:
    height = max(rows_height(names, text=MODEL_TEXT) + 0.2, 2.6)
    *left, right = canvas.panels(curves + 1, height=height, widths=(*[1.2] * curves, 1))
    for ax in left[1:]:
        ax.sharex(left[0])
        ax.sharey(left[0])
    left[0].set_ylabel("Share positive")
    return left, right


def _raw(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.assign(**{name[4:]: rows[name] for name in rows if name.startswith("raw_")})


def _explain(tables: Tables, canvas: Canvas, risks: pd.DataFrame) -> None:
    canvas.key("Perfect calibration", GUIDE)
    canvas.note("First seed's models on the test split, with 95% intervals over patients.")
    canvas.note("Curves: the best model at each ε, in equal bins.")
    canvas.note("Above the diagonal, risk is underestimated.")
    if risks.calibrated.any() and not risks.calibrated.all():
        canvas.note("Models without a hollow mark were not recalibrated.")
    if len(tables.labels) > 1:
        canvas.note("All labels are pooled; tables/metrics.csv has each.")


def _percent(share: float, _: float) -> str:
    return f"{100 * share:g}%"


def _draw_curves(
    tables: Tables, canvas: Canvas, ax: Axes, curves: pd.DataFrame, title: str
) -> None:
    for _, line in curves.groupby("model", sort=False):
        look = tables.look(line.epsilon.iloc[0])
        ax.vlines(line.mean_risk, line.low, line.high, color=look["color"], lw=0.8, alpha=0.45)
        ax.plot(line.mean_risk, line.observed, **look)
        canvas.key(model_name(line.iloc[0]), look)
    end = max(curves.mean_risk.max(), curves.high.max())
    ax.plot([0, end], [0, end], **GUIDE)
    ax.set(title=title, xlabel="Predicted risk")
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(_percent)


def _draw_mean_risks(
    tables: Tables, canvas: Canvas, ax: Axes, risks: pd.DataFrame, prevalence: float
) -> None:
    rows = risks.assign(row=range(len(risks)))
    series = [Trace("", each.look, each.rows) for each in by_epsilon(tables, rows)]
    draw_dots(canvas, ax, series, "value", dodge=False)
    for each in by_epsilon(tables, rows[rows.calibrated]):
        hollow: Look = each.look | OPEN_MARK | {"zorder": 1.9}
        ax.plot(each.rows.raw_value, each.rows.row, **hollow)
        canvas.key("Mean risk as trained", OPEN_MARK | {"marker": "o", "color": GREY})
    ax.axvline(prevalence, **GUIDE)
    ax.set(title=f"{prevalence:.1%} are positive", xlabel="Mean predicted risk")
    ax.set_xlim(0, 1.1 * max(prevalence, risks.high.max(), risks.raw_value.max()))
    ax.xaxis.set_major_formatter(_percent)
