"""Trains the best schedule of each noise multiplier at every noise multiplier, on fresh seeds.

A schedule is a batch size, a number of steps and the learning rate that goes with them. Claim 2
is judged on these scores, since the settings that a guided search picks also reflect its guide.
"""

import itertools
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from mimicdp.config.hyperparameters import Hyperparameters
from mimicdp.config.identity import digest
from mimicdp.core.influence import macro_auc_influence
from mimicdp.privacy.plan import Plan, make_plan
from mimicdp.search.analyses.job import AnalysisJob
from mimicdp.search.outcome import Outcome, best_of
from mimicdp.search.store import Store
from mimicdp.training.examples import Splits, load_splits
from mimicdp.training.loop import Training
from mimicdp.training.models.own import planned_model
from mimicdp.training.prediction import predict

SCHEDULE = ("batch_size", "epochs", "learning_rate")


def run(job: AnalysisJob) -> dict[str, pd.DataFrame]:
    folder, studies = job.results_dir, job.task.studies
    found = {id: best_of(Store(folder, id).outcomes(trials)) for id, trials in studies.items()}
    best = {id: each for id, each in found.items() if each}
    if len(best) < 2:
        return {}
    study = Store(folder, next(iter(best))).study()
    with planned_model(study):
        data = load_splits(
            job.dataset, folder / "data", study.fixed.get("model", "mlp"), job.device
        )
        pairs = itertools.product(best, repeat=2)
        table = pd.DataFrame(_row(job, data, best, *pair) for pair in pairs)
    # The influences describe single test rows, so they stay out of the table that users see.
    return {"schedule_transfer": table.drop(columns="influence"), "transfer_influence": table}


def _row(
    job: AnalysisJob, data: Splits, best: dict[str, Outcome], target: str, source: str
) -> dict[str, Any]:
    """Train the best schedule of the study `source` at the noise of the study `target`."""
    at, taken = best[target], best[source]
    settings, plan = _transferred(taken, at, job, len(data.train))
    seeds = [int(digest([target, source, n], 8), 16) for n in range(job.task.options.seeds)]
    scores, labels = _test_scores(settings, plan, data, seeds), job.dataset.y("test")
    aucs, influences = zip(*(macro_auc_influence(labels, each) for each in scores), strict=True)
    return {
        "epsilon": job.task.epsilon,
        "noise_multiplier": at.noise_multiplier,
        "schedule_of": taken.noise_multiplier,
        "batch_size": taken.expected_batch_size,
        "epochs": max(taken.steps) * taken.sample_rate,
        "epochs_trained": plan.steps * plan.sample_rate,
        "test_auc": np.mean(aucs),
        "test_auc_sd": np.std(aucs, ddof=1),
        "seeds": len(seeds),
        "study": target,
        "schedule_study": source,
        "influence": np.mean(influences, axis=0).astype(np.float32),
    }


def _transferred(
    taken: Outcome, at: Outcome, job: AnalysisJob, rows: int
) -> tuple[Hyperparameters, Plan]:
    """The settings of `at` with the schedule of `taken`, cut short where epsilon runs out."""
    schedule = {name: getattr(taken.settings, name) for name in SCHEDULE}
    settings = at.settings.model_copy(update=schedule | {"max_seconds": None})
    plan = make_plan(settings, rows=rows, epsilon=job.task.epsilon, delta=job.task.delta)
    return settings, replace(plan, steps=min(plan.steps, max(taken.steps)))


def _test_scores(
    settings: Hyperparameters, plan: Plan, data: Splits, seeds: list[int]
) -> Iterator[np.ndarray]:
    """Each seed's predictions. A training that can take no step, or diverges, scores chance."""
    for seed in seeds:
        (model,) = Training(settings, plan, data.train, [seed]).run().models()
        scores = predict(model, data.test).probabilities
        yield scores if plan.steps and np.isfinite(scores).all() else np.zeros_like(scores)
