"""What the additive model learns, against the truth that the rows were drawn from."""

import numpy as np
import pandas as pd
import pytest
from release.cohorts import cohort_of, drawn, hourly_rows, logits, trained
from scipy import special
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from mimicdp.core.columns import STATISTICS, WINDOWS
from mimicdp.data.private.calibration import private_calibration
from mimicdp.data.private.counts import private_counts
from mimicdp.data.private.preparation import prepare
from mimicdp.privacy.sums import Patients
from mimicdp.training.additive.effects import effects, left_out
from mimicdp.training.additive.predictor import Additive
from mimicdp.training.additive.research import SeededLedger, research_risks


def sodium_curve(sodium):
    return 0.5 * np.minimum(((sodium - 140) / 5) ** 2, 6)


def bent_rows(rows, seed=0):
    """A table, and its true log odds. Both low and high sodium are bad."""
    generator = np.random.default_rng(seed)
    sodium, age, idle, ward = generator.normal([140, 60, 0, 0], [5, 15, 1, 1], (rows, 4)).T
    truth = sodium_curve(sodium) + (age - 60) / 30 + 0.6 * (ward > 0) - 2.5
    columns = {"sodium": sodium, "age": age, "idle": idle, "ward=a": ward > 0, "ward=b": ward <= 0}
    return pd.DataFrame(columns | {"died": drawn(truth, generator)}), truth


def slope_of(log_odds, labels):
    return LogisticRegression(C=1e6).fit(log_odds[:, None], labels).coef_.item()


@pytest.fixture(scope="module")
def bent():
    return trained(bent_rows(10_000)[0], "died", 1)


def test_curves_come_near_the_truth_and_are_calibrated(bent):
    new, truth = bent_rows(20_000, seed=1)
    found = logits(bent, new, "died")
    assert roc_auc_score(new["died"], found) > roc_auc_score(new["died"], truth) - 0.01
    assert 0.85 < slope_of(found, new["died"]) < 1.15
    assert special.expit(found).mean() == pytest.approx(new["died"].mean(), rel=0.08)


def test_without_curves_it_is_scikit_learns_logistic_regression():
    table = bent_rows(10_000)[0].drop(columns=["sodium", "ward=b"])
    transform, predictor = trained(table, "died", 50, curves=False)
    plain = LogisticRegression(C=1e6).fit(table.drop(columns="died"), table["died"])
    assert not len(predictor.curved)
    error = predictor.coefficients[:, 0] * transform.factor - plain.coef_[0]
    assert np.abs(error * table.drop(columns="died").std()).max() < 0.03


def test_effects_are_in_the_columns_own_units_and_the_strongest_comes_first(bent):
    sodium, age, ward, idle = found = effects(*bent)
    assert [each.variable for each in found] == ["sodium", "age", "ward", "idle"]
    assert (sodium.values[0], sodium.values[-1]) == pytest.approx((128.4, 151.6), abs=3)
    assert (sodium.log_odds[:, 0] - sodium_curve(np.array(sodium.values))).std() < 0.3
    assert [each.strength[0] for each in found] == pytest.approx([0.55, 0.47, 0.3, 0], abs=0.12)
    assert ward.values == ["a", "b"]
    rows = bent_rows(len(age.values))[0]
    added = logits(bent, rows.assign(age=age.values), "died")
    added -= logits(bent, rows.assign(age=np.nan), "died")
    assert added == pytest.approx(age.log_odds[:, 0], abs=1e-5)
    assert idle.kind == "numeric"


@pytest.mark.parametrize("epsilon", [0.3, 10])
def test_a_curve_spans_only_values_that_the_column_has(epsilon):
    generator = np.random.default_rng(0)
    table = pd.DataFrame(generator.normal(size=(3000, 8))).add_prefix("idle ")
    urea, died = generator.lognormal(3, 0.9, 3000), drawn(np.zeros(3000), generator)
    model = trained(table.assign(urea=urea, died=died), "died", epsilon)
    (found,) = (each for each in effects(*model) if each.variable == "urea")
    assert 0 <= found.values[0] < 12 and 35 < found.values[-1] < urea.max()


def test_a_predictor_is_plain_arrays_and_one_without_curves_needs_only_two(bent):
    (transform, predictor), rows = bent, bent_rows(50)[0]
    assert all(each.dtype.kind in "fi" for each in predictor.arrays().values())
    again = Additive.from_arrays(predictor.arrays())
    assert (logits((transform, again), rows, "died") == logits(bent, rows, "died")).all()
    old = Additive.from_arrays({"coefficients": np.ones((5, 1)), "intercepts": np.zeros(1)})
    scores = transform.apply(cohort_of(rows, ["died"]).features)
    assert logits((transform, old), rows, "died") == pytest.approx(scores.sum(axis=1), abs=1e-5)
    assert len(effects(transform, old)) == 4


