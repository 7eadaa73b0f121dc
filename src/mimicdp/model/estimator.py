"""The released model as a scikit-learn estimator."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

from mimicdp.config.data import DUPLICATE_ROWS
from mimicdp.model.fitting import fit_table
from mimicdp.privacy.budget import Budget

# X keeps its own column names, so these two must be ones that no table has.
LABEL, PATIENT = "(positive class)", "(patient)"


class PrivateClassifier(ClassifierMixin, BaseEstimator):
    """A binary classifier, each of whose fits is (epsilon, delta)-differentially private.

    It is the model of `mimicdp.fit`, and needs no scaling, imputing or tuning before it.
    `classes` are the two values of y, the positive one last. They are declared, since reading them
    from y would not be private. `confirmed` names columns that the checks doubt but that are meant
    as they are; True confirms everything. After `fit`, `model_` is the model, with its `privacy`
    and `save`. docs/release.md says what cross-validation or a scaler does to the guarantee.
    """

    def __init__(
        self,
        epsilon: float,
        *,
        delta: float = 1e-5,
        classes: Sequence[Any] = (0, 1),
        categories: Any = None,
        confirmed: Sequence[str] | bool = False,
        model: str = "additive",
    ) -> None:
        self.epsilon, self.delta, self.classes = epsilon, delta, classes
        self.categories, self.confirmed, self.model = categories, confirmed, model

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan, tags.non_deterministic = True, True
        tags.classifier_tags.multi_class = False
        return tags

    def fit(self, X: Any, y: Any, patient: Any = None) -> Self:
        """Spend epsilon anew. With each row's `patient`, the guarantee is for a whole patient."""
        table, positive = self._table(X, reset=True), self._is_positive(y)
        check_consistent_length(table, positive, patient)
        everything = [*table, DUPLICATE_ROWS]
        roles = {LABEL: positive} | ({} if patient is None else {PATIENT: np.asarray(patient)})
        self.model_ = fit_table(
            table.assign(**roles),
            LABEL,
            Budget(self.epsilon, self.delta),
            patient=None if patient is None else PATIENT,
            categories=self.categories,
            confirmed=everything if self.confirmed is True else self.confirmed or (),
            ignore=(),
            model=self.model,
            settings=None,
        )
        self.classes_ = np.array(self.classes)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """The probability of each of `classes_`, for each row."""
        check_is_fitted(self, "model_")
        risk = self.model_.predict(self._table(X, reset=False))[LABEL].to_numpy()
        return np.column_stack([1 - risk, risk])

    def predict(self, X: Any) -> np.ndarray:
        """The likelier class of each row."""
        likelier = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likelier]

    def _table(self, X: Any, *, reset: bool) -> pd.DataFrame:
        """A DataFrame with named columns may hold categories. Other columns become x0, x1, ..."""
        named = isinstance(X, pd.DataFrame) and all(isinstance(name, str) for name in X.columns)
        X = validate_data(
            self, X, reset=reset, skip_check_array=named, ensure_all_finite="allow-nan"
        )
        names = getattr(self, "feature_names_in_", [f"x{n}" for n in range(self.n_features_in_)])
        return pd.DataFrame(X).set_axis(names, axis=1)

    def _is_positive(self, y: Any) -> np.ndarray:
        if np.shape(self.classes) != (2,) or self.classes[0] == self.classes[1]:
            raise ValueError(f"classes must be two different values, got {self.classes!r}.")
        check_classification_targets(y := column_or_1d(y, warn=True))
        if not pd.Series(y, dtype=object).isin(self.classes).all():
            raise ValueError(
                "Only binary classification is supported, and y has a value that is not among the "
                f"classes {self.classes!r}. Declare your two, as in classes=('alive', 'dead')."
            )
        return y == self.classes[1]
