"""The compared models on the test split: every metric, calibration, and what privacy costs."""

from pathlib import Path

import pandas as pd

from mimicdp.evaluation.choice import best_by_epsilon
from mimicdp.evaluation.compared import ComparedModel
from mimicdp.evaluation.families import refinements
from mimicdp.evaluation.models import Predictor
from mimicdp.evaluation.quality import calibration_table, metrics_table
from mimicdp.evaluation.results import Results
from mimicdp.evaluation.subgroups import subgroups_table
from mimicdp.evaluation.utility import privacy_utility_table


def build(results: Results, out: Path) -> dict[str, pd.DataFrame]:
    predictor = Predictor(results)
    models, data, resampler = predictor.models, predictor.dataset, predictor.resampler
    labels, best = data.y("test"), best_by_epsilon(models)
    groups = {name: column[data.rows("test")] for name, column in data.groups.items()}
    utility = privacy_utility_table(models, labels, resampler)
    return {
        "privacy_utility": utility.assign(refinements=[_refinements(m, results) for m in models]),
        "calibration": calibration_table(models, labels, resampler),
        "subgroups": subgroups_table(best, labels, groups, resampler),
        # Last, since by then the job beside this one has cached many of the AUC's intervals.
        "metrics": metrics_table(models, labels, data.info.labels, resampler),
    }


def _refinements(model: ComparedModel, results: Results) -> str:
    best = results.best(model.point) if model.point else None
    return ", ".join(refinements(best.settings)) if best else ""
