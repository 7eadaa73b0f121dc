"""DP-EBM and diffprivlib with their defaults. benchmarks/release.py runs this in their environment.

What they need of the data they get for free, from the training rows in the clear: bounds,
categories, medians for missing values and, for diffprivlib, the scaling.
"""

import json
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from diffprivlib.models import LogisticRegression
from interpret.privacy import DPExplainableBoostingClassifier
from sklearn.metrics import roc_auc_score

DELTA = 1e-5


def prepared(folder: Path, categorical: list[str]) -> list[pd.DataFrame]:
    """Numbers are cut at their 1st and 99th percentiles, or outliers would set the bounds."""
    text = dict.fromkeys(categorical, str)
    train, test = (
        pd.read_csv(folder / name, dtype=text, keep_default_na=False, na_values=[""])
        for name in ("train.csv", "test.csv")
    )
    numbers = train.drop(columns=[*categorical, "y"])
    low, median, high = (numbers.quantile(share) for share in (0.01, 0.5, 0.99))
    for rows in (train, test):
        rows[numbers.columns] = rows[numbers.columns].fillna(median).clip(low, high, axis=1)
    constant = [name for name in train if train[name].nunique() < 2]
    return [rows.drop(columns=constant) for rows in (train, test)]


def dp_ebm(x: pd.DataFrame, y: pd.Series, new: pd.DataFrame, epsilon: float) -> np.ndarray:
    numeric = x.select_dtypes("number")
    model = DPExplainableBoostingClassifier(
        epsilon=epsilon,
        delta=DELTA,
        feature_types=["continuous" if name in numeric else "nominal" for name in x],
        privacy_bounds={name: (numeric[name].min(), numeric[name].max()) for name in numeric},
        n_jobs=1,
    )
    return model.fit(x, y).predict_proba(new)[:, 1]


def diffprivlib(x: pd.DataFrame, y: pd.Series, new: pd.DataFrame, epsilon: float) -> np.ndarray:
    deviations = x.select_dtypes("number").std()
    x = pd.get_dummies(x, dtype=float)
    new = pd.get_dummies(new, dtype=float).reindex(columns=x.columns, fill_value=0.0)
    scale = deviations.reindex(x.columns, fill_value=1.0)
    x, new = (((rows - x.mean()) / scale).to_numpy() for rows in (x, new))
    x, new = (rows / np.linalg.norm(rows, axis=1, keepdims=True) for rows in (x, new))
    return LogisticRegression(epsilon=epsilon, data_norm=1).fit(x, y).predict_proba(new)[:, 1]


def main() -> None:
    warnings.simplefilter("ignore")
    job = json.loads(sys.argv[1])
    train, test = prepared(Path(job["folder"]), job["categorical"])
    y, truth = train.pop("y"), test.pop("y")
    found = {
        name: {
            epsilon: [
                roc_auc_score(truth, risks(train, y, test, epsilon)) for _ in range(job["runs"])
            ]
            for epsilon in job["epsilons"]
        }
        for name, risks in {"DP-EBM": dp_ebm, "diffprivlib": diffprivlib}.items()
    }
    print(json.dumps(found))


if __name__ == "__main__":
    main()
