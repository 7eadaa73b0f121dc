"""The comparison of reward-search strategies."""

import itertools
import math
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from mimicdp.config.expansion import Point
from mimicdp.evaluation.results import Results
from mimicdp.evaluation.study_tables import mean
from mimicdp.search.axes import distributions, from_unit, to_unit

SURFACE_POINTS = 25
TRIAL_COLUMNS = """strategy repeat trial reward best_reward epsilon accuracy val_loss
noise_multiplier learning_rate seconds visits"""
REPEAT_COLUMNS = """strategy repeat trials seconds best_reward accuracy epsilon visits_to_best
trials_to_grid seconds_to_grid"""
SUMMARY_COLUMNS = """strategy repeats trials seconds best_reward best_reward_low best_reward_high
accuracy epsilon gain_over_random gain_low gain_high reached_grid"""


def build(results: Results, out: Path) -> dict[str, pd.DataFrame]:
    points = [point for point in results.points if point.study.reward]
    rows = [row for point in points for row in _trial_rows(point, results)]
    trials = pd.DataFrame(rows, columns=TRIAL_COLUMNS.split())
    repeats = repeats_table(trials)
    learners = [point for point in points if point.value == "reinforcement"]
    surface = _surface_rows(learners[0], results) if learners else []
    return {
        "search": summary_table(repeats),
        "search_repeats": repeats,
        "search_trials": trials,
        "reward_surface": pd.DataFrame(
            surface, columns=["episode", "x_name", "y_name", "x", "y", "reward"]
        ),
    }


def _trial_rows(point: Point, results: Results) -> list[list]:
    """`seconds` and `visits` (per training example) add up over a repeat's trials."""
    rows, best, seconds, visits = [], 0.0, 0.0, 0.0
    for each in results.outcomes(point):
        best, seconds = max(best, each.score), seconds + sum(each.train_seconds)
        visits += sum(each.steps) * each.sample_rate
        utility = mean(each.test_accuracy or each.test_auc), mean(each.val_loss)
        settings = each.noise_multiplier, each.settings.learning_rate
        name = point.value, int(point.variant), each.number
        rows.append(
            [*name, each.score, best, each.epsilon_spent, *utility, *settings, seconds, visits]
        )
    return rows


def repeats_table(trials: pd.DataFrame) -> pd.DataFrame:
    target, rows = trials.reward[trials.strategy == "grid"].max(), []
    for name, run in trials.groupby(["strategy", "repeat"], sort=False):
        best, reached = run.loc[run.reward.idxmax()], run[run.reward >= target]
        arrival = (reached.trial.min() + 1, reached.seconds.min())
        totals = (len(run), run.seconds.max())
        rows.append(
            [*name, *totals, best.reward, best.accuracy, best.epsilon, best.visits, *arrival]
        )
    return pd.DataFrame(rows, columns=REPEAT_COLUMNS.split())


def _mean_interval(values: pd.Series) -> tuple[float, float, float]:
    values = values.dropna()
    half = stdtrit(len(values) - 1, 0.975) * values.sem() if len(values) > 1 else math.nan
    return values.mean(), values.mean() - half, values.mean() + half


def summary_table(repeats: pd.DataFrame) -> pd.DataFrame:
    """Strategies with the same search seed start from the same points, so gains are paired."""
    random, rows = repeats[repeats.strategy == "random"].set_index("repeat").best_reward, []
    for strategy, runs in repeats.groupby("strategy", sort=False):
        cost = (len(runs), runs.trials.max(), runs.seconds.mean())
        best = (*_mean_interval(runs.best_reward), runs.accuracy.mean(), runs.epsilon.mean())
        gain = _mean_interval(runs.set_index("repeat").best_reward - random)
        rows.append([strategy, *cost, *best, *gain, runs.trials_to_grid.count()])
    return pd.DataFrame(rows, columns=SUMMARY_COLUMNS.split())


def _surface_rows(point: Point, results: Results) -> list[list]:
    """The reward model after each episode, along the first two searched settings."""
    from mimicdp.search.reinforcement import fit_reward_model

    axes, outcomes, length = (
        distributions(point.study),
        results.outcomes(point),
        point.study.generation,
    )
    if len(axes) < 2:
        return []
    y_name, x_name = list(axes)[:2]
    cells = list(itertools.product(np.linspace(0, 1, SURFACE_POINTS).tolist(), repeat=2))
    grid, rows = [(*cell, *[0.5] * (len(axes) - 2)) for cell in cells], []
    for episode in range(1, math.ceil(len(outcomes) / length) + 1):
        past = outcomes[: episode * length]
        positions = tuple(tuple(to_unit(axes[n], each.params[n]) for n in axes) for each in past)
        model = fit_reward_model(positions, tuple(o.score for o in past), point.study.search_seed)
        for (y, x), reward in zip(cells, model.predict(grid), strict=True):
            place = from_unit(axes[x_name], x, snap=False), from_unit(axes[y_name], y, snap=False)
            rows.append([episode, x_name, y_name, *place, reward])
    return rows
