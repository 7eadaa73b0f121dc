"""What each study's search cost in privacy."""

from pathlib import Path
from typing import Any

import pandas as pd

from mimicdp.config.expansion import Point
from mimicdp.evaluation.results import Results
from mimicdp.evaluation.study_tables import POINT_COLUMNS, point_row
from mimicdp.privacy.tuning import composed_epsilon, repeat_and_select_epsilon
from mimicdp.search.outcome import Outcome


def build(results: Results, out: Path) -> dict[str, pd.DataFrame]:
    return {"tuning_cost": tuning_cost_table(results)}


def tuning_cost_table(results: Results) -> pd.DataFrame:
    private = [point for point in results.first_points if point.study.private]
    rows = [point_row(point) | _tuning_cost(point, results) for point in private]
    columns = ["variant", "sampler", "trainings", "epsilon_composed", "epsilon_repeat_and_select"]
    return pd.DataFrame(rows, columns=[*POINT_COLUMNS, *columns])


def _trainings(point: Point, results: Results) -> list[Outcome]:
    """Everything that was trained for a search's result: its pilot, trials and final seeds."""
    if point.study.releases_best_only:
        # The mean number of candidates stands in for the true one, which is secret.
        return results.released(point) * point.trials
    chosen = results.chosen(point)
    finals = chosen.finals if chosen else []
    return [*results.pilot_outcomes(point), *results.outcomes(point), *finals]


def _tuning_cost(point: Point, results: Results) -> dict[str, Any]:
    study, delta = point.study, point.study.delta or 0.0
    outcomes = [o for each in results.repeats(point) for o in _trainings(each, results) if o.steps]
    row = {
        "sampler": study.sampler,
        "trainings": sum(len(outcome.steps) for outcome in outcomes),
        "epsilon_composed": composed_epsilon([outcome.mechanism for outcome in outcomes], delta),
    }
    if study.releases_best_only and outcomes:
        total = repeat_and_select_epsilon(outcomes[0].mechanism, point.trials, delta)
        row["epsilon_repeat_and_select"] = total
    return row
