"""The strategies of the reward search."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from mimicdp.report.figures.canvas import Canvas, label_outer
from mimicdp.report.figures.marks import Trace, draw_dots, name_rows, numbered, rows_height
from mimicdp.report.figures.names import setting_name, strategy_name
from mimicdp.report.figures.scales import LOG_RATIO, ROUND_STEPS, looks_geometric, use_log
from mimicdp.report.figures.style import (
    ALERT,
    GREY,
    INK,
    POINTS_ONLY,
    RING,
    Look,
    other_look,
    shades,
)
from mimicdp.report.figures.tables import NothingToDraw, Tables

STRATEGIES = ("grid", "random", "bayesian", "evolutionary", "reinforcement", "gaussian_process")
MOST_EPISODES = 15
GAVE_UP: Look = POINTS_ONLY | {"marker": ">", "markerfacecolor": "white"}
PEAK: Look = RING | {"color": ALERT, "markersize": 6}
CLOUD: Look = {"color": GREY, "marker": "o", "alpha": 0.35}
FRONT: Look = other_look(0) | {"marker": "o"}


def _strategies(rows: pd.DataFrame, *, keyed: bool = False) -> list[Trace]:
    return [
        Trace(strategy_name(name) * keyed, other_look(STRATEGIES.index(name)), group)
        for name, group in rows.groupby("strategy", sort=False)
    ]


def _draw_progress(canvas: Canvas, ax: Axes, rows: pd.DataFrame) -> None:
    for each in _strategies(rows, keyed=True):
        line, color = each.rows, each.look["color"]
        ax.fill_between(line.trials, line.low, line.high, color=color, alpha=0.12, linewidth=0)
        ax.plot(line.trials, line.best_reward, markevery=max(len(line) // 8, 1), **each.look)
        canvas.key(each.label, each.look)
    ax.set(xlabel="Trials", ylabel="Best reward so far")
    ax.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=ROUND_STEPS))
    # The first few trials are far below the rest, and would flatten every difference.
    low, high = rows.low[rows.trials > rows.trials.max() // 10].min(), rows.high.max()
    if rows.low.min() < low < high:
        ax.set_ylim(low - 0.1 * (high - low), high + 0.05 * (high - low))


def search_progress(tables: Tables, canvas: Canvas) -> pd.DataFrame:
    trials = tables.required("search_trials", "reward_search")
    groups = trials.assign(trials=trials.trial + 1).groupby(["strategy", "trials"], sort=False)
    rows = groups.best_reward.agg(best_reward="mean", low="min", high="max").reset_index()
    left, right = canvas.panels(2, height=2.3)
    _draw_progress(canvas, left, rows)
    final = tables.read("search").rename(columns=lambda name: name.removeprefix("best_reward_"))
    placed, names = numbered(final, "strategy")
    draw_dots(canvas, right, _strategies(placed), "best_reward", dodge=False)
    name_rows(right, [strategy_name(name) for name in names])
    right.set_xlabel("Best reward after all trials")
    repeats = final.repeats.max()
    spread = f"Means over {repeats} repeats. Bands: their range. Bars: 95% intervals of the mean."
    canvas.note(spread if repeats > 1 else "One repeat, so no spread is shown.")
    return pd.concat([rows.assign(panel="progress"), final[rows.columns].assign(panel="final")])


def _repeats(tables: Tables) -> tuple[pd.DataFrame, list[str]]:
    """A strategy's repeats are spread over its row, so that equal ones do not hide each other."""
    rows, names = numbered(tables.required("search_repeats", "reward_search"), "strategy")
    groups = rows.groupby("strategy").row
    share = (groups.cumcount() + 0.5) / groups.transform("size")
    return rows.assign(row=rows.row + 0.7 * (share - 0.5)), names


def _from_zero(ax: Axes, names: list[str], name: str) -> None:
    name_rows(ax, names)
    ax.set(xlabel=name, xlim=(0, 1.05 * ax.dataLim.x1 if ax.dataLim.x1 > 0 else 1))


def search_time(tables: Tables, canvas: Canvas) -> pd.DataFrame:
    rows, strategies = _repeats(tables)
    if "grid" not in strategies:
        raise tables.missing("the grid strategy, whose best reward is the target,")
    rows = rows.assign(reached=rows.trials_to_grid.notna())
    names = []
    for name, reached in rows.groupby("strategy", sort=False).reached:
        count = f"{reached.sum()} of {len(reached)}" if reached.any() else "never"
        names.append(f"{strategy_name(name)}: {count}")
    axes = canvas.panels(2, height=rows_height(names, 4), share_y=True)
    for ax, cost in zip(axes, ("seconds", "trials"), strict=True):
        draw_dots(canvas, ax, _strategies(rows), f"{cost}_to_grid", dodge=False)
        for each in _strategies(rows[~rows.reached]):
            ax.plot(each.rows[cost], each.rows.row, color=each.look["color"], **GAVE_UP)
            canvas.key("Ended here without reaching it", GAVE_UP | {"color": INK})
        unit = "Training seconds" if cost == "seconds" else "Trials"
        _from_zero(ax, names, f"{unit} to reach the grid's best")
    canvas.note("One mark per repeat. Beside each strategy: how many of its repeats got there.")
    costs = ["seconds_to_grid", "trials_to_grid", "seconds", "trials"]
    return rows[["strategy", "repeat", "reached", *costs]]


