import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import roc_curve

from mimicdp.config.hyperparameters import Hyperparameters
from mimicdp.config.space import Range
from mimicdp.config.study import Study
from mimicdp.evaluation import formats
from mimicdp.evaluation.score_tables import true_positive_rate
from mimicdp.evaluation.search_summary import edges
from mimicdp.evaluation.search_tables import repeats_table, summary_table
from mimicdp.search.outcome import Outcome


@given(st.text("=+-@'a1,\"\n;ε", min_size=1))
def test_text_survives_a_csv_and_is_never_a_formula(tmp_path_factory, text):
    path = tmp_path_factory.mktemp("csv") / "table.csv"
    formats.write_csv(path, pd.DataFrame({"task": [text], "auc": [-0.5]}))
    assert formats.read_csv(path).to_numpy().tolist() == [[text, -0.5]]
    cell = pd.read_csv(path, dtype=str).task[0]
    assert cell[0] not in "=+-@" or cell[1:].isdigit()


def test_markdown_and_latex_escape_text(tmp_path):
    table = pd.DataFrame({"task": [r"<b>a|b</b> 5% \input{x}"], "auc": [0.123456]})
    formats.write_markdown(tmp_path / "t.md", table, "A & B")
    formats.write_latex(tmp_path / "t.tex", table, "A & B")
    assert r"\<b\>a\|b\</b\>" in (tmp_path / "t.md").read_text()
    assert r"5\% \textbackslash{}input\{x\} & 0.1235 \\" in (tmp_path / "t.tex").read_text()


def test_only_settings_whose_best_trials_crowd_an_end_are_flagged():
    space = {name: Range(low=0, high=1) for name in "abc"}
    study = Study(data="", code="", seeds=(0,), fixed={}, space=space)
    draws = np.random.default_rng(0).random(200)
    outcomes = [
        Outcome(
            "trained", Hyperparameters(), 0, 0, 0, score=x, params={"a": x, "b": 1 - x, "c": x / 2}
        )
        for x in draws
    ]
    assert edges(study, outcomes) == "a high; b low"


@pytest.mark.parametrize("rate", [0.001, 0.01, 0.1])
def test_the_membership_test_reads_the_roc_curve(rate):
    members, others = np.random.default_rng(0).normal([[0], [1]], size=(2, 1500))
    false, true, _ = roc_curve(
        [1] * 1500 + [0] * 1500, -np.r_[members, others], drop_intermediate=False
    )
    assert true_positive_rate(members, others, rate) == pytest.approx(true[false <= rate].max())


def test_tied_losses_do_not_hide_members():
    members, others = np.random.default_rng(0).normal([[0], [1]], size=(2, 1500)).clip(0)
    false, true, _ = roc_curve([1] * 1500 + [0] * 1500, -np.r_[members, others])
    assert true_positive_rate(members, others, 0.1) == pytest.approx(np.interp(0.1, false, true))


def test_strategies_are_compared_by_their_recorded_cost():
    runs = {
        ("grid", 0): [0.1, 0.5, 0.2],
        ("random", 0): [0.1, 0.2, 0.3],
        ("random", 1): [0.4, 0.1, 0.1],
        ("bayesian", 0): [0.1, 0.1, 0.6],
        ("bayesian", 1): [0.5, 0.8, 0.1],
    }
    trials = pd.DataFrame(
        {"strategy": strategy, "repeat": repeat, "trial": n, "reward": reward}
        | {"seconds": 2 * n + 2, "visits": 5 * n + 5, "accuracy": reward, "epsilon": 1}
        for (strategy, repeat), rewards in runs.items()
        for n, reward in enumerate(rewards)
    )
    repeats = repeats_table(trials)
    assert repeats.seconds_to_grid.fillna(-1).tolist() == [4, -1, -1, 6, 2]
    assert repeats.visits_to_best.tolist() == [10, 15, 5, 15, 10]
    row = summary_table(repeats).set_index("strategy").loc["bayesian"]
    expected = stats.ttest_rel([0.6, 0.8], [0.3, 0.4]).confidence_interval()
    assert (row.best_reward, row.reached_grid) == pytest.approx((0.7, 2))
    assert (row.gain_low, row.gain_high) == pytest.approx(tuple(expected))
