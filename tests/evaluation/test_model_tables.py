"""The tables of the compared models, against scikit-learn and SciPy."""

import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.calibration import calibration_curve
from sklearn.metrics import average_precision_score, brier_score_loss, roc_auc_score

from mimicdp.config.hyperparameters import Hyperparameters
from mimicdp.config.settings import Settings
from mimicdp.evaluation.bootstrap import resample_counts
from mimicdp.evaluation.compared import ComparedModel
from mimicdp.evaluation.disclosure import shareable_cohort
from mimicdp.evaluation.estimate import Resampler
from mimicdp.evaluation.families import family, model_id
from mimicdp.evaluation.quality import calibration_table, metrics_table
from mimicdp.evaluation.subgroups import subgroups_table
from mimicdp.evaluation.utility import privacy_utility_table
from mimicdp.evaluation.warnings import table_warnings

ROWS = 600
RISK = np.random.default_rng(0).beta(1, 4, (ROWS, 1))
LABELS = (np.random.default_rng(1).random((ROWS, 1)) < RISK).astype(np.float32)
EXACT = ComparedModel("exact", "logistic_regression", math.inf, [RISK], rank=1)


def one_each(resamples=100):
    return Resampler(np.arange(ROWS), resamples)


def noisy(*amounts):
    draws = np.random.default_rng(2).random((len(amounts), ROWS, 1))
    scores = [(1 - amount) * RISK + amount * d for amount, d in zip(amounts, draws, strict=True)]
    return ComparedModel("noisy", "mlp", 1.0, scores)


def by_epsilon(*models):
    return {model.epsilon: model for model in models}


def test_metrics_equal_scikit_learns_and_logits_get_only_those_of_a_ranking():
    logits = ComparedModel("logits", "user", math.nan, [np.log(RISK / (1 - RISK))])
    table = metrics_table([EXACT, logits], LABELS, ["death"], one_each())
    assert list(table)[:6] == ["model", "task", "metric", "value", "low", "high"]
    scorers = (roc_auc_score, average_precision_score, brier_score_loss)
    expected = [*(scorer(LABELS, RISK) for scorer in scorers), RISK.mean(), LABELS.mean()]
    exact = table.query("model == 'exact' and metric != 'calibration_slope'")
    assert exact.value.tolist() == pytest.approx(np.repeat(expected, 2))
    assert ((exact.low < exact.value) & (exact.value < exact.high)).all()
    assert {*table.dropna().query("model == 'logits'").metric} == {"auroc", "auprc", "prevalence"}


@pytest.mark.parametrize(("factor", "warned"), [(1, False), (0.8, False), (0.2, True)])
def test_risks_far_from_the_prevalence_are_warned_of(factor, warned):
    model = ComparedModel("scaled", "mlp", 1.0, [RISK * factor])
    table = metrics_table([EXACT, model], LABELS, ["death"], one_each())
    found = table_warnings("metrics", table, Settings(run=[]))
    assert len(found) == warned
    said = f"scaled predicts {factor * RISK.mean():.1%} on average where {LABELS.mean():.1%}"
    assert all(said in text and "1 of 2 models" in text for text in found)


def test_calibration_equals_scikit_learns_and_no_bin_is_small():
    table = calibration_table([EXACT], LABELS, one_each())
    observed, risk = calibration_curve(LABELS[:, 0], RISK[:, 0], n_bins=10, strategy="quantile")
    assert (
        pytest.approx(np.array([observed, risk])) == table[["observed", "mean_risk"]].to_numpy().T
    )
    wilson = stats.binomtest(round(observed[4] * 60), 60).proportion_ci(method="wilson")
    assert (table.low[4], table.high[4]) == pytest.approx(tuple(wilson))
    for known, sizes in ((45, [23, 22]), (19, [])):
        labels = np.where(np.arange(ROWS)[:, None] < known, LABELS, np.nan)
        assert calibration_table([EXACT], labels, one_each()).predictions.tolist() == sizes


def test_the_cost_of_privacy_is_paired_and_widens_with_the_spread_over_seeds():
    def row(model):
        return privacy_utility_table([EXACT, model], LABELS, one_each(200)).iloc[1]

    alike, apart = row(noisy(0.05, 0.05)), row(model := noisy(0, 0.7))
    aucs = [roc_auc_score(LABELS, scores) for scores in model.scores]
    assert (apart.auc, apart.loss) == pytest.approx((np.mean(aucs), aucs[0] - np.mean(aucs)))
    assert alike.loss_high - alike.loss_low < (alike.high - alike.low) / 3
    assert apart.high - apart.low > 3.5 * stats.sem(aucs) > alike.high - alike.low


