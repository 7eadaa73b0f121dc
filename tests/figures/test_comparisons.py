"""The figures of the compared models: privacy against utility, calibration and subgroups."""

import itertools

import numpy as np
import pandas as pd
import pytest
from figures.constructed import Constructed, score
from matplotlib.text import Text


def test_privacy_utility_draws_each_family_its_baselines_and_the_cost(drawn):
    figure = drawn("privacy_utility")
    assert figure.legend == ["MLP with layer norm", "MLP", "Loss against the same kind of model"]
    assert figure.marked("o")[0].get_ydata() == pytest.approx([score(1, 0), score(9, 0)])
    assert figure.marked("s")[0].get_ydata() == pytest.approx([score(1, 1), score(9, 1)])
    costs = [line.get_ydata()[0] for line in figure.marked("o", panel=1)]
    against = itertools.product((0.8, 0.79), (1, 9))  # the best, and the same kind of model
    assert costs == pytest.approx([other - score(epsilon, 0) for other, epsilon in against])
    # Of the non-private MLPs, the one that is best on validation stands for all.
    baselines = figure.numbers[~np.isfinite(figure.numbers.epsilon)]
    assert {*baselines.model} == {"logistic_regression", "mlp_layer_norm_non_private", "mine"}
    names = [Text.get_window_extent(text) for text in figure.axes[0].texts]
    assert not any(a.overlaps(b) for a, b in itertools.combinations(names, 2))
    assert "mine (ε not stated)" in figure.text


def test_the_release_recipe_stands_beside_the_research_models(drawn):
    tables = Constructed()
    rows = tables.tables["privacy_utility"]
    released = rows.query("family == 'mlp' and epsilon < 10").assign(selection_rank=np.nan, auc=0.7)
    tables.tables["privacy_utility"] = pd.concat([rows, released.assign(family="released")])
    figure = drawn("privacy_utility", tables)
    (line,) = figure.marked("D")
    assert (line.get_linestyle(), *line.get_ydata()) == (":", 0.7, 0.7)
    assert "the recipe of mimicdp release" in figure.text


def test_one_epsilon_and_no_baseline_is_one_panel(drawn):
    tables = Constructed(epsilons=(3,))
    for name in ("privacy_utility", "subgroups"):
        rows = tables.tables[name].query("epsilon == 3")
        tables.tables[name] = rows.assign(loss=np.nan)
    assert len(drawn("privacy_utility", tables).axes) == len(drawn("subgroups", tables).axes) == 1


def test_calibration_draws_the_best_models_bins_and_every_mean_risk(drawn):
    figure = drawn("calibration")
    raw, calibrated = (figure.marked("o", panel)[0].get_xydata() for panel in (0, 1))
    assert calibrated == pytest.approx(np.array([[0.1, 0.2], [0.3, 0.6]]))
    assert raw == pytest.approx(calibrated / [3, 1])
    assert [line.get_xdata()[0] for line in figure.marked("o", 2)] == pytest.approx([0.12, 0.04])
    assert figure.numbers.groupby("panel").model.nunique().to_dict() == {"bins": 3, "mean": 8}
    assert "15.0% are positive" in figure.text


def test_subgroups_draws_scores_and_losses_and_says_what_is_withheld(drawn):
    figure = drawn("subgroups")
    names = [text.get_text() for text in figure.axes[0].get_yticklabels()]
    assert names == ["Everyone (250)", "Sex: female (250)", "Sex: male (250)"]
    assert figure.marked("o")[0].get_xdata() == pytest.approx([0.746, 0.716, 0.776])
    assert figure.marked("o", panel=1)[0].get_xdata() == pytest.approx([0.054, 0.084, 0.024])
    assert "Unit: 2 groups withheld." in figure.text
