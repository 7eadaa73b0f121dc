"""Each model's mean score over its seeds, and how far it falls short of the non-private best."""

import math

import numpy as np
import pandas as pd

from mimicdp.evaluation.bootstrap import macro_auc_draws, with_interval
from mimicdp.evaluation.cache import NO_CACHE, Cache
from mimicdp.evaluation.catalogue import MOST_RESAMPLES
from mimicdp.evaluation.compared import ComparedModel

COLUMNS = "model family epsilon auc low high seeds best reference loss loss_low loss_high"


def privacy_utility_table(
    models: list[ComparedModel],
    best: dict[float, ComparedModel],
    labels: np.ndarray,
    resamples: int,
    cache: Cache = NO_CACHE,
) -> pd.DataFrame:
    resamples = min(resamples, MOST_RESAMPLES)
    estimates = {model.name: _mean_over_seeds(model, labels, resamples, cache) for model in models}
    reference = best[math.inf].name if math.inf in best else ""
    rows = []
    for model in models:
        estimate, is_best = estimates[model.name], best.get(model.epsilon) is model
        score = (*with_interval(estimate), len(model.scores), is_best)
        loss = with_interval(estimates.get(reference, np.nan) - estimate)
        rows.append([model.name, model.family, model.epsilon, *score, reference, *loss])
    return pd.DataFrame(rows, columns=COLUMNS.split())


def _mean_over_seeds(
    model: ComparedModel, labels: np.ndarray, resamples: int, cache: Cache
) -> np.ndarray:
    """The value, then draws in which both the test rows and the luck of the seeds vary."""
    everyone = np.arange(len(labels))
    seeds = np.array([macro_auc_draws(labels, s, everyone, resamples, cache) for s in model.scores])
    error = seeds[:, 0].std(ddof=1) / math.sqrt(len(seeds)) if len(seeds) > 1 else 0
    luck = np.random.default_rng(list(model.name.encode())).normal(size=seeds.shape[1] - 1)
    return seeds.mean(axis=0) + np.append(0, error * luck)