@pytest.mark.parametrize("curves", [True, False])
@pytest.mark.parametrize(("epsilon", "patients", "margin"), [(100, 1000, 0.02), (8, 5000, 0.03)])
def test_hourly_rows_come_near_an_ordinary_fit(epsilon, patients, margin, curves):
    table, new, columns = hourly_rows(patients), hourly_rows(2000, seed=1), ["hour", "pulse"]
    plain = LogisticRegression().fit(table[columns], table["worsens"])
    ordinary = roc_auc_score(new["worsens"], plain.decision_function(new[columns]))
    found = logits(trained(table, "worsens", epsilon, curves), new, "worsens")
    assert roc_auc_score(new["worsens"], found) > ordinary - margin
    assert special.expit(found).mean() == pytest.approx(new["worsens"].mean(), rel=0.25)


def test_a_rare_column_gets_a_sound_scale_or_is_left_out():
    generator, rows = np.random.default_rng(0), 12_000
    table = pd.DataFrame(generator.normal(80, 15, (rows, 20))).add_prefix("vital ")
    for number, share in enumerate(np.geomspace(0.002, 0.2, 12)):
        values = generator.normal(4, 1, rows) * 10.0 ** (number % 4 - 1)
        table[f"lab {number}"] = np.where(generator.random(rows) < share, values, np.nan)
    flag = generator.random(rows) < 0.03
    table = table.assign(never=np.nan, zero=0, flag=flag, died=drawn(2 * flag - 2, generator))
    for seed in range(2):
        transform, predictor = model = trained(table, "died", 1, seed=seed)
        assert {"never", "zero", "lab 0"} <= set(hidden := left_out(transform))
        assert not {"flag", "lab 11"} & set(hidden)
        used = transform.factor > 0
        assert not predictor.coefficients[~used].any() and used[predictor.curved].all()
        scales = 1 / transform.factor[used] / table.iloc[:, :-1].std()[used]
        assert scales.between(0.1, 50).all()
        filled = table.assign(never=generator.normal(size=rows), zero=5)
        assert (logits(model, filled, "died") == logits(model, table, "died")).all()


@pytest.mark.parametrize("windows", [list(WINDOWS), ["all"]])
def test_a_variables_windows_share_one_scale_and_one_effect(windows):
    generator = np.random.default_rng(0)
    level, trend, doses = generator.normal(size=(3, 4000))
    table = pd.DataFrame({"died": drawn(level + trend * (len(windows) > 1) - 1, generator)})
    for window in windows:
        pulse = 80 + 10 * level + 5 * trend * window.startswith("last")
        table[[f"pulse|{window}|{each}" for each in STATISTICS]] = np.tile(pulse, (6, 1)).T
        table[[f"pulse|{window}|len", f"dose|{window}|len", f"never|{window}|len"]] = 0
        table[f"dose|{window}|len"], table[f"never|{window}|mean"] = (doses > 0) * 2, np.nan
    model = trained(table, "died", 4)
    best = roc_auc_score(table["died"], level + trend * (len(windows) > 1))
    assert roc_auc_score(table["died"], logits(model, table, "died")) > best - 0.01
    assert [(each.variable, each.kind) for each in effects(*model)] == [
        ("pulse", "numeric"),
        ("dose", "count"),
    ]
    assert left_out(model[0]) == ["never"]


@pytest.mark.parametrize(("slope", "shift"), [(3, -4), (0.3, 1)])
def test_calibration_undoes_a_distortion_and_contains_broken_rows(slope, shift):
    table, truth = bent_rows(20_000)
    cohort, ledger = cohort_of(table, ["died"]), SeededLedger(1, seed=0)
    distorted = slope * truth[:, None] + shift
    distorted[:3, 0] = np.nan, np.inf, -np.inf
    counts, left = private_counts(cohort, ledger), ledger.left
    found = private_calibration(
        distorted, cohort.labels, Patients(cohort.owners), counts, ledger, 0.02
    )
    assert np.abs(found.apply(distorted)[3:, 0] - truth[3:]).mean() < 0.06
    assert left - ledger.left <= 0.02


def test_preparation_keeps_within_the_rho_that_it_is_given():
    ledger = SeededLedger(0.03, seed=0)
    prepare(cohort_of(hourly_rows(100).assign(never=np.nan), ["worsens"]), {}, ledger, 0.006)
    assert 0.024 <= ledger.left < 0.029


def test_research_runs_repeat_with_their_seed():
    cohort = cohort_of(bent_rows(300)[0], ["died"])
    one, same, other = (
        research_risks(cohort, [cohort.features], 1, 1e-5, seed)[0] for seed in (0, 0, 1)
    )
    assert (one == same).all() and (one != other).all()
