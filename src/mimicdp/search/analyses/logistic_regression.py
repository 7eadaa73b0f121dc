"""The benchmark's baseline: one logistic regression per label, with C chosen on validation."""

import math

import pandas as pd
from sklearn.linear_model import LogisticRegression

from mimicdp.data.dataset import SPLITS
from mimicdp.search.analyses.baselines import Labelled, tune
from mimicdp.search.analyses.job import AnalysisJob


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
        return model.fit(*train)

    table, predictions = tune(data, x, fit, "C", options.C)
    return {"logistic_regression": table, "logistic_predictions": predictions}
