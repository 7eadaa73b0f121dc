"""Each model's mean score over its seeds, and how far it falls short of the non-private best."""

import math

import numpy as np
import pandas as pd

from mimicdp.evaluation.catalogue import MOST_RESAMPLES
from mimicdp.evaluation.compared import ComparedModel
from mimicdp.evaluation.estimate import Estimate, Resampler

COLUMNS = "model family epsilon auc low high seeds best reference loss loss_low loss_high"


def privacy_utility_table(
    models: list[ComparedModel],
    best: dict[float, ComparedModel],
    labels: np.ndarray,
    resampler: Resampler,
) -> pd.DataFrame:
    resampler = resampler.at_most(MOST_RESAMPLES)
    estimates = {model.name: _mean_over_seeds(model, labels, resampler) for model in models}
    reference = best[math.inf].name if math.inf in best else ""
    rows = []
    for model in models:
        estimate, is_best = estimates[model.name], best.get(model.epsilon) is model
        score = (*estimate.with_interval(), len(model.scores), is_best)
        loss = (estimates.get(reference, resampler.missing) - estimate).with_interval()
        rows.append([model.name, model.family, model.epsilon, *score, reference, *loss])
    return pd.DataFrame(rows, columns=COLUMNS.split())


def _mean_over_seeds(model: ComparedModel, labels: np.ndarray, resampler: Resampler) -> Estimate:
    """The mean macro AUC. Its draws vary with the test patients and with the seeds."""
    seeds = [resampler.macro_auc(labels, scores) for scores in model.scores]
    values = [each.value for each in seeds]
    error = np.std(values, ddof=1) / math.sqrt(len(seeds)) if len(seeds) > 1 else 0
    noise = np.random.default_rng(list(model.name.encode())).normal(size=resampler.resamples)
    return Estimate.mean(seeds).with_noise(error * noise)
