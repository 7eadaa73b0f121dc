"""Every metric of every compared model, and its calibration. Both describe predictions/."""

from collections.abc import Sequence
from statistics import NormalDist

import numpy as np
import pandas as pd

from mimicdp.core.metrics import METRICS
from mimicdp.evaluation.bootstrap import intervals
from mimicdp.evaluation.cache import NO_CACHE, Cache
from mimicdp.evaluation.catalogue import FEWEST_SHARED
from mimicdp.evaluation.compared import ComparedModel

BINS = 10
Z = NormalDist().inv_cdf(0.975)


def metrics_table(
    models: list[ComparedModel],
    labels: np.ndarray,
    names: Sequence[str],
    resamples: int,
    cache: Cache = NO_CACHE,
) -> pd.DataFrame:
    rows = []
    for model in models:
        for name, metric in METRICS.items():
            values, ends = np.full(len(names) + 1, np.nan), np.full((len(names) + 1, 2), np.nan)
            if model.gives_probabilities or not metric.needs_probabilities:
                by_label = metric.by_label(labels, model.scores[0])
                values = np.append(by_label, pd.Series(by_label).mean())
                ends = intervals(name, labels, model.scores[0], resamples, cache)[: len(values)]
            for task, value, (low, high) in zip([*names, "macro"], values, ends, strict=True):
                rows.append([model.name, task, name, value, low, high])
    return pd.DataFrame(rows, columns=["model", "task", "metric", "value", "low", "high"])


def calibration_table(models: list[ComparedModel], labels: np.ndarray) -> pd.DataFrame:
    """All labels' predictions together, in equal bins that each cover enough rows to be shared."""
    known, rows = ~np.isnan(labels), []
    bins = min(BINS, known.sum() // (FEWEST_SHARED * labels.shape[1]))
    for model in (each for each in models if each.gives_probabilities and bins):
        risks, outcomes = model.scores[0][known].astype(float), labels[known].astype(float)
        for number, part in enumerate(np.array_split(risks.argsort(kind="stable"), bins), start=1):
            observed = outcomes[part].mean()
            found = (len(part), risks[part].mean(), observed, *_wilson(observed, len(part)))
            rows.append([model.name, number, *found])
    columns = "model bin predictions mean_risk observed low high"
    return pd.DataFrame(rows, columns=columns.split())


def _wilson(share: float, count: int) -> tuple[float, float]:
    """Unlike the bootstrap's, this interval has a width where a bin holds no positive."""
    centre = share + Z**2 / (2 * count)
    half = Z * np.sqrt(share * (1 - share) / count + (Z / (2 * count)) ** 2)
    low, high = np.clip(np.array([centre - half, centre + half]) / (1 + Z**2 / count), 0, 1)
    return low, high
