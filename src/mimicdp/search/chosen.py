"""What a study chose: its best trial, the trainings that are reported for it, and their files."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from mimicdp.config.study import Study
from mimicdp.core.arrays import load_arrays
from mimicdp.core.errors import InputError
from mimicdp.core.files import read_json
from mimicdp.search.outcome import Outcome
from mimicdp.search.store import Store, is_intact

_PER_SEED = ("steps", "train_seconds", "val_auc", "test_auc", "val_loss", "test_accuracy")


@dataclass
class Chosen:
    study: Study
    trial: Outcome
    final_seeds: int
    results_dir: Path
    file_number: int  # the trial's number in file names; see SearchView.best_file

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
        finals = range(self.final_seeds) or [None]
        paths = [self.store.model_path(self.file_number, final) for final in finals]
        parts = [load_arrays(self._intact(path, "model's weights")) for path in paths]
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

    def scaling_and_inputs(self) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
        scaling, inputs = (self._intact(p, p.name) for p in (self.store.scaling, self.store.inputs))
        return load_arrays(scaling), read_json(inputs)

    def _intact(self, path: Path, what: str) -> Path:
        if not is_intact(path):
            raise InputError(
                f"{self.store.folder} has lost its {what}. Run snakemake with the config that "
                "lists this study: only what is lost is trained again."
            )
        return path