def test_a_model_is_priced_against_its_own_kind_and_against_the_best():
    plain = ComparedModel("plain", "mlp_layer_norm", math.inf, noisy(0.3).scores, rank=2)
    linear = ComparedModel("linear", "linear", 1.0, noisy(0.4).scores)
    lstm = ComparedModel("lstm", "lstm", 1.0, noisy(0.4).scores)
    table = privacy_utility_table([EXACT, plain, noisy(0.5), linear, lstm], LABELS, one_each())
    assert table.same_model.tolist() == ["", "", "plain", "exact", ""]
    assert table.same_model_loss[2] == pytest.approx(table.auc[1] - table.auc[2])
    assert table.loss[2] == pytest.approx(table.auc[0] - table.auc[2])


@given(st.lists(st.sampled_from([0, 1, 7, 19, 20, 300]), max_size=6))
def test_no_small_count_of_the_cohort_is_shown_or_follows_by_subtraction(removed):
    removed = np.array([0, *removed])
    names = [f"filter {n}" for n in range(len(removed))]
    steps = pd.DataFrame({"step": names, "removed": removed, "remaining": 5000 - removed.cumsum()})
    shown = shareable_cohort(steps)
    assert (-shown.remaining.diff().fillna(0)).tolist() == shown.removed.fillna(0).tolist()
    assert not shown.removed.dropna().between(1, 19).any()
    assert "; ".join(shown.step) == "; ".join(names)
    assert shown.remaining.iloc[-1] == steps.remaining.iloc[-1]
    assert steps.removed.between(1, 19).any() or shown.equals(steps)
    layout = steps.assign(step="blank lines")
    assert shareable_cohort(layout).equals(layout)


GROUPS = np.array(["45-64"] * 300 + ["under 45"] * 251 + ["20"] * 20 + ["rare"] * 19 + [None] * 10)


def test_a_groups_score_and_paired_loss_equal_scikit_learns():
    model = noisy(0.3)
    table = subgroups_table(by_epsilon(model, EXACT), LABELS, {"age": GROUPS}, one_each(40))
    row, members = table.query("group == '45-64' and model == 'noisy'").iloc[0], np.arange(300)

    def loss(rows):
        return roc_auc_score(LABELS[rows], RISK[rows]) - roc_auc_score(
            LABELS[rows], model.scores[0][rows]
        )

    draws = [loss(members.repeat(counts[:300])) for counts in next(resample_counts(ROWS, 40)).T]
    assert row.auc == pytest.approx(roc_auc_score(LABELS[:300], model.scores[0][:300]))
    assert (row.loss, row.loss_low, row.loss_high) == pytest.approx(
        (loss(members), *np.quantile(draws, [0.025, 0.975]))
    )
    assert row.excess_loss == pytest.approx(loss(members) - loss(np.arange(ROWS)))


def test_a_group_of_few_patients_or_of_one_class_leaves_not_even_its_name():
    labels, patients = LABELS.copy(), np.arange(ROWS)
    labels[551] = np.nan  # the group "20" now has 19 known labels
    patients[:24] = 0
    ward = np.where(patients == 0, "regular", np.where(labels[:, 0] == 1, "hospice", "general"))
    ward[300:] = "general"
    groups = {"age": GROUPS, "id": np.arange(ROWS), "ward": ward}
    table = subgroups_table(by_epsilon(EXACT), labels, groups, Resampler(patients, 10))
    assert table.group.dropna().tolist() == ["under 45", "45-64", "general"]
    assert table.loc[table.group == "45-64", ["rows", "patients"]].to_numpy().tolist() == [
        [300, 277]
    ]
    assert table.note[table.model.isna()].str.split(",").str[0].tolist() == [
        f"{count} groups withheld" for count in (2, 600, 2)
    ]


def test_a_calibration_bin_counts_patients():
    by_risk = RISK[:, 0].argsort().argsort()
    for rows_each, bins in ((3, 10), (10, 3), (40, 0)):
        assert len(calibration_table([EXACT], LABELS, Resampler(by_risk // rows_each, 1))) == bins


def test_families_keep_their_names_and_a_users_model_is_a_safe_file_name():
    assert family(Hyperparameters(depth=1)) == "mlp"
    assert family(Hyperparameters(depth=1, feature_limit=3)) == "mlp_extended"
    assert family(Hyperparameters(depth=1, feature_limit=3, features="pooled")) == "linear"
    assert model_id("my_models:build", 0.5) == "my_models.build_eps0.5"
