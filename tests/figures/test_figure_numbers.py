"""Each figure's numbers and marks, against tables whose answers are known."""

import math

import numpy as np
import pytest
from figures.constructed import EXPERIMENTS, HALF_INTERVAL, SEED_SD, Constructed, score
from pytest import approx


@pytest.mark.parametrize(
    ("name", "experiments"),
    [
        *((name, [name]) for name in EXPERIMENTS if name not in ("layer_norm", "recipe")),
        ("layer_norm", ["layer_norm", "width", "non_private"]),
        ("hyperparameter_sensitivity", ["noise_multiplier", "clipping_bound", "batch_size"]),
        ("architecture_sensitivity", ["depth", "layer_norm", "activation"]),
    ],
)
def test_every_point_is_drawn_at_its_test_score(drawn, name, experiments):
    figure = drawn(name)
    assert set(figure.numbers.experiment) == set(experiments)
    coordinates = np.concatenate([line.get_xydata() for ax in figure.axes for line in ax.lines])
    for experiment, rows in figure.numbers.groupby("experiment"):
        values = EXPERIMENTS[experiment][1].replace("layer", "1").split()
        assert set(rows.value) == set(values)
        for row in rows.itertuples():
            assert row.test_auc == approx(score(row.epsilon, values.index(row.value)))
            assert np.isclose(coordinates, row.test_auc).any()
    assert "± 1 standard deviation over 3 seeds" in figure.text


def test_curves_have_bars_a_log_axis_and_full_apart(drawn):
    figure = drawn("batch_size")
    line, full = figure.marked("o")
    assert line.get_xdata() == approx([0, 0.6, 1])  # 64, 512 and 2048 by their logarithms
    assert full.get_xdata()[0] > 1 and full.get_linestyle() == "None"
    low, high = figure.axes[0].collections[0].get_segments()[0][:, 1]
    assert (low, high) == approx((score(1, 0) - SEED_SD, score(1, 0) + SEED_SD))


def test_the_optimum_has_the_best_selection_score(drawn):
    figure = drawn("clipping_bound")
    assert list(figure.numbers.query("optimum").value) == ["1", "1"]
    ring = figure.marked("o", panel=1)[-1]
    assert ring.get_ydata() == approx([score(1, 2), score(9, 2)])
    assert "Best on validation" in figure.legend


def test_group_norm_draws_none_as_dotted_lines(drawn):
    dotted = [line for line in drawn("group_norm").axes[1].lines if line.get_linestyle() == ":"]
    assert [line.get_ydata()[0] for line in dotted] == approx([score(1, 0), score(9, 0)])


def test_chosen_settings(drawn):
    schedule = drawn("noise_schedule").numbers.query("epsilon == 9")
    assert list(schedule.epochs_trained) == [10, 20, 30]
    assert list(schedule.expected_batch_size) == [100, 200, 300]
    assert drawn("noise_clipping").marked("o")[0].get_ydata() == approx([0.5, 0.6, 0.7])


def test_runtime_curves_follow_validation_within_the_trial_budget(drawn):
    tables = Constructed()
    trials = tables.tables["trials"]
    trials.loc[trials.trial == 1, ["selection_score", "test_auc"]] = 0.5, 0.99
    line = drawn("noise_runtime", tables).numbers.query("epsilon == 1 and value == '2'")
    assert list(line.train_seconds) == [2, 8, 16]
    assert line.test_auc.iloc[-1] == approx(score(1, 1))


def test_slices_keep_to_the_budget_and_pass_over_a_private_search(drawn):
    tables = Constructed()
    studies = tables.tables["studies"]
    studies.loc[studies.experiment == "private_tuning", "selection_score"] = 0.99
    figure = drawn("search_slices", tables)
    assert list(figure.numbers.width_2) == [20, 21, 22, 23]
    assert list(figure.numbers.best) == [False, False, False, True]
    assert "Experiment noise_multiplier at 4; ε = 9." in figure.text


def test_activation_shapes(drawn):
    curves = drawn("activation_shapes").numbers.pivot(index="x", columns="curve", values="y")
    x = curves.index.to_numpy()
    assert (x[0], x[-1]) == (-4, 6)
    assert curves["Tanh (2, 2, 1)"].to_numpy() == approx(np.tanh(x))
    assert curves["Best found (3, 9, 0.5)"].to_numpy() == approx(3 / (1 + np.exp(-9 * x)) - 0.5)


