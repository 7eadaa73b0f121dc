"""Every metric of every compared model, and its calibration. Both describe predictions/."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import stats

from mimicdp.core.metrics import METRICS
from mimicdp.evaluation.compared import ComparedModel
from mimicdp.evaluation.disclosure import FEWEST_SHARED
from mimicdp.evaluation.estimate import Resampler

MOST_BINS = 10
METRIC_COLUMNS = "model task metric value low high raw_value raw_low raw_high calibrated"
BIN_COLUMNS = """model bin predictions mean_risk observed low high raw_mean_risk raw_observed
raw_low raw_high"""


def metrics_table(
    models: list[ComparedModel], labels: np.ndarray, names: Sequence[str], resampler: Resampler
) -> pd.DataFrame:
    rows, tasks = [], [*names, "macro"]
    for model in models:
        for name, metric in METRICS.items():
            raw = found = np.full((len(tasks), 3), np.nan)
            if model.gives_probabilities or not metric.needs_probabilities:
                raw = found = resampler.intervals(name, labels, model.scores[0])
            if model.is_calibrated and metric.needs_probabilities:
                found = resampler.intervals(name, labels, model.risks)
            for index, task in enumerate(tasks):
                values = *found[index], *raw[index]
                rows.append([model.name, task, name, *values, model.is_calibrated])
    return pd.DataFrame(rows, columns=METRIC_COLUMNS.split())


def calibration_table(
    models: list[ComparedModel], labels: np.ndarray, resampler: Resampler
) -> pd.DataFrame:
    """All labels' predictions together, in equal bins by calibrated risk and by raw risk."""
    known, rows = ~np.isnan(labels), []
    row_of, outcomes = np.nonzero(known)[0], labels[known].astype(float)

    def describe(risks: np.ndarray, part: np.ndarray) -> tuple[float, ...]:
        ends = share_interval(outcomes[part], row_of[part], resampler.patient_of)
        return risks[part].mean(), outcomes[part].mean(), *ends

    most = min(MOST_BINS, known.sum() // (FEWEST_SHARED * labels.shape[1]))
    for model in (each for each in models if each.gives_probabilities):
        risks, raw = (each[known].astype(float) for each in (model.risks, model.scores[0]))
        bins = _shareable_bins([risks, raw], resampler.patient_of[row_of], most)
        for number, (part, raw_part) in enumerate(bins, start=1):
            found = *describe(risks, part), *describe(raw, raw_part)
            rows.append([model.name, number, len(part), *found])
    return pd.DataFrame(rows, columns=BIN_COLUMNS.split())


def _shareable_bins(
    risks: list[np.ndarray], patient_of: np.ndarray, most: int
) -> list[tuple[np.ndarray, ...]]:
    """As many equal bins as leave enough patients in each, under every one of these orders."""
    orders = [each.argsort(kind="stable") for each in risks]
    for count in range(most, 0, -1):
        bins = list(zip(*(np.array_split(order, count) for order in orders), strict=True))
        if all(len(np.unique(patient_of[part])) >= FEWEST_SHARED for each in bins for part in each):
            return bins
    return []


def share_interval(
    outcomes: np.ndarray, row_of: np.ndarray, patient_of: np.ndarray
) -> tuple[float, float]:
    """Wilson's interval for the share of positives, at the effective sample size.

    Unlike a percentile interval, it has a width where there is no positive. The size is divided by
    the design effect: the variance when patients are resampled, over that when rows are.
    """
    share = outcomes.mean()
    # One class shows nothing of how alike a patient's rows are, so they count as identical.
    errors = outcomes - share if 0 < share < 1 else np.ones(len(outcomes))
    by_patient, by_row = (np.sum(np.bincount(u, errors) ** 2) for u in (patient_of[row_of], row_of))
    size = max(round(len(outcomes) / (by_patient / by_row if by_patient > by_row > 0 else 1)), 1)
    low, high = stats.binomtest(round(share * size), size).proportion_ci(method="wilson")
    return low, high
