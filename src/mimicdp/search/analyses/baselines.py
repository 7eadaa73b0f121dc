"""What the scikit-learn baselines share: a model per label, and one option chosen on validation."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mimicdp.core.metrics import macro_auc
from mimicdp.data.dataset import Dataset

Labelled = tuple[np.ndarray, np.ndarray]  # the inputs and the label of the rows where it is known
# (option, training rows, validation rows) -> a classifier
Fit = Callable[[Any, Labelled, Labelled], Any]

VALIDATION = "validation_predictions"  # the stored table from which a baseline is calibrated


class Tuned(NamedTuple):
    scores: pd.DataFrame  # of each option; the rest describes the best one
    on_val: pd.DataFrame
    on_test: pd.DataFrame
    classifiers: list[Any]  # by label; None for a label with one class in training


def tune(
    data: Dataset, x: dict[str, np.ndarray], fit: Fit, name: str, options: Sequence[Any]
) -> Tuned:
    held_out = np.vstack([x["val"], x["test"]]).astype(np.float64)
    rows, fitted = [], []
    for option in options:
        columns, classifiers = [], []
        for labels in zip(data.y("train").T, data.y("val").T, strict=True):
            train, val = map(_known, (x["train"], x["val"]), labels)
            classifier = fit(option, train, val) if len(np.unique(train[1])) == 2 else None
            classifiers.append(classifier)
            if classifier is None:
                columns.append(np.full(len(held_out), train[1].max(initial=0), np.float64))
            else:
                columns.append(classifier.predict_proba(held_out)[:, 1])
        on_val, on_test = np.split(np.column_stack(columns), [len(x["val"])])
        aucs = macro_auc(data.y("val"), on_val), macro_auc(data.y("test"), on_test)
        rows.append({name: option, "val_auc": aucs[0], "test_auc": aucs[1]})
        fitted.append((on_val, on_test, classifiers))
    table = pd.DataFrame(rows)
    table["chosen"] = table.index == table.val_auc.idxmax()
    on_val, on_test, classifiers = fitted[int(table.val_auc.argmax())]
    return Tuned(table, by_label(on_val), by_label(on_test), classifiers)


def by_label(values: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(values).rename(columns=str)


def _known(x: np.ndarray, y: np.ndarray) -> Labelled:
    known = ~np.isnan(y)
    return (x, y) if known.all() else (x[known], y[known])
