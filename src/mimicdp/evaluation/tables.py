"""Builds and writes one group of tables."""

from pathlib import Path
from typing import Any

import pandas as pd

from mimicdp.evaluation import study_tables
from mimicdp.evaluation.catalogue import CAPTIONS, TABLES
from mimicdp.evaluation.formats import read_csv, write_csv, write_latex, write_markdown
from mimicdp.evaluation.results import Results
from mimicdp.files import write_json
from mimicdp.privacy.statement import privacy_statement
from mimicdp.versions import versions

Tables = dict[str, pd.DataFrame]
TOO_WIDE_FOR_PRINT = ["family", "study", "seeds"]


def write_tables(group: str, results: Results, out: Path) -> None:
    tables = BUILDERS[group](results, out)
    for name in TABLES[group]:
        table, path = tables.get(name, pd.DataFrame()), out / "tables" / f"{name}.csv"
        write_csv(path, table.assign(dataset=results.label))
        if name in CAPTIONS:
            caption = f"{CAPTIONS[name]}. Data: {results.label}."
            shown = table.drop(columns=TOO_WIDE_FOR_PRINT, errors="ignore")
            write_markdown(path.with_suffix(".md"), shown, caption)
            write_latex(path.with_suffix(".tex"), shown, caption)


def _study(results: Results, out: Path) -> Tables:
    studies, trials = study_tables.studies_table(results), study_tables.trials_table(results)
    write_json(out / "tables" / "run.json", _description(results, trials))
    return {
        "trials": trials,
        "studies": studies,
        "best_settings": study_tables.best_settings_table(studies),
        "selection_bias": study_tables.selection_bias_table(results),
        "cohort": read_csv(results.folder / "data" / "cohort.csv"),
        "dropped_values": read_csv(results.folder / "data" / "dropped_values.csv"),
    }


def _description(results: Results, trials: pd.DataFrame) -> dict[str, Any]:
    """What figures and the report need to know besides the tables."""
    settings = results.settings
    outcomes = [outcome for point in results.points for outcome in results.outcomes(point)]
    experiments = {n: e.factor for n, e in settings.experiments.items() if n in settings.run}
    epsilons = {*settings.epsilons, *(point.study.epsilon for point in results.planned)} - {None}
    return {
        "label": results.label,
        "data": results.data,
        "partial": results.partial,
        "select_on": settings.select_on,
        "epsilons": sorted(epsilons),
        "factors": experiments,
        "bootstrap": settings.bootstrap,
        "margin": settings.claims.margin,
        "privacy": privacy_statement(
            settings.privacy_unit, settings.delta, trials.accountant.dropna()
        ),
        "devices": sorted({outcome.device for outcome in outcomes}),
        "training_code": sorted({outcome.code for outcome in outcomes}),
        "versions": versions(),
    }


def _score(results: Results, out: Path) -> Tables:
    from mimicdp.evaluation import score_tables
    from mimicdp.evaluation.claim_rules import Facts
    from mimicdp.evaluation.claims import claim_tables
    from mimicdp.evaluation.evidence import Evidence
    from mimicdp.evaluation.models import Predictor

    predictor, points, claims = (
        Predictor(results),
        results.experiment_points,
        results.settings.claims,
    )
    evidence = Evidence(
        study_tables.studies_table(results),
        predictor.dataset.y("test"),
        lambda row: [each.probabilities for each in predictor.predictions(points[row.name])],
        claims.resamples,
    )
    auc = score_tables.auc_table(predictor)
    score_tables.write_predictions(predictor, out / "predictions")
    scores = {model.name: model.scores for model in predictor.models if model.family != "user"}
    return {
        "auc": auc,
        "membership": score_tables.membership_table(predictor),
        "recipe": score_tables.recipe_table(evidence),
        **claim_tables(Facts(evidence, claims.margin, auc, scores)),
    }


def _search(results: Results, out: Path) -> Tables:
    from mimicdp.evaluation.search_tables import search_tables

    return search_tables(results)


BUILDERS = {
    "study": _study,
    "score": _score,
    "tuning": lambda results, _: {"tuning_cost": study_tables.tuning_cost_table(results)},
    "search": _search,
    "analysis": lambda results, _: results.analysis_tables,
}
