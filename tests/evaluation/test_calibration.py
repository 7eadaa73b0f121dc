import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression

from mimicdp.core.calibration import Calibration


def distorted(rows=3000, seed=0):
    """Logits for which the right slope is 0.5 and the right intercept is 1."""
    generator = np.random.default_rng(seed)
    true = generator.normal(-2, 1.2, (rows, 1))
    return (true - 1) * 2, (generator.random(true.shape) < expit(true)).astype(float)


def fit(logits, labels, patients=None):
    return Calibration.fit(logits, labels, np.arange(len(labels)) if patients is None else patients)


def test_it_is_scikit_learns_sigmoid_calibration_of_the_known_rows():
    logits, labels = distorted()
    unchanged = LogisticRegression().fit(logits, labels[:, 0])
    unchanged.coef_[:], unchanged.intercept_[:] = 1, 0
    peer = CalibratedClassifierCV(FrozenEstimator(unchanged)).fit(logits[500:], labels[500:, 0])
    labels[:500] = np.nan
    risks = expit(fit(logits, labels).apply(logits))
    assert risks[:, 0] == pytest.approx(peer.predict_proba(logits)[:, 1], abs=1e-4)


def test_one_wild_logit_does_not_flatten_the_slope():
    logits, labels = distorted()
    logits[np.argmin(labels)] = 1e6
    assert fit(logits, labels).slope == pytest.approx(0.5, abs=0.07)


def test_with_few_patients_in_a_class_only_the_intercept_moves():
    logits, labels = distorted()
    patients = np.where(labels[:, 0] == 1, -1 - np.arange(len(labels)) % 9, np.arange(len(labels)))
    calibration = fit(logits, labels, patients)
    assert calibration.slope == pytest.approx(1)
    assert expit(calibration.apply(logits)).mean() == pytest.approx(labels.mean(), abs=1e-3)


@given(
    st.integers(1, 200),
    st.sampled_from([-3, 0, 1e-4, 1, 300]),
    st.sampled_from([-80, 0, 40]),
    st.sampled_from(["drawn", "separated", "none", "unknown"]),
)
def test_the_slope_is_positive_and_the_mean_risk_right_whatever_the_model(
    rows, factor, shift, kind
):
    logits, labels = distorted(rows)
    others = {"separated": logits > -5, "none": 0 * labels, "unknown": np.nan * labels}
    labels, logits = others.get(kind, labels).astype(float), logits * factor + shift
    calibration = fit(logits, labels)
    assert calibration.slope > 0 and np.isfinite(calibration.intercept).all()
    if kind != "unknown":
        assert expit(calibration.apply(logits)).sum() == pytest.approx(labels.sum(), abs=1.5)
