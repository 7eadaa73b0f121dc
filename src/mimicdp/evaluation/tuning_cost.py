"""What each study's search cost in privacy."""

import math
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mimicdp.config.expansion import Point
from mimicdp.evaluation.results import Results
from mimicdp.evaluation.study_tables import POINT_COLUMNS, point_row
from mimicdp.privacy.accounting import Mechanism, rdp_epsilon


def build(results: Results, out: Path) -> dict[str, pd.DataFrame]:
    return {"tuning_cost": tuning_cost_table(results)}


def tuning_cost_table(results: Results) -> pd.DataFrame:
    private = [point for point in results.first_points if point.study.private]
    rows = [point_row(point) | _tuning_cost(point, results) for point in private]
    columns = ["variant", "sampler", "trainings", "epsilon_composed", "epsilon_repeat_and_select"]
    return pd.DataFrame(rows, columns=[*POINT_COLUMNS, *columns])


def _spent(point: Point, results: Results) -> tuple[list[Mechanism], int]:
    """The mechanisms and trainings behind a search's result: its pilot, trials and final seeds."""
    search, chosen = results.summary(point), results.chosen(point)
    if not search.shows_every_trial:
        # The mean number of candidates stands in for the true one, which is secret.
        return search.mechanisms * point.trials, search.trainings * point.trials
    mechanisms, trainings = _spent(point.pilot, results) if point.pilot else ([], 0)
    finals = [each for each in chosen.finals if each.steps] if chosen else []
    return (
        [*mechanisms, *search.mechanisms, *(each.mechanism for each in finals)],
        trainings + search.trainings + sum(len(each.steps) for each in finals),
    )


def _tuning_cost(point: Point, results: Results) -> dict[str, Any]:
    study, delta = point.study, point.study.delta or 0.0
    spent = [_spent(each, results) for each in results.repeats(point)]
    mechanisms = [each for of_search, _ in spent for each in of_search]
    composed = results.cache.get(
        lambda: np.array(rdp_epsilon(mechanisms, delta)),
        "epsilon",
        np.array(mechanisms),
        delta,
    )
    return {
        "sampler": study.sampler,
        "trainings": sum(trainings for _, trainings in spent),
        "epsilon_composed": float(composed),
        "epsilon_repeat_and_select": results.summary(point).search_epsilon or math.nan,
    }
