"""The compared models on the test split: every metric, calibration, and what privacy costs."""

import math
from pathlib import Path
from statistics import fmean

import pandas as pd

from mimicdp.evaluation.compared import ComparedModel
from mimicdp.evaluation.families import FROM_FILE, refinements
from mimicdp.evaluation.models import Predictor
from mimicdp.evaluation.quality import calibration_table, metrics_table
from mimicdp.evaluation.results import Results
from mimicdp.evaluation.subgroups import subgroups_table
from mimicdp.evaluation.utility import privacy_utility_table


def build(results: Results, out: Path) -> dict[str, pd.DataFrame]:
    predictor = Predictor(results)
    models, data, resampler = predictor.models, predictor.dataset, predictor.resampler
    labels, best = data.y("test"), best_by_epsilon(models, results)
    groups = {name: column[data.rows("test")] for name, column in data.groups.items()}
    utility = privacy_utility_table(models, best, labels, resampler)
    return {
        "privacy_utility": utility.assign(
            selection_auc=[_selection_auc(model, results) for model in models],
            refinements=[_refinements(model, results) for model in models],
        ),
        "calibration": calibration_table(models, labels, resampler),
        "subgroups": subgroups_table(best, labels, groups, resampler),
        # Last, since by then the job beside this one has cached many of the AUC's intervals.
        "metrics": metrics_table(models, labels, data.info.labels, resampler),
    }


def best_by_epsilon(models: list[ComparedModel], results: Results) -> dict[float, ComparedModel]:
    """Over all families. The one at infinity is the reference against which privacy is priced."""
    ours = [model for model in models if model.family != FROM_FILE]
    ranked = sorted(ours, key=lambda model: (model.epsilon, _selection_auc(model, results)))
    return {model.epsilon: model for model in ranked}


def _selection_auc(model: ComparedModel, results: Results) -> float:
    column = "test_auc" if results.settings.select_on == "test" else "val_auc"
    if model.point:
        return fmean(getattr(results.best(model.point), column))
    if model.family == FROM_FILE:
        return math.nan
    table = results.analysis_tables[model.name]
    return float(table[column][table.chosen].iloc[0])


def _refinements(model: ComparedModel, results: Results) -> str:
    best = results.best(model.point) if model.point else None
    return ", ".join(refinements(best.settings)) if best else ""
