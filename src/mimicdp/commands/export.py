"""A model of the research results, with its scaling and calibration, as one file."""

import math
from argparse import ArgumentParser, Namespace
from pathlib import Path

import pandas as pd

from mimicdp.commands.options import add_config_flags, read_settings
from mimicdp.config.analyses import ANALYSES
from mimicdp.config.expansion import trials_needed
from mimicdp.core.errors import InputError
from mimicdp.core.files import refuse_existing
from mimicdp.evaluation.choice import champions
from mimicdp.evaluation.exported import logistic_model, network_model
from mimicdp.evaluation.formats import read_csv
from mimicdp.evaluation.results import Results
from mimicdp.model.model import Model
from mimicdp.search.export import exportable
from mimicdp.search.store import Store

LOGISTIC = "logistic_regression"


def add_arguments(parser: ArgumentParser) -> None:
    add_config_flags(parser)
    parser.add_argument("study", help="a model from tables/auc.csv, or an id from studies.csv")
    parser.add_argument("file", type=Path, help="the .npz file to write")
    parser.add_argument("--trial", type=int, help="from tables/studies.csv; default: the best")


def run(arguments: Namespace) -> str:
    results, path = Results(read_settings(arguments), partial=True), arguments.file
    refuse_existing(path)
    if Store(results.folder, arguments.study).journal.exists():
        model, origin = _of_study(results, arguments.study, arguments.trial)
    else:
        model, origin = _of_table(results, arguments.study, arguments.trial)
    model.save(path)
    epsilon = model.privacy["research_epsilon"]
    cost = "" if epsilon is None else f" Its research_epsilon is {epsilon:.4g}."
    return (
        f"Wrote {path}: {origin}, trained on {model.data}.{cost}\n"
        "This research model has no privacy guarantee, and is as sensitive as the data. "
        "For a model that may be shared, use `mimicdp release`."
    )


def _of_study(
    results: Results, study_id: str, trial: int | None, seed: int | None = None
) -> tuple[Model, str]:
    point = trials_needed(results.planned).get(study_id)
    chosen = exportable(results.folder, study_id, trial, point.task if point else None, seed)
    origin = f"seed {chosen.seed} of trial {chosen.outcome.number} of {study_id}"
    return network_model(chosen, results), origin


def _of_table(results: Results, name: str, trial: int | None) -> tuple[Model, str]:
    """The very training that tables/auc.csv describes under this name."""
    row = _row(results.folder, name)
    if name == LOGISTIC:
        return logistic_model(results, row.auc), "the logistic regression"
    if trial is not None:
        return _of_study(results, row.study, trial)
    if "trial" in row:
        return _of_study(results, row.study, int(row.trial), int(row.seed))
    # An earlier version's table has no trial, so the choice among the study's points is made again.
    chosen = (best for point, best in champions(results).values() if point.study.id == row.study)
    return _of_study(results, row.study, next((b.number for b in chosen), None), int(row.seed))


def _row(folder: Path, name: str) -> pd.Series:
    """The model's row for its macro average, which is the third from its last."""
    path = folder / "tables/auc.csv"
    table = read_csv(path) if path.exists() else pd.DataFrame(columns=["model", "family", "study"])
    can_leave = table.study.notna() | (table.family == LOGISTIC)
    if len(rows := table[can_leave & (table.model == name)]):
        return rows.iloc[-3]
    cause = f"There is no study or model {name!r} in {folder}"
    for row in table[table.model == name][:1].itertuples():
        cause = f"Of {name}, only the predictions are kept"
        if row.family in ANALYSES and math.isfinite(row.epsilon):
            raise InputError(f"{cause}. To make such a model, run `mimicdp release`.")
    known = ", ".join(table.model[can_leave].unique())
    models = f"one of {known}, or " if known else ""
    raise InputError(f"{cause}. Name {models}an id from tables/studies.csv.")