def search_visits(tables: Tables, canvas: Canvas) -> pd.DataFrame:
    rows, strategies = _repeats(tables)
    rows = rows.assign(mean=rows.groupby("strategy").visits_to_best.transform("mean"))
    names, series = [strategy_name(name) for name in strategies], _strategies(rows)
    (ax,) = canvas.panels(height=rows_height(names, 4))
    means, colors = [e.rows["mean"].iloc[0] for e in series], [e.look["color"] for e in series]
    ax.barh(range(len(series)), means, 0.75, color=colors, alpha=0.25, linewidth=0)
    draw_dots(canvas, ax, series, "visits_to_best", dodge=False)
    _from_zero(ax, names, "Visits per training example")
    canvas.note("Counted up to each repeat's best trial. Marks: repeats. Bars: their mean.")
    return rows[["strategy", "repeat", "visits_to_best", "mean"]]


def reward_surface(tables: Tables, canvas: Canvas) -> pd.DataFrame:
    rows = tables.required("reward_surface", "the reinforcement strategy over two or more settings")
    episodes = rows.episode.unique()
    picks = np.linspace(0, len(episodes) - 1, min(len(episodes), MOST_EPISODES)).round()
    rows = rows[rows.episode.isin(episodes[picks.astype(int)])]
    axes = canvas.panels(len(picks), columns=5, height=1.6, share_x=True, share_y=True)
    levels = MaxNLocator(14).tick_values(rows.reward.min() - 1e-6, rows.reward.max() + 1e-6)
    colors = shades().reversed()
    x_name, y_name = setting_name(rows.x_name.iloc[0]), setting_name(rows.y_name.iloc[0])
    for ax, (episode, cells) in zip(axes, rows.groupby("episode"), strict=True):
        grid = cells.pivot_table("reward", "y", "x")
        filled = ax.contourf(grid.columns, grid.index, grid, levels=levels, cmap=colors)
        top = cells.nlargest(1, "reward")
        ax.plot(top.x, top.y, clip_on=False, in_layout=False, scalex=False, scaley=False, **PEAK)
        ax.set_title(f"Episode {episode}")
        ax.grid(False)
    for which in "xy":
        if looks_geometric(rows[which]):
            use_log(axes[0], which)
    label_outer(axes, x_name, y_name)
    ticks = MaxNLocator(6, steps=ROUND_STEPS)
    canvas.figure.colorbar(
        filled, ax=axes, label="Estimated reward", ticks=ticks, aspect=25, pad=0.02
    )
    canvas.key("Highest estimate", PEAK)
    canvas.note("The reward model of the first repeat, after each episode.")
    return rows


def pareto_front(tables: Tables, canvas: Canvas) -> pd.DataFrame:
    columns = ["noise_multiplier", "learning_rate", "epsilon", "val_loss", "accuracy"]
    rows = tables.required("search_trials", "reward_search")[columns].drop_duplicates()
    rows = rows[np.isfinite(rows.epsilon) & np.isfinite(rows.val_loss) & (rows.epsilon > 0)]
    if rows.empty:
        raise NothingToDraw("Nothing to draw: no trial of the reward search has a score.")
    rows = rows.sort_values(["epsilon", "val_loss"])
    rows = rows.assign(on_front=rows.val_loss < rows.val_loss.cummin().shift(fill_value=np.inf))
    utility = "Test accuracy" if tables.info.data.kind == "multiclass" else tables.score_name
    panels = {"val_loss": "Validation loss", "accuracy": utility}
    for ax, (column, name) in zip(canvas.panels(2), panels.items(), strict=True):
        ax.scatter(rows.epsilon, rows[column], s=8, linewidth=0, **CLOUD)
        best = rows[rows.on_front]
        ax.plot(best.epsilon, best[column], drawstyle="steps-post", **FRONT)
        ax.set(xlabel="ε spent", ylabel=name)
        if rows.epsilon.max() / rows.epsilon.min() >= LOG_RATIO / 4:
            use_log(ax, "x")
    canvas.key("Trial", CLOUD | POINTS_ONLY)
    canvas.key("Pareto front of ε and validation loss", FRONT)
    canvas.note(f"{len(rows):,} distinct trials of all strategies and repeats.")
    return rows