@pytest.mark.parametrize(
    ("name", "norms"), [("gradient_norms", [1, 2, 3]), ("gradient_traces", [2, 3, 4])]
)
def test_gradient_figures_disclaim_privacy(drawn, name, norms):
    figure = drawn(name)
    lines = [line.get_xydata()[:, int(name == "gradient_traces")] for line in figure.axes[0].lines]
    assert norms in [list(line) for line in lines]
    assert set(norms) <= set(figure.numbers.norm)
    assert "not covered by the privacy guarantee" in figure.text


@pytest.mark.parametrize(
    ("name", "macros"),
    [
        ("baselines", {"logistic_regression": 0.8, "mlp_non_private": 0.8, "mine": 0.7}),
        ("per_task_strict", {"mlp_non_private": 0.8, "mlp_eps1": 0.75}),
        ("per_task_loose", {"mlp_non_private": 0.8, "mlp_eps9": 0.79}),
    ],
)
def test_labels_and_their_macro_average(drawn, name, macros):
    figure = drawn(name)
    rows = figure.numbers.query("task == 'macro'")
    assert dict(zip(rows.model, rows.auc, strict=True)) == approx(macros)
    assert list(rows.high - rows.auc) == approx([HALF_INTERVAL] * len(macros))
    names = [label.get_text() for label in figure.axes[0].get_yticklabels()]
    assert names == ["Shock", "Sepsis", "Macro average"]


def test_model_comparison_runs_from_strict_to_users_models(drawn):
    figure = drawn("model_comparison")
    assert list(figure.numbers.auc) == approx([0.75, 0.75, 0.79, 0.79, 0.8, 0.8, 0.8, 0.7])
    names = [label.get_text() for label in figure.axes[0].get_yticklabels()]
    assert (names[1], names[-1]) == ("MLP with layer norm, ε = 1", "mine")


def test_recipe_and_ablation_differences(drawn):
    recipe = drawn("recipe")
    assert recipe.marked("o", panel=1)[0].get_ydata() == approx([0.004, -0.036])
    assert list(recipe.numbers.query("panel == 'difference'").low) == approx([0.001, -0.039, 0.001])
    ablation = drawn("ablation").numbers.query("epsilon == 1")
    assert list(ablation.change) == approx([0, 0.004, 0])
    assert ablation.change_sd.iloc[1] == approx(SEED_SD * math.sqrt(2))


def test_tuning_cost(drawn):
    costs = drawn("tuning_cost").numbers.query("epsilon == 9").set_index(["experiment", "bound"])
    assert list(costs.loc["depth", "epsilon_composed"][["low", "median", "high"]]) == [90, 180, 270]
    selected = costs.xs("epsilon_repeat_and_select", level="bound")["median"]
    assert selected.to_dict() == {"private_tuning": 27}


def test_audit_shows_the_claim_the_bound_and_the_control(drawn):
    figure = drawn("audit")
    assert list(figure.numbers.lower_bound) == [0.25, 2.25]
    assert list(figure.marked("X")[0].get_xdata()) == [5.1, 5.1]
    assert [bar.get_width() for bar in figure.axes[0].containers[0]] == [1, 9]


def test_membership_marks_the_limits_that_bind(drawn):
    figure = drawn("membership")
    rates = figure.numbers.true_positive_rate / figure.numbers.false_positive_rate
    assert list(rates) == approx([1.2] * 18)
    assert figure.marked("|", panel=1)[0].get_xdata() == approx([math.e / 100] * 2)


def test_search_progress_averages_the_repeats(drawn):
    rows = drawn("search_progress").numbers.query("strategy == 'grid'")
    assert list(rows.best_reward) == approx([0.31, 0.41, 0.51, 0.61, 0.61])
    assert list(rows.low) == approx([0.3, 0.4, 0.5, 0.6, 0.51])


def test_a_strategy_that_never_reaches_the_grid_is_shown_as_such(drawn):
    figure = drawn("search_time")
    assert "Random: never" in figure.text and "Reinforcement: 1 of 2" in figure.text
    assert figure.numbers.query("strategy == 'random'").seconds_to_grid.isna().all()
    assert sum(len(line.get_xdata()) for line in figure.marked(">")) == 3


def test_visits_surface_and_front(drawn):
    assert set(drawn("search_visits").numbers["mean"]) == {12}
    surface = drawn("reward_surface")
    assert surface.marked("o")[0].get_xydata().tolist() == [[3, 0.1]]
    assert surface.numbers.groupby("episode").size().to_dict() == {1: 9, 2: 9}
    # The trial at epsilon 2 has the best test score, which must not put it on the front.
    assert list(drawn("pareto_front").numbers.query("on_front").epsilon) == [0.5, 1, 8]
