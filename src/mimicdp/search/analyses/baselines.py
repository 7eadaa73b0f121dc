"""What the scikit-learn baselines share: a model per label, and one option chosen on validation."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from mimicdp.core.metrics import macro_auc
from mimicdp.data.dataset import Dataset

Labelled = tuple[np.ndarray, np.ndarray]  # the inputs and the label of the rows where it is known
Fit = Callable[
    [Any, Labelled, Labelled], Any
]  # option, training rows, validation rows -> a classifier


def tune(
    data: Dataset, x: dict[str, np.ndarray], fit: Fit, name: str, options: Sequence[Any]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The score of each option, and the test predictions of the best."""
    held_out = np.vstack([x["val"], x["test"]]).astype(np.float64)
    rows, predictions = [], []
    for option in options:
        columns = []
        for labels in zip(data.y("train").T, data.y("val").T, strict=True):
            train, val = map(_known, (x["train"], x["val"]), labels)
            if len(np.unique(train[1])) < 2:
                columns.append(np.full(len(held_out), train[1].max(initial=0), np.float64))
            else:
                columns.append(fit(option, train, val).predict_proba(held_out)[:, 1])
        on_val, on_test = np.split(np.column_stack(columns), [len(x["val"])])
        aucs = macro_auc(data.y("val"), on_val), macro_auc(data.y("test"), on_test)
        rows.append({name: option, "val_auc": aucs[0], "test_auc": aucs[1]})
        predictions.append(on_test)
    table = pd.DataFrame(rows)
    table["chosen"] = table.index == table.val_auc.idxmax()
    return table, pd.DataFrame(predictions[int(table.val_auc.argmax())]).rename(columns=str)


def _known(x: np.ndarray, y: np.ndarray) -> Labelled:
    known = ~np.isnan(y)
    return (x, y) if known.all() else (x[known], y[known])
