import itertools
import json

import numpy as np
import pytest
from scipy import stats

from mimicdp.config.hyperparameters import Hyperparameters
from mimicdp.config.space import Choices, Range
from mimicdp.config.study import Study
from mimicdp.search.outcome import Outcome
from mimicdp.search.runner import run_study, search
from mimicdp.search.store import Store
from mimicdp.search.view import trial_count

UNIT = Range(low=0, high=1)


def bowl(x, y):
    return 1 - (x - 0.23) ** 2 - (y - 0.71) ** 2


def branin(x, y):
    x, y = 15 * x - 5, 15 * y
    value = (y - 5.1 * x**2 / (4 * np.pi**2) + 5 * x / np.pi - 6) ** 2
    return 1 - (value + 10 * (1 - 1 / (8 * np.pi)) * np.cos(x) + 10 - 0.397887) / 310


def evaluator(function):
    return lambda drawn, _: Outcome(
        "trained", Hyperparameters(), 0, 0, 0, function(drawn["x"], drawn["y"])
    )


def study(sampler, space=None, **settings):
    space = space or {"x": UNIT, "y": UNIT}
    return Study(data="d", code="c", seeds=(0,), fixed={}, space=space, sampler=sampler, **settings)


def first_trials(study, function, count):
    return list(itertools.islice(search(study, [], evaluator(function)), count))


def regrets(sampler, function, seeds, trials):
    runs = (first_trials(study(sampler, search_seed=seed), function, trials) for seed in seeds)
    return [1 - max(trial.value for trial in run) for run in runs]


@pytest.mark.parametrize("function", [bowl, branin])
@pytest.mark.parametrize(
    ("sampler", "seeds", "trials"),
    [
        ("tpe", 20, 100),
        ("evolutionary", 40, 100),
        ("reinforcement", 15, 100),
        ("gaussian_process", 5, 22),
    ],
)
def test_adaptive_strategies_beat_random_at_an_equal_budget(sampler, seeds, trials, function):
    ours = regrets(sampler, function, range(seeds), trials)
    random = regrets("random", function, range(100, 130), trials)
    assert stats.mannwhitneyu(ours, random, alternative="less").pvalue < 0.05


def test_the_grid_is_even_includes_its_bounds_and_lies_on_the_lattice():
    space = {"x": Range(low=0.5, high=3, points=19), "y": Range(low=0.001, high=0.1, points=19)}
    grid = first_trials(study("grid", space, budget=100), bowl, 100)
    points = sorted((trial.params["x"], trial.params["y"]) for trial in grid)
    expected = itertools.product(np.linspace(0.5, 3, 10), np.linspace(0.001, 0.1, 10))
    assert np.array(points) == pytest.approx(np.array(list(expected)))


@pytest.mark.parametrize(
    "sampler", ["tpe", "random", "evolutionary", "reinforcement", "gaussian_process"]
)
def test_a_study_resumed_at_every_trial_equals_one_run_through(sampler, tmp_path):
    space = {"x": UNIT, "y": Range(low=0.01, high=1, log=True), "z": Choices(choices=("a", 2))}
    chosen = study(sampler, space | {"epochs": Range(low=1, high=9)}, generation=3)
    count = 6 if sampler == "gaussian_process" else 20
    whole = run_study(chosen, count, Store(tmp_path / "whole", chosen.id), evaluator(bowl))
    for trials in range(1, count + 1):
        parts = run_study(chosen, trials, Store(tmp_path / "parts", chosen.id), evaluator(bowl))
    assert parts == whole
    assert len({json.dumps(outcome.params) for outcome in whole}) > count * 0.7


def test_the_private_search_runs_a_geometric_number_of_candidates_that_ignore_the_scores():
    counts = [trial_count(study("private_random", search_seed=seed), 20) for seed in range(2000)]
    assert (np.mean(counts), np.var(counts)) == pytest.approx(stats.geom.stats(1 / 20), rel=0.12)
    one, other = (first_trials(study("private_random"), each, 30) for each in (bowl, branin))
    assert [trial.params for trial in one] == [trial.params for trial in other]
