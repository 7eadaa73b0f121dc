"""Tables that need only the journals."""

import json
import math
from functools import partial
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

import pandas as pd

from mimicdp.config.expansion import Point, trials_needed
from mimicdp.config.experiments import label
from mimicdp.config.hyperparameters import Hyperparameters
from mimicdp.config.study import Study
from mimicdp.config.training import settings_without_effect
from mimicdp.core.files import write_json
from mimicdp.core.versions import versions
from mimicdp.evaluation.disclosure import shareable_cohort
from mimicdp.evaluation.edges import still_rising
from mimicdp.evaluation.formats import csv_text, read_csv
from mimicdp.evaluation.overview import RunRecord
from mimicdp.evaluation.results import Results
from mimicdp.evaluation.search_quality import luck_of_one_search, under_tuned
from mimicdp.privacy.statement import privacy_statement
from mimicdp.search.outcome import Outcome
from mimicdp.search.view import SearchView

POINT_COLUMNS = ["experiment", "value", "epsilon", "study", "trials"]
_MEASURED = """trial val_auc test_auc epsilon_spent delta accountant noise_multiplier clipping_bound
batch_size sample_rate steps train_seconds status val_auc_sd test_auc_sd seeds epochs_trained
expected_batch_size"""
TRIAL_COLUMNS = list(
    dict.fromkeys([*_MEASURED.split(), *Hyperparameters.model_fields, "selection_score"])
)


def mean(values: list) -> float:
    return fmean(values) if values else math.nan


def spread(values: list[float]) -> float:
    return stdev(values) if len(values) > 1 else math.nan


def point_row(point: Point) -> dict[str, Any]:
    epsilon = point.study.epsilon if point.study.private else math.inf
    values = (point.experiment, point.value, epsilon, point.study.id, point.trials)
    return dict(zip(POINT_COLUMNS, values, strict=True)) | {"variant": point.variant}


def trial_row(study: Study, outcome: Outcome) -> dict[str, Any]:
    settings, steps = outcome.settings.model_dump(mode="json"), max(outcome.steps, default=0)
    settings["width"] = label(outcome.settings.width)
    settings["arguments"] = json.dumps(settings["arguments"]) if settings["arguments"] else None
    if settings["batch_size"] == "full":
        settings["batch_size"] = outcome.expected_batch_size
    settings["noise_multiplier"] = outcome.noise_multiplier
    settings |= dict.fromkeys(settings_without_effect(settings, private=study.private))
    return settings | {
        "trial": outcome.number,
        "selection_score": outcome.score if outcome.status == "trained" else math.nan,
        "val_auc": mean(outcome.val_auc),
        "test_auc": mean(outcome.test_auc),
        "epsilon_spent": (outcome.epsilon_spent or 0.0) if study.private else math.inf,
        "delta": study.delta,
        "sample_rate": outcome.sample_rate,
        "steps": steps,
        "train_seconds": mean(outcome.train_seconds),
        "status": outcome.status,
        "val_auc_sd": spread(outcome.val_auc),
        "test_auc_sd": spread(outcome.test_auc),
        "seeds": len(outcome.steps),
        "epochs_trained": steps * outcome.sample_rate,
        "expected_batch_size": outcome.expected_batch_size,
    }


def _searches(results: Results) -> list[Point]:
    """Every study once, with the most trials that any point reads, and then the pilots."""
    pilots = [point.pilot for point in results.points if point.pilot]
    found = trials_needed(results.points), trials_needed(pilots)
    return [each[id] for each in found for id in sorted(each)]


def trials_csv(results: Results) -> str:
    """Each study's lines are cached as text, since writing out numbers is the slow part."""
    label = results.overview.label

    def lines(study: Study, view: SearchView) -> str:
        rows = [{"study": study.id} | trial_row(study, each) for each in view.outcomes]
        table = pd.DataFrame(rows, columns=["study", *TRIAL_COLUMNS])
        return csv_text(table.assign(dataset=label), header=False)

    header = csv_text(pd.DataFrame(columns=["study", *TRIAL_COLUMNS, "dataset"]))
    return header + "".join(
        results.from_trials(point, f"trials on {label}", partial(lines, point.study))
        for point in _searches(results)
    )


def _search_row(results: Results, point: Point) -> dict[str, Any]:
    study, search, best = point.study, results.summary(point), results.best(point)
    failure = "diverged" if search.trainings else "infeasible"
    notes = {"searched": " ".join(study.space), "at_edge": search.at_edge}
    origin = {"repeat": point.repeat, "pilot": study.pilot.id if study.pilot else ""}
    row = trial_row(study, best) if best else {"status": failure}
    return point_row(point) | row | notes | origin


