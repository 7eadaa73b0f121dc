"""A strong non-private baseline: scikit-learn's histogram gradient boosting, label by label."""

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier

from mimicdp.data.dataset import SPLITS
from mimicdp.search.analyses.baselines import VALIDATION, Labelled, tune
from mimicdp.search.analyses.job import AnalysisJob

PATIENCE = 20  # trees without a gain in validation loss


def run(job: AnalysisJob) -> dict[str, pd.DataFrame]:
    data, options = job.dataset, job.task.options
    # Trees need no scaling, and learn what a missing value means.
    observed = ~np.isnan(data.raw[data.rows("train")]).all(axis=0)
    x = {split: data.raw[np.ix_(data.rows(split), observed)] for split in SPLITS}

    def fit(depth: int, train: Labelled, val: Labelled) -> HistGradientBoostingClassifier:
        can_stop = len(np.unique(val[1])) == 2
        model = HistGradientBoostingClassifier(
            learning_rate=options.learning_rate,
            max_iter=options.trees,
            max_depth=depth,
            early_stopping=can_stop,
            n_iter_no_change=PATIENCE,
            random_state=0,
        )
        return model.fit(*train, **({"X_val": val[0], "y_val": val[1]} if can_stop else {}))

    tuned = tune(data, x, fit, "depth", options.depths)
    return {
        "gradient_boosting": tuned.scores,
        "boosting_predictions": tuned.on_test,
        VALIDATION: tuned.on_val,
    }
