"""Each model's mean score over its seeds, and how far it falls short of the non-private models."""

import math

import numpy as np
import pandas as pd

from mimicdp.evaluation.catalogue import MOST_RESAMPLES
from mimicdp.evaluation.compared import ComparedModel
from mimicdp.evaluation.estimate import Estimate, Resampler
from mimicdp.evaluation.families import same_kind

COLUMNS = """model family epsilon auc low high seeds best reference loss loss_low loss_high
selection_auc selection_score selection_rank same_model same_model_loss same_model_low
same_model_high"""


def privacy_utility_table(
    models: list[ComparedModel], labels: np.ndarray, resampler: Resampler
) -> pd.DataFrame:
    resampler = resampler.at_most(MOST_RESAMPLES)
    aucs = {model.name: _mean_over_seeds(model, labels, resampler) for model in models}
    non_private = sorted((m for m in models if m.epsilon == math.inf), key=lambda m: m.rank or 0)

    def against(other: str, model: ComparedModel) -> tuple[str, float, float, float]:
        return other, *(aucs.get(other, resampler.missing) - aucs[model.name]).with_interval()

    rows = [
        [
            *(model.name, model.family, model.epsilon),
            *(*aucs[model.name].with_interval(), len(model.scores), model.rank == 1),
            *against(non_private[0].name if non_private else "", model),
            *(model.selection_auc, model.selection_score, model.rank),
            *against(_without_privacy(model, non_private), model),
        ]
        for model in models
    ]
    return pd.DataFrame(rows, columns=COLUMNS.split()).astype({"selection_rank": "Int64"})


def _without_privacy(model: ComparedModel, non_private: list[ComparedModel]) -> str:
    """A private model's own family without privacy, or else the best that is of its kind."""
    own = [each for each in non_private if each.family == model.family]
    alike = [each for each in non_private if same_kind(each.family, model.family)]
    return (own or alike)[0].name if alike and math.isfinite(model.epsilon) else ""


def _mean_over_seeds(model: ComparedModel, labels: np.ndarray, resampler: Resampler) -> Estimate:
    """The mean macro AUC. Its draws vary with the test patients and with the seeds."""
    seeds = [resampler.macro_auc(labels, scores) for scores in model.scores]
    values = [each.value for each in seeds]
    error = np.std(values, ddof=1) / math.sqrt(len(seeds)) if len(seeds) > 1 else 0
    noise = np.random.default_rng(list(model.name.encode())).normal(size=resampler.resamples)
    return Estimate.mean(seeds).with_noise(error * noise)
