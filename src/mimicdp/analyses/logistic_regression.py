"""The benchmark's baseline: one logistic regression per label, with C chosen on validation."""

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

from mimicdp.analyses.job import AnalysisJob
from mimicdp.metrics import macro_auc


def run(job: AnalysisJob) -> dict[str, pd.DataFrame]:
    data = job.dataset
    x, held_out = data.x("train"), np.vstack([data.x("val"), data.x("test")])
    rows, predictions = [], []
    for c in job.task.options.C:
        columns = [_fit(x, y, held_out, c, job.task.options.penalty) for y in data.y("train").T]
        val, test = np.split(np.column_stack(columns), [len(data.rows("val"))])
        aucs = macro_auc(data.y("val"), val), macro_auc(data.y("test"), test)
        rows.append({"C": c, "val_auc": aucs[0], "test_auc": aucs[1]})
        predictions.append(test)
    table = pd.DataFrame(rows)
    table["chosen"] = table.index == table.val_auc.idxmax()
    chosen = pd.DataFrame(predictions[int(table.val_auc.argmax())]).rename(columns=str)
    return {"logistic_regression": table, "logistic_predictions": chosen}


def _fit(x: np.ndarray, y: np.ndarray, held_out: np.ndarray, c: float, penalty: str) -> np.ndarray:
    if y.min() == y.max():
        return np.full(len(held_out), y[0], np.float64)
    model = LogisticRegression(
        C=c, l1_ratio=int(penalty == "l1"), solver="liblinear", random_state=0
    )
    return model.fit(x, y).predict_proba(held_out.astype(np.float64))[:, 1]
