"""The benchmark's baseline: one logistic regression per label, with C chosen on validation."""

import math
import warnings

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

from mimicdp.core.logistic import log_odds
from mimicdp.data.dataset import SPLITS
from mimicdp.search.analyses.baselines import VALIDATION, Labelled, Tuned, by_label, tune
from mimicdp.search.analyses.job import AnalysisJob

WEIGHTS = "logistic_weights"  # a row for each feature and a last one of intercepts


def run(job: AnalysisJob) -> dict[str, pd.DataFrame]:
    data, options = job.dataset, job.task.options
    limit = options.feature_limit or math.inf
    x = {split: data.x(split).clip(-limit, limit) for split in SPLITS}

    def fit(c: float, train: Labelled, val: Labelled) -> LogisticRegression:
        ratio = int(options.penalty == "l1")
        most = 1000 if options.solver == "lbfgs" else 100
        model = LogisticRegression(
            C=c, l1_ratio=ratio, solver=options.solver, max_iter=most, random_state=0
        )
        with warnings.catch_warnings():
            # Another solver would change stored baselines, so pyproject.toml keeps scikit-learn
            # below 1.12, which drops liblinear.
            warnings.filterwarnings("ignore", ".*deprecated in version 1.10", FutureWarning)
            return model.fit(*train)

    tuned = tune(data, x, fit, "C", options.C)
    return {
        "logistic_regression": tuned.scores,
        "logistic_predictions": tuned.on_test,
        VALIDATION: tuned.on_val,
        WEIGHTS: by_label(_weights(tuned, x["train"].shape[1])),
    }


def _weights(tuned: Tuned, features: int) -> np.ndarray:
    constant = log_odds(tuned.on_test.to_numpy()[0])
    columns = [
        np.append(each.coef_, each.intercept_) if each else np.append(np.zeros(features), level)
        for each, level in zip(tuned.classifiers, constant, strict=True)
    ]
    return np.column_stack(columns)
