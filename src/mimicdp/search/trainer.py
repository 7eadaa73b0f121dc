"""Evaluates a study's trials on its data, and keeps the weights of each new best."""

import logging
import time
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from torch import nn

from mimicdp.config.hyperparameters import Hyperparameters
from mimicdp.config.identity import TRAINING_REVISION, digest
from mimicdp.config.space import combine
from mimicdp.config.study import Study
from mimicdp.core.arrays import save_arrays
from mimicdp.core.columns import names_of
from mimicdp.core.errors import InputError
from mimicdp.core.files import private_folder, read_json, write_json
from mimicdp.core.versions import package_version
from mimicdp.data.dataset import load_dataset
from mimicdp.search.outcome import Outcome, best_of
from mimicdp.search.store import Store
from mimicdp.search.trial import objective, run_trial
from mimicdp.training.device import claim_device, device_name
from mimicdp.training.examples import Splits, load_splits
from mimicdp.training.models.own import check_unchanged
from mimicdp.training.prediction import to_arrays

logger = logging.getLogger(__name__)

SAME_SCORE = 1e-3  # another kind of CPU rounds differently, and a GPU draws other noise


class Trainer(ExitStack):
    def __init__(self, study: Study, results_dir: Path, device: str) -> None:
        super().__init__()
        self.study, self.results_dir = study, results_dir
        self.store = Store(results_dir, study.id)
        self.device: torch.device = self.enter_context(claim_device(device, results_dir))

    @cached_property
    def data(self) -> Splits:
        check_unchanged(self.study)
        folder = self.results_dir / "data"
        dataset = load_dataset(folder).for_unit(self.study.privacy_unit)
        info = dataset.info
        if self.study.data not in (info.id, f"{info.id}+{info.series_id}"):
            raise InputError(f"{folder} changed after this job was planned. Run snakemake again.")
        splits = load_splits(dataset, folder, self.study.fixed.get("model", "mlp"), self.device)
        transform = splits.transform
        scaling = {"mean": transform.centre, "factor": transform.factor}
        save_arrays(self.store.scaling, scaling | {"columns": names_of(transform.columns)})
        description = {
            "shape": asdict(splits.train.shape),
            "rows": len(splits.train),
            "data": info.model_dump(mode="json"),
        }
        write_json(self.store.inputs, description, private=True)
        return splits

    def save_inputs(self) -> None:
        """Write the study's scaling and the description of its inputs, as loading the data does."""
        self.data  # noqa: B018

    def __call__(self, params: dict[str, Any], earlier: Sequence[Outcome]) -> Outcome:
        # Twelve digits make a lattice point the same number, whichever sampler computed it.
        params = {k: float(f"{v:.12g}") if isinstance(v, float) else v for k, v in params.items()}
        settings = combine(self.study.fixed, params)
        if self.study.reward:
            return self._shared(settings, earlier)
        return self._train(settings, earlier)

    def _run(
        self,
        study: Study,
        settings: Hyperparameters,
        earlier: Sequence[Outcome],
        steps: int | None = None,
    ) -> tuple[Outcome, list[nn.Module]]:
        data, start = self.data, time.perf_counter()
        outcome, models = run_trial(study, settings, data, earlier, steps)
        outcome.seconds = time.perf_counter() - start
        outcome.device, outcome.code = device_name(self.device), TRAINING_REVISION
        outcome.package = package_version()
        return outcome, models

    def _train(self, settings: Hyperparameters, earlier: Sequence[Outcome]) -> Outcome:
        outcome, models = self._run(self.study, settings, earlier)
        if best_of([*earlier, outcome]) is outcome:
            save_arrays(self.store.model_path(len(earlier)), to_arrays(models))
        return outcome

    def _shared(self, settings: Hyperparameters, earlier: Sequence[Outcome]) -> Outcome:
        """Reuse any reward search's training of these settings, at its recorded cost."""
        study = self.study
        name = [study.code, study.data, study.privacy_unit, study.seeds, study.delta]
        name += [] if self.device.type == "cpu" else [device_name(self.device)]  # other noise
        folder = private_folder(self.results_dir / "trainings")
        path = folder / f"{digest([*name, settings.model_dump(exclude_defaults=True)])}.json"
        if not path.exists():
            outcome = self._train(settings, earlier)
            write_json(path, outcome.record(), private=True)
            return outcome
        outcome = Outcome.from_record(read_json(path))
        outcome.score = objective(study, outcome)
        return outcome

    def _with_seeds(self, seeds: Sequence[int]) -> Study:
        return self.study.changed(seeds=seeds, pruning=False)

    def train_final(self, best: Outcome, final: int) -> None:
        """Each final seed trains alone, so that its result does not depend on their number."""
        study = self._with_seeds([self.study.final_seed(final)])
        outcome, models = self._run(study, best.settings, [])
        outcome.number, outcome.params = best.number, best.params
        if outcome.status == "trained":
            save_arrays(self.store.model_path(best.number, final), to_arrays(models))
        write_json(self.store.final_path(best.number, final), outcome.record(), private=True)

    def restore_model(self, recorded: Outcome, final: int | None = None) -> None:
        """Train a recorded trial or final seed again, with the same samples and noise."""
        if final is None:
            study, earlier = (
                self._with_seeds(self.study.seeds),
                self.store.outcomes(recorded.number),
            )
        else:
            study, earlier = self._with_seeds([self.study.final_seed(final)]), []
        steps = min(recorded.steps) if recorded.settings.max_seconds else None
        outcome, models = self._run(study, recorded.settings, earlier, steps)
        path = self.store.model_path(recorded.number, final)
        if abs(outcome.score - recorded.score) > SAME_SCORE:
            logger.warning(
                "%s was lost, and training it again on %s gave a score of %.4f where %s gave %.4f. "
                "Predictions and exports use the new weights, which epsilon_composed leaves out.",
                *(path, outcome.device, outcome.score, recorded.device, recorded.score),
            )
        save_arrays(path, to_arrays(models))
