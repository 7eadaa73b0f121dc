"""Which of a study's models may leave it, and at what epsilon."""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from mimicdp.config.study import Study, StudyTask
from mimicdp.core.errors import InputError
from mimicdp.search.chosen import Chosen
from mimicdp.search.outcome import Outcome
from mimicdp.search.store import Store, is_intact
from mimicdp.search.view import SearchView

NO_PRIVACY = "This model was trained without differential privacy."


@dataclass(frozen=True)
class Exportable:
    study: Study
    outcome: Outcome
    seed: int
    weights: dict[str, np.ndarray]  # of that seed, on a leading axis of length 1
    scaling: dict[str, np.ndarray]
    inputs: dict[str, Any]
    epsilon: float | None  # None without privacy
    note: str  # what the epsilon is the cost of


def exportable(
    results_dir: Path,
    study_id: str,
    trial: int | None = None,
    task: StudyTask | None = None,
    seed: int | None = None,
) -> Exportable:
    """The model of this trial and seed, or else the best trial's first.

    `task` is what today's config asks of the study, if it still lists it.
    """
    store = Store(results_dir, study_id)
    if not store.journal.exists():
        raise InputError(f"There is no study {store.folder}; tables/studies.csv lists the ids.")
    if task is None and not is_intact(store.settings):
        raise InputError(f"{store.settings} is lost. Export with the config that ran this study.")
    study = task.study if task else store.study()
    planned = task.trials if task else sys.maxsize
    view = store.view(study, planned if trial is None else trial + 1)
    if not view.done:
        raise InputError(f"Study {study_id} has not finished. Run snakemake first.")
    if view.best is None or view.best_file is None or trial not in (None, view.best.number):
        raise InputError(
            f"Study {study_id} has no such model: only its best trials keep their weights. "
            "Leave out --trial."
        )
    if seed is None:
        is_final = bool(store.finals(view.best, 1)) and (task is None or task.final_seeds > 0)
    else:
        is_final = seed == study.final_seed(0)
    chosen = Chosen(study, view.best, int(is_final), results_dir, view.best_file)
    if not chosen.is_finished:
        raise InputError(f"Study {study_id} has lost its final training. Run snakemake again.")
    if chosen.outcome.status != "trained":
        raise InputError(f"Study {study_id} has no such model: its final training diverged.")
    weights = {name: array[:1] for name, array in chosen.weights().items()}
    files, cost = chosen.scaling_and_inputs(), _cost(study, chosen.outcome, view)
    return Exportable(study, chosen.outcome, chosen.seeds[0], weights, *files, *cost)


def _cost(study: Study, outcome: Outcome, view: SearchView) -> tuple[float | None, str]:
    if study.delta is None:
        return None, NO_PRIVACY
    if view.search_epsilon is None:
        return (
            outcome.epsilon_spent,
            "research_epsilon is that of this one training, without its tuning.",
        )
    return view.search_epsilon, (
        "research_epsilon is that of the whole private search, of which this model is the best "
        f"(Papernot and Steinke, 2022). One training cost {outcome.epsilon_spent:.4g}."
    )
