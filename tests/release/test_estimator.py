import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import check_estimator

from mimicdp import InputError, PrivateClassifier

pytestmark = pytest.mark.usefixtures("seeded_noise")
X, Y = make_classification(
    2000, 5, n_redundant=0, n_clusters_per_class=1, flip_y=0.2, random_state=0
)

REPEATABLE_NOISE = "check_fit_idempotent"
OTHER_CLASSES = """check_estimators_dtypes check_classifier_data_not_an_array
check_classifiers_classes check_fit2d_1feature"""


def test_it_passes_the_checks_of_scikit_learn():
    excused = dict.fromkeys(REPEATABLE_NOISE.split(), "the noise is never repeated")
    excused |= dict.fromkeys(OTHER_CLASSES.split(), "the classes are declared")
    estimator = PrivateClassifier(epsilon=1e5, confirmed=True)
    results = check_estimator(estimator, expected_failed_checks=excused, on_fail=None, on_skip=None)
    failed = {
        each["check_name"]: each["exception"] for each in results if each["status"] == "failed"
    }
    assert not failed
    assert sum(each["status"] == "passed" for each in results) > 35


def test_cross_validation_comes_near_logistic_regression():
    ours, theirs = (
        cross_val_score(each, X, Y, cv=2, scoring="roc_auc").mean()
        for each in (PrivateClassifier(epsilon=1), LogisticRegression())
    )
    assert ours > theirs - 0.02


def test_the_classes_are_declared_and_never_read_from_y():
    assert PrivateClassifier(1).fit(X, np.zeros(len(X))).classes_.tolist() == [0, 1]
    words = np.where(Y, "dead", "alive")
    with pytest.raises(ValueError, match="Declare your two"):
        PrivateClassifier(1).fit(X, words)
    fitted = clone(PrivateClassifier(1, classes=("dead", "alive"))).fit(X, words)
    assert fitted.score(X, words) > 0.8
    assert fitted.predict_proba(X)[Y == 0, 1].mean() > 0.7


def test_a_frame_may_have_categories_and_patients_and_is_checked():
    frame = pd.DataFrame({"age": X[:, 0], "ward": np.where(Y ^ (X[:, 1] > 2), "east", "west")})
    estimator = PrivateClassifier(2, categories={"ward": ["east", "west"]})
    model = estimator.fit(frame, Y, patient=np.arange(len(Y)) // 4).model_
    assert model.features == ["age", "ward=east", "ward=west"]
    assert "patient" in model.privacy["unit"] and model.counts["patients"] < 600
    with pytest.raises(InputError, match="'outcome'"):
        estimator.fit(frame.assign(outcome=Y), Y)
