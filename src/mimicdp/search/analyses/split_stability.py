"""How much the best non-private MLP's score depends on which patients are tested."""

from dataclasses import replace

import numpy as np
import pandas as pd

from mimicdp.core.metrics import macro_auc
from mimicdp.data.dataset import SPLITS, Dataset
from mimicdp.privacy.plan import make_plan
from mimicdp.search.analyses.job import AnalysisJob
from mimicdp.search.outcome import best_of
from mimicdp.search.store import Store
from mimicdp.training.examples import feature_splits
from mimicdp.training.loop import Training
from mimicdp.training.prediction import predict


def resplit(dataset: Dataset, seed: int) -> Dataset:
    """Deal whole patients into splits of about the original sizes."""
    patients, patient_of = np.unique(dataset.patients, return_inverse=True)
    position = np.random.default_rng(seed).permutation(len(patients)) / len(patients)
    edges = np.cumsum([np.mean(dataset.split == split) for split in SPLITS[:2]])
    split = np.array(SPLITS, object)[np.searchsorted(edges, position, "right")]
    return replace(dataset, split=split[patient_of])


def run(job: AnalysisJob) -> dict[str, pd.DataFrame]:
    task = job.task
    stores = {Store(job.results_dir, id): trials for id, trials in task.studies.items()}
    best = best_of([each for store, trials in stores.items() for each in store.outcomes(trials)])
    if best is None:
        return {}
    settings, aucs = best.settings, []
    for seed in range(task.options.splits):
        dataset = resplit(job.all_stays, seed).for_unit(task.privacy_unit)
        data = feature_splits(dataset, job.device)
        plan = make_plan(settings, rows=len(data.train), epsilon=None, delta=None)
        (model,) = Training(settings, plan, data.train, [task.seed]).run().models()
        aucs.append(macro_auc(dataset.y("test"), predict(model, data.test).probabilities))
    table = pd.DataFrame({"split": range(len(aucs)), "test_auc": aucs})
    return {"split_stability": table.assign(mean=table.test_auc.mean(), sd=table.test_auc.std())}
