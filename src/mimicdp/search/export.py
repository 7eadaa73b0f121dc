"""Which of a study's models may leave it, and at what epsilon."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from mimicdp.config.study import Study, StudyTask
from mimicdp.core.errors import InputError
from mimicdp.privacy.tuning import repeat_and_select_epsilon
from mimicdp.search.chosen import Chosen
from mimicdp.search.outcome import Outcome, best_of
from mimicdp.search.samplers import trial_count
from mimicdp.search.store import Store, is_intact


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
    results_dir: Path, study_id: str, trial: int | None = None, task: StudyTask | None = None
) -> Exportable:
    """`task` is what today's config asks of the study, if it still lists it."""
    store = Store(results_dir, study_id)
    if not store.journal.exists():
        raise InputError(f"There is no study {store.folder}; tables/studies.csv lists the ids.")
    if task is None and not is_intact(store.settings):
        raise InputError(f"{store.settings} is lost. Export with the config that ran this study.")
    study = task.study if task else store.study()
    if study.releases_best_only:
        best = _best_of_private_search(study, store, trial)
    else:
        planned = task.trials if task else None
        best = best_of(store.outcomes(planned if trial is None else trial + 1))
        best = best if best and trial in (None, best.number) else None
    if best is None:
        raise InputError(
            f"Study {study_id} has no such model: only best trials keep their weights."
        )
    has_final = bool(store.finals(best, 1)) and (task is None or task.final_seeds > 0)
    chosen = Chosen(study, best, int(has_final), results_dir)
    if chosen.outcome.status != "trained":
        raise InputError(f"Study {study_id} has no such model: its final training diverged.")
    weights = {name: array[:1] for name, array in chosen.weights().items()}
    files, cost = chosen.scaling_and_inputs(), _cost(study, chosen.outcome)
    return Exportable(study, chosen.outcome, chosen.seeds[0], weights, *files, *cost)


def _best_of_private_search(study: Study, store: Store, trial: int | None) -> Outcome | None:
    # The tables show the best as trial 0, since its true number would hint at the secret count.
    if trial not in (None, 0):
        raise InputError(
            f"Study {study.id} is a private search: only its best model may leave it. "
            "Leave out --trial."
        )
    count = trial_count(study, study.budget or 1)
    outcomes = store.outcomes(count)
    if len(outcomes) < count:
        raise InputError(
            f"Study {study.id} is a private search that has not finished, and its epsilon holds "
            "only for the best of all its candidates. Run snakemake first."
        )
    return best_of(outcomes)


def _cost(study: Study, outcome: Outcome) -> tuple[float | None, str]:
    if study.delta is None:
        return None, "This model was trained without differential privacy."
    if not study.releases_best_only:
        return (
            outcome.epsilon_spent,
            "research_epsilon is that of this one training, without its tuning.",
        )
    epsilon = repeat_and_select_epsilon(outcome.mechanism, study.budget or 1, study.delta)
    return epsilon, (
        "research_epsilon is that of the whole private search, of which this model is the best "
        f"(Papernot and Steinke, 2022). One training cost {outcome.epsilon_spent:.4g}."
    )
