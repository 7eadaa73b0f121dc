import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from mimicdp.core.metrics import METRICS, macro_auc
from mimicdp.evaluation.bootstrap import AVERAGES, bootstrap_aucs, point_aucs, resample_counts


def problem(seed, levels, rows=80):
    generator = np.random.default_rng(seed)
    labels = (generator.random((rows, 4)) < [0.25, 0.4, 0.5, 0.7]).astype(int)
    return labels, np.round((generator.random((rows, 4)) + 0.3 * labels) * levels)


def scikit_learn(labels, scores):
    averages = [roc_auc_score(labels, scores, average=average) for average in AVERAGES]
    return [*roc_auc_score(labels, scores, average=None), *averages]


@given(seed=st.integers(0, 10_000), levels=st.sampled_from([0, 1, 5, 10**9]))
def test_every_auc_equals_scikit_learns_with_ties(seed, levels):
    labels, scores = problem(seed, levels)
    expected = scikit_learn(labels, scores)
    assert point_aucs(labels, scores) == pytest.approx(expected, abs=1e-12)
    assert METRICS["auroc"].by_label(labels, scores) == pytest.approx(expected[:4], abs=1e-12)


def test_each_resample_equals_scikit_learn_on_the_repeated_rows():
    labels, scores = problem(1, levels=8)
    counts = list(resample_counts(80, 130))
    draws, weights = bootstrap_aucs(labels, scores, counts), np.hstack(counts)
    assert draws.shape == (130, 7)
    assert (weights.sum(axis=0) == 80).all()
    assert weights.var() == pytest.approx(79 / 80, rel=0.05)
    for index in range(0, 130, 13):
        rows = np.repeat(np.arange(80), weights[:, index])
        assert draws[index] == pytest.approx(scikit_learn(labels[rows], scores[rows]), abs=1e-12)


@pytest.mark.parametrize("constant", [0, 1])
def test_a_label_with_one_class_is_left_out_of_the_averages(constant):
    labels, scores = problem(2, levels=100)
    labels[:, 0] = constant
    aucs, expected = point_aucs(labels, scores), scikit_learn(labels[:, 1:], scores[:, 1:])
    assert np.isnan(aucs[0])
    assert aucs[[4, 6]] == pytest.approx([expected[3], expected[5]])
    assert macro_auc(labels, scores) == pytest.approx(expected[3])
