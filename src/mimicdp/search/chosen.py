"""What a study chose: its best trial, the trainings that are reported for it, and their files.

A file that is missing or cut short is computed again from the journal and the data.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from mimicdp.config.study import Study
from mimicdp.core.arrays import load_arrays
from mimicdp.core.files import read_json
from mimicdp.search.job import trainer_on_demand
from mimicdp.search.outcome import Outcome
from mimicdp.search.store import Store, is_intact

_PER_SEED = ("steps", "train_seconds", "val_auc", "test_auc", "val_loss", "test_accuracy")


@dataclass
class Chosen:
    study: Study
    trial: Outcome
    final_seeds: int
    results_dir: Path
    device: str = "auto"

    @property
    def store(self) -> Store:
        return Store(self.results_dir, self.study.id)

    @cached_property
    def finals(self) -> list[Outcome]:
        return self.store.finals(self.trial, self.final_seeds)

    @property
    def is_finished(self) -> bool:
        return len(self.finals) == self.final_seeds

    @cached_property
    def outcome(self) -> Outcome:
        """The trial as tables report it: with the scores of its final seeds, if it has any.

        One final seed that diverges makes it `diverged`; a mean of the others would flatter it.
        """
        if not self.final_seeds:
            return self.trial
        lists: dict[str, Any] = {
            name: [value for final in self.finals for value in getattr(final, name)]
            for name in _PER_SEED
        }
        longest = max(self.finals, key=lambda final: final.steps)
        merged = replace(longest, **lists, score=fmean(final.score for final in self.finals))
        if any(final.status != "trained" for final in self.finals):
            return replace(merged, status="diverged", score=0.0, val_auc=[], test_auc=[])
        return merged

    @property
    def seeds(self) -> tuple[int, ...]:
        return tuple(map(self.study.final_seed, range(self.final_seeds))) or self.study.seeds

    def weights(self) -> dict[str, np.ndarray]:
        """Each entry of the model's state, stacked over `seeds`."""
        trainings: dict[int | None, Outcome] = dict(enumerate(self.finals)) or {None: self.trial}
        paths = {final: self.store.model_path(self.trial.number, final) for final in trainings}
        with trainer_on_demand(self.study, self.results_dir, self.device) as trainer:
            for final, path in paths.items():
                if not is_intact(path):
                    with self.store.locked(self.study):
                        trainer().restore_model(trainings[final], final)
        parts = list(map(load_arrays, paths.values()))
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

    def scaling_and_inputs(self) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
        store = self.store
        if not all(map(is_intact, (store.scaling, store.inputs, store.settings))):
            with (
                trainer_on_demand(self.study, self.results_dir, self.device) as trainer,
                store.locked(self.study),
            ):
                trainer().data  # noqa: B018  (loading the data writes both files)
        return load_arrays(store.scaling), read_json(store.inputs)
