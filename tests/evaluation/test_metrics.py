import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, brier_score_loss, roc_auc_score

from mimicdp.config.loading import MAIN_CONFIG, load_settings
from mimicdp.core.errors import InputError
from mimicdp.core.metrics import METRICS, Metric
from mimicdp.evaluation.bootstrap import bootstrap, point_aucs, whole_then_resampled


def calibration_slope(labels, risks):
    x = logit(np.clip(np.asarray(risks, float), 1e-15, 1 - 1e-15))[:, None]
    return (
        LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-10).fit(x, labels).coef_[0, 0]
    )


REFERENCE = {
    "auroc": roc_auc_score,
    "auprc": average_precision_score,
    "brier": brier_score_loss,
    "mean_risk": lambda labels, risks: risks.mean(),
    "prevalence": lambda labels, risks: labels.mean(),
}


def problem(seed, levels=10**9, unknown=0.2, rows=120):
    generator = np.random.default_rng(seed)
    labels = (generator.random((rows, 3)) < [0.25, 0.5, 0.7]).astype(np.float32)
    risks = np.round((0.7 * generator.random((rows, 3)) + 0.3 * labels) * levels) / levels
    labels[generator.random(labels.shape) < unknown] = np.nan
    return labels, risks


def reference(name, labels, risks):
    known = ~np.isnan(labels)
    columns = zip(labels.T, risks.T, known.T, strict=True)
    return [REFERENCE[name](label[keep].astype(int), risk[keep]) for label, risk, keep in columns]


@pytest.mark.parametrize("name", REFERENCE)
@given(seed=st.integers(0, 10_000), levels=st.sampled_from([1, 5, 10**9]))
def test_each_metric_equals_scikit_learns_on_the_known_rows(name, seed, levels):
    labels, risks = problem(seed, levels)
    expected = reference(name, labels, risks)
    assert METRICS[name].by_label(labels, risks) == pytest.approx(expected, abs=1e-12)
    assert METRICS[name].macro(labels, risks) == pytest.approx(np.mean(expected), abs=1e-12)


@pytest.mark.parametrize("name", [name for name, each in METRICS.items() if each.better])
def test_a_search_prefers_the_better_predictions(name):
    labels, risks = problem(0)
    assert 1 >= METRICS[name].objective(labels, risks) > METRICS[name].objective(labels, 1 - risks)
    assert METRICS[name].objective(labels, 1 - risks) >= 0


def test_a_config_can_select_on_any_metric_that_has_a_direction(monkeypatch):
    monkeypatch.setitem(METRICS, "mine", Metric("Mine", brier_score_loss, "lower"))
    assert load_settings([MAIN_CONFIG], {"select_metric": "mine"}).select_metric == "mine"
    with pytest.raises(InputError, match="one of auroc, auprc, brier, mine"):
        load_settings([MAIN_CONFIG], {"select_metric": "prevalence"})


def test_the_bootstrap_leaves_out_unknown_labels():
    labels, risks = problem(3, levels=7)
    known, aucs = ~np.isnan(labels), reference("auroc", labels, risks)
    micro = roc_auc_score(labels[known], risks[known])
    weighted = np.average(aucs, weights=np.nansum(labels, axis=0))
    assert point_aucs(labels, risks) == pytest.approx([*aucs, np.mean(aucs), micro, weighted])


PATIENT_OF = np.random.default_rng(0).integers(50, size=120)


@pytest.mark.parametrize("name", REFERENCE)
@pytest.mark.parametrize("levels", [6, 10**9])
def test_each_resample_equals_scikit_learn_on_the_drawn_patients_rows(name, levels):
    labels, risks = problem(1, levels)
    counts = whole_then_resampled(50, 110)
    draws, weights = bootstrap(METRICS[name], labels, risks, counts, PATIENT_OF), np.hstack(counts)
    for index in (0, 1, 100, 110):
        rows = np.repeat(np.arange(len(labels)), weights[PATIENT_OF, index])
        expected = reference(name, labels[rows], risks[rows])
        assert draws[index] == pytest.approx([*expected, np.mean(expected)], abs=1e-6)


def test_the_calibration_slope_and_its_draws_are_those_of_a_logistic_regression():
    generator = np.random.default_rng(0)
    risks = generator.beta(1, 4, (2000, 1))
    labels = (generator.random(risks.shape) < np.sqrt(risks) / 2).astype(float)
    counts, metric = whole_then_resampled(2000, 10), METRICS["calibration_slope"]
    draws = bootstrap(metric, labels, risks, counts, np.arange(2000))[:, 0]
    rows = [np.arange(2000).repeat(each) for each in np.hstack(counts).T]
    expected = [calibration_slope(labels[each, 0], risks[each, 0]) for each in rows]
    assert metric.macro(labels, risks) == pytest.approx(expected[0], abs=1e-6)
    assert draws == pytest.approx(expected, abs=0.2 * np.std(expected))
    assert np.isnan(metric.by_label((risks > 0.2).astype(float), risks)).all()


def test_a_new_metric_needs_only_its_record_to_be_bootstrapped():
    given = *problem(2), whole_then_resampled(50, 5), PATIENT_OF
    expected = bootstrap(METRICS["brier"], *given)
    assert bootstrap(Metric("Mine", brier_score_loss), *given) == pytest.approx(expected, abs=1e-6)
