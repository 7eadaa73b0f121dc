"""Runs the method of `mimicdp release` on the training split, to show what publishing would cost.

This is research. The noise is seeded, so the run repeats, no model is kept and nothing is logged.
"""

import logging
from pathlib import Path

import numpy as np
import pandas as pd

from mimicdp.config.identity import digest
from mimicdp.core.metrics import macro_auc
from mimicdp.data.cohort import Cohort, Funnel, stay_table
from mimicdp.data.dataset import Dataset
from mimicdp.privacy.sums import MAX_ROWS
from mimicdp.search.analyses.job import AnalysisJob
from mimicdp.training.additive.research import research_risks

logger = logging.getLogger(__name__)


def run(job: AnalysisJob) -> dict[str, pd.DataFrame]:
    # A release bounds each patient's rows together, whatever the studies' privacy unit is.
    task, data = job.task, job.all_stays
    assert task.epsilon is not None and task.delta is not None
    if data.multiclass or len(data.rows("train")) > MAX_ROWS:
        logger.warning(
            "release_recipe is left out: a release takes no images, and at most %s rows.",
            f"{MAX_ROWS:,}",
        )
        return {}
    cohort, scored = _training_cohort(data), [data.raw[data.rows(s)] for s in ("val", "test")]
    scores, predictions = [], []
    for number in range(task.options.seeds):
        seed = int(digest([task.seed, task.epsilon, number], 8), 16)
        val, test = research_risks(
            cohort, scored, task.epsilon, task.delta, seed, task.options.model == "additive"
        )
        aucs = macro_auc(data.y("val"), val), macro_auc(data.y("test"), test)
        scores.append([task.epsilon, number, *aucs])
        predictions.append(pd.DataFrame(test, dtype=np.float32).rename(columns=str))
        predictions[-1]["seed"] = number
    return {
        "release_recipe": pd.DataFrame(scores, columns=["epsilon", "seed", "val_auc", "test_auc"]),
        "release_predictions": pd.concat(predictions, ignore_index=True),
    }


def _training_cohort(data: Dataset) -> Cohort:
    rows = data.rows("train")
    return Cohort(
        data.info.name,
        stay_table(data.stays[rows], "train", patient=data.patients[rows]),
        data.raw[rows],
        data.columns,
        data.labels[rows],
        data.info.labels,
        Funnel(Path()),
        identified_by="patient",
    )
