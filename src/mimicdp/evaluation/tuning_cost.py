"""What each study's search cost in privacy."""

from pathlib import Path
from typing import Any

import pandas as pd

from mimicdp.config.expansion import Point
from mimicdp.evaluation.results import Results
from mimicdp.evaluation.study_tables import POINT_COLUMNS, point_row
from mimicdp.privacy.accounting import rdp_epsilon
from mimicdp.privacy.tuning import repeat_and_select_epsilon


def build(results: Results, out: Path) -> dict[str, pd.DataFrame]:
    return {"tuning_cost": tuning_cost_table(results)}


def tuning_cost_table(results: Results) -> pd.DataFrame:
    private = [point for point in results.points if point.study.private]
    rows = [point_row(point) | _tuning_cost(point, results) for point in private]
    columns = ["variant", "sampler", "trainings", "epsilon_composed", "epsilon_repeat_and_select"]
    return pd.DataFrame(rows, columns=[*POINT_COLUMNS, *columns])


def _tuning_cost(point: Point, results: Results) -> dict[str, Any]:
    study, delta = point.study, point.study.delta or 0.0
    outcomes = [outcome for outcome in results.released(point) if outcome.steps]
    if study.releases_best_only:
        outcomes *= point.trials  # the mean number stands in for the true one, which is secret
    mechanisms = [(o.sample_rate, o.noise_multiplier, sum(o.steps)) for o in outcomes]
    row = {
        "sampler": study.sampler,
        "trainings": sum(len(outcome.steps) for outcome in outcomes),
        "epsilon_composed": rdp_epsilon(mechanisms, delta) if mechanisms else 0.0,
    }
    if study.releases_best_only and mechanisms:
        total = repeat_and_select_epsilon(mechanisms[0], point.trials, delta)
        row["epsilon_repeat_and_select"] = total
    return row
