import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score, brier_score_loss, roc_auc_score

from mimicdp.config.loading import MAIN_CONFIG, load_settings
from mimicdp.core.errors import InputError
from mimicdp.core.metrics import METRICS, Metric
from mimicdp.evaluation.bootstrap import bootstrap, point_aucs, whole_then_resampled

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


@pytest.mark.parametrize("name", REFERENCE)
@pytest.mark.parametrize("levels", [6, 10**9])
def test_each_resample_equals_scikit_learn_on_the_repeated_rows(name, levels):
    labels, risks = problem(1, levels)
    counts = whole_then_resampled(len(labels), 110)
    draws, weights = bootstrap(METRICS[name], labels, risks, counts), np.hstack(counts)
    for index in (0, 1, 100, 110):
        rows = np.repeat(np.arange(len(labels)), weights[:, index])
        expected = reference(name, labels[rows], risks[rows])
        assert draws[index] == pytest.approx([*expected, np.mean(expected)], abs=1e-6)


def test_a_new_metric_needs_only_its_record_to_be_bootstrapped():
    labels, risks = problem(2)
    mine, counts = Metric("Mine", brier_score_loss), whole_then_resampled(len(labels), 5)
    expected = bootstrap(METRICS["brier"], labels, risks, counts)
    assert bootstrap(mine, labels, risks, counts) == pytest.approx(expected, abs=1e-6)
