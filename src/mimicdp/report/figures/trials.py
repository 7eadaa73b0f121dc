"""What the searches tried, and the settings they chose."""

import json
import math
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.ticker import MaxNLocator

from mimicdp.report.figures.canvas import Canvas, label_outer
from mimicdp.report.figures.failures import mark_failures
from mimicdp.report.figures.marks import by_epsilon, draw_curves, note_seeds
from mimicdp.report.figures.names import epsilon_name, setting_name, value_name
from mimicdp.report.figures.scales import RoundLocator, looks_geometric, use_log
from mimicdp.report.figures.scores import POINT, factor_name
from mimicdp.report.figures.style import ALERT, GREY, RING, Look, shades
from mimicdp.report.figures.tables import SELECTION, NothingToDraw, Tables

BEST_TRIAL: Look = RING | {"color": ALERT}


def _chosen(tables: Tables, canvas: Canvas, settings: list[str]) -> pd.DataFrame:
    rows = tables.best_variants("noise_multiplier")[[*POINT, *settings]]
    rows = rows.assign(**{name: rows[name].where(rows.status == "trained") for name in settings})
    for ax, name in zip(canvas.panels(len(settings)), settings, strict=True):
        series = by_epsilon(tables, rows)
        draw_curves(canvas, ax, series, factor_name(tables, "noise_multiplier"), measure=name)
        ax.set_ylabel(setting_name(name))
    canvas.note("Each point is one study's best trial, so it has no spread.")
    return rows


def noise_schedule(tables: Tables, canvas: Canvas) -> pd.DataFrame:
    return _chosen(tables, canvas, ["epochs_trained", "expected_batch_size"])


def noise_clipping(tables: Tables, canvas: Canvas) -> pd.DataFrame:
    return _chosen(tables, canvas, ["clipping_bound"])


def _records(tables: Tables, point: Any) -> pd.DataFrame:
    """The trials that beat every faster one on the selection split."""
    trials = tables.trials(point).dropna(subset="test_auc").sort_values("train_seconds")
    score = trials[SELECTION]
    records = trials[score > score.cummax().shift(fill_value=-math.inf)]
    return records.assign(value=point.value, epsilon=point.epsilon)


def noise_runtime(tables: Tables, canvas: Canvas) -> pd.DataFrame:
    points = tables.best_variants("noise_multiplier")
    rows = pd.concat([_records(tables, point) for point in points.itertuples()])
    values, end = list(points.value.unique()), rows.train_seconds.max() * 1.3
    colors = dict(zip(values, shades(len(values)), strict=True))
    epsilons = sorted(set(points.epsilon))
    axes = canvas.panels(len(epsilons), share_x=True, share_y=True)
    for ax, epsilon in zip(axes, epsilons, strict=True):
        for value, line in rows[rows.epsilon == epsilon].groupby("value"):
            _draw_steps(ax, line, end, colors[value])
        ax.set_title(epsilon_name(epsilon))
    use_log(axes[0], "x")
    label_outer(axes, "Training time (s)", tables.score_name)
    for value, color in colors.items():
        canvas.key(f"σ = {value}", {"color": color})
    canvas.note("The best trial within each training time, per noise multiplier σ.")
    note_seeds(canvas, rows, "Bands")
    for epsilon, failed in points[points.test_auc.isna()].groupby("epsilon"):
        canvas.note(f"No score at {epsilon_name(epsilon)} for σ = {', '.join(failed.value)}.")
    return rows[["value", "epsilon", "trial", "train_seconds", "test_auc", "test_auc_sd"]]


def _draw_steps(ax: Axes, line: pd.DataFrame, end: float, color: Any) -> None:
    held = pd.concat([line, line.tail(1).assign(train_seconds=end)])
    seconds = held.train_seconds
    ax.fill_between(seconds, held.low, held.high, step="post", color=color, alpha=0.12, lw=0)
    ax.step(seconds, held.test_auc, where="post", color=color)


def _sliced_point(tables: Tables) -> Any:
    """The best study that shows several trials, and a private one if there is any."""
    points = tables.studies.dropna(subset=["test_auc", "searched"])
    points = points.assign(private=np.isfinite(points.epsilon))
    ranked = points.sort_values(["private", SELECTION], ascending=False, kind="stable")
    for point in ranked.itertuples():
        # This also passes over a private search, which releases its best trial alone.
        if len(tables.trials(point)) > 1:
            return point
    raise NothingToDraw("Nothing to draw: no study with a score shows more than one trial.")


def _searched(trials: pd.DataFrame, name: str) -> pd.Series:
    if name.startswith("width_"):
        column = trials.width.str.split("-").str[int(name.removeprefix("width_")) - 1]
    elif name.startswith("arguments."):
        column = trials.arguments.map(lambda text: json.loads(text)[name.split(".", 1)[1]])
        column = column.astype(str)
    else:
        column = trials[name]
    numbers = pd.to_numeric(column, errors="coerce")
    return numbers if numbers.count() == column.count() else column.fillna("none").map(value_name)


def search_slices(tables: Tables, canvas: Canvas) -> pd.DataFrame:
    point = _sliced_point(tables)
    trials, names = tables.trials(point), point.searched.split()
    rows = trials[["study", "trial", "status", "test_auc"]].assign(
        best=trials.trial == point.trial, **{name: _searched(trials, name) for name in names}
    )
    axes = canvas.panels(len(names), columns=3, height=1.8, share_y=True)
    order = Normalize(0, rows.trial.max())
    by_order = ScalarMappable(order, shades())
    for ax, name in zip(axes, names, strict=True):
        _draw_slice(canvas, ax, rows, name, by_order)
    label_outer(axes, y=tables.score_name)
    ticks = MaxNLocator(5, integer=True)
    canvas.figure.colorbar(by_order, ax=axes, label="Trial", ticks=ticks, aspect=30, pad=0.02)
    canvas.key(f"Best on {tables.selection_split}", BEST_TRIAL)
    value = ", ".join(each for each in (point.value, point.variant) if isinstance(each, str))
    canvas.note(f"Experiment {point.experiment} at {value}; {epsilon_name(point.epsilon)}.")
    return rows


def _draw_slice(
    canvas: Canvas, ax: Axes, rows: pd.DataFrame, name: str, by_order: ScalarMappable
) -> None:
    x, scored = rows[name], rows.test_auc.notna()
    ax.xaxis.set_major_locator(RoundLocator())
    if not pd.api.types.is_numeric_dtype(x):
        codes, choices = pd.factorize(x, sort=True)
        x = pd.Series(codes, rows.index)
        ax.set_xticks(range(len(choices)), choices)
        ax.set_xlim(-0.5, len(choices) - 0.5)
    colors = by_order.to_rgba(rows.trial[scored].to_numpy())
    ax.scatter(x[scored], rows.test_auc[scored], s=11, c=colors, edgecolors=GREY, linewidths=0.2)
    ax.plot(x[rows.best], rows.test_auc[rows.best], **BEST_TRIAL)
    mark_failures(canvas, ax, [(GREY, rows.assign(place=x))], "test_auc", "y")
    ax.set_xlabel(setting_name(name))
    ax.margins(0.07)
    if looks_geometric(x):
        use_log(ax, "x")