def _over_repeats(results: Results, point: Point) -> dict[str, Any]:
    """A point's scores over all of its searches. Its settings remain those of the first."""
    points = results.repeats(point)
    found = [best for best in map(results.best, points) if best]
    if not results.best(point):
        return {}
    row: dict[str, Any] = {"repeats": len(found), "under_tuned": "", "still_rising": ""}
    for name in ("val_auc", "test_auc"):
        row[name] = mean([mean(getattr(best, name)) for best in found])
        row[f"{name}_sd"] = math.sqrt(mean([spread(getattr(best, name)) ** 2 for best in found]))
    row["selection_score"] = mean([best.score for best in found])
    searches = [results.summary(each) for each in points]
    if not searches[0].shows_every_trial:
        return row
    row["under_tuned"] = under_tuned(point.study, searches, row["val_auc_sd"])
    pilots = [results.summary(each.pilot).edge_scores for each in points if each.pilot]
    row["still_rising"] = still_rising([s.edge_scores for s in searches], pilots, row["val_auc_sd"])
    if len(found) > 1:
        return row | {"search_sd": spread([mean(best.test_auc) for best in found])}
    pilot = results.summary(point.pilot) if point.pilot else None
    return row | {"search_sd": luck_of_one_search(searches[0], pilot)}


def _points_table(rows: list[dict[str, Any]], *more: str) -> pd.DataFrame:
    columns = [*POINT_COLUMNS, *TRIAL_COLUMNS, "variant", "searched", "at_edge", "pilot", *more]
    whole = dict.fromkeys(("trial", "batch_size", "steps", "seeds", "epochs", "depth"), "Int64")
    return pd.DataFrame(rows, columns=columns).astype(whole | {"width": object})


def repeats_table(results: Results) -> pd.DataFrame:
    points = [each for point in results.experiment_points for each in results.repeats(point)]
    return _points_table([_search_row(results, point) for point in points], "repeat")


def studies_table(results: Results) -> pd.DataFrame:
    rows = [_search_row(results, p) | _over_repeats(results, p) for p in results.experiment_points]
    return _points_table(rows, "repeats", "search_sd", "under_tuned", "still_rising").astype(
        {"repeats": "Int64"}
    )


def best_settings_table(studies: pd.DataFrame) -> pd.DataFrame:
    """The usual settings, and every other one that some study searched."""
    usual = """experiment value variant epsilon test_auc test_auc_sd epsilon_spent
    noise_multiplier clipping_bound learning_rate weight_decay batch_size epochs_trained width
    at_edge under_tuned still_rising"""
    # The widths of all layers share one column, and so do the arguments of a user's model.
    searched = {name.partition(".")[0] for names in studies.searched for name in names.split()}
    others = [name for name in Hyperparameters.model_fields if name in searched]
    return studies[list(dict.fromkeys([*usual.split(), *others]))]


def selection_bias_table(results: Results) -> pd.DataFrame:
    rows = []
    for point in results.experiment_points:
        search = results.summary(point)
        if search.best and search.shows_every_trial:
            honest, peeking = search.picked_on_validation, search.picked_on_test
            rows.append([*point_row(point).values(), honest, peeking, peeking - honest])
    columns = ["variant", "picked_on_validation", "picked_on_test", "bias"]
    return pd.DataFrame(rows, columns=[*POINT_COLUMNS, *columns])


def build_experiment(results: Results, out: Path) -> dict[str, Any]:
    return {
        "trials": trials_csv(results),
        "studies": studies_table(results),
        "selection_bias": selection_bias_table(results),
    }


def build(results: Results, out: Path) -> dict[str, Any]:
    """The rows of all experiments, with the trials of a shared study once."""
    tables, settings = build_experiment(results, out), results.settings
    searches = [results.summary(point) for point in _searches(results)]
    accountants = [each for search in searches for each in search.accountants]
    record = RunRecord(
        **dict(results.overview),
        privacy=privacy_statement(settings.unit, settings.delta, accountants),
        devices=tuple(sorted({each for search in searches for each in search.devices})),
        training_code=tuple(sorted({each for search in searches for each in search.revisions})),
        versions=versions(),
    )
    write_json(out / "tables" / "run.json", record.model_dump(mode="json"))
    return tables | {
        "repeats": repeats_table(results),
        "best_settings": best_settings_table(tables["studies"]),
        "cohort": shareable_cohort(read_csv(results.folder / "data" / "cohort.csv")),
        "dropped_values": read_csv(results.folder / "data" / "dropped_values.csv"),
    }
