"""The models that are compared, and their predictions."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial
from statistics import fmean

import numpy as np
import pandas as pd
import torch
from scipy import special

from mimicdp.config.analyses import ANALYSES
from mimicdp.config.expansion import Point
from mimicdp.core.errors import InputError
from mimicdp.core.logistic import log_odds
from mimicdp.core.metrics import METRICS, macro_auc
from mimicdp.data.dataset import Dataset, load_dataset
from mimicdp.data.predictions import read_predictions
from mimicdp.evaluation.choice import champions, ranked
from mimicdp.evaluation.compared import ComparedModel
from mimicdp.evaluation.estimate import Resampler
from mimicdp.evaluation.families import FROM_FILE, model_id
from mimicdp.evaluation.recalibration import on_validation
from mimicdp.evaluation.results import Results
from mimicdp.search.analyses.baselines import VALIDATION
from mimicdp.search.outcome import Outcome
from mimicdp.training.examples import Examples, Splits, load_splits
from mimicdp.training.models.own import planned_model
from mimicdp.training.prediction import Prediction, from_arrays, logits_of, predict

Output = Callable[[torch.nn.Module, Examples], np.ndarray]


def _risks_and_loss(model: torch.nn.Module, data: Examples) -> np.ndarray:
    return np.column_stack(predict(model, data))


def _logits(model: torch.nn.Module, data: Examples) -> np.ndarray:
    return logits_of(model, data.x).numpy()


@dataclass
class Predictor:
    results: Results
    _splits: dict[bool, Splits] = field(default_factory=dict)

    @cached_property
    def dataset(self) -> Dataset:
        return load_dataset(self.results.folder / "data").for_unit(self.results.settings.unit)

    @cached_property
    def resampler(self) -> Resampler:
        patients = self.dataset.patients[self.dataset.rows("test")]
        return Resampler(patients, self.results.settings.bootstrap, self.results.cache)

    def predictions(self, point: Point, split: str = "test") -> Iterator[Prediction]:
        """The raw predictions of the point's best trial, one per seed."""
        for found in self._outputs(_risks_and_loss, point, split):
            yield Prediction(found[:, :-1], found[:, -1])

    def _outputs(self, output: Output, point: Point, split: str) -> Iterator[np.ndarray]:
        best = self.results.best(point)
        if best is None:
            return
        settings, folder = best.settings, self.results.folder
        series = settings.kind.inputs == "series"
        if series not in self._splits:
            cpu = torch.device("cpu")
            self._splits[series] = load_splits(self.dataset, folder / "data", settings.model, cpu)
        data = getattr(self._splits[series], split)
        arrays = self.results.weights(point)
        with planned_model(point.study):
            models = from_arrays(arrays, settings, data.shape)
        for seed, model in enumerate(models):
            if not series:
                yield output(model, data)
                continue
            # Only a model of the hourly series is slow enough to be worth the space.
            weights = (array[seed] for array in arrays.values())
            name = f"{output.__name__} of trial {best.number} of {point.study.id} for {split}"
            yield self.results.cache.get(partial(output, model, data), name, *weights)

    @cached_property
    def models(self) -> list[ComparedModel]:
        ours = [*ranked([*self._baselines(), *self._champions()]), *self._releases()]
        return [*ours, *self._users({model.name.lower() for model in ours})]

    def _calibrated(self, on_val: np.ndarray, on_test: np.ndarray) -> np.ndarray | None:
        """The test risks, from the logits of both splits."""
        calibration = on_validation(self.dataset, on_val)
        return special.expit(calibration.apply(on_test)) if calibration else None

    def _baselines(self) -> Iterator[ComparedModel]:
        for task, tables in self.results.analyses:
            if (name := ANALYSES[task.name].predictions) and task.epsilon is None:
                yield self._baseline(task.name, tables[name].to_numpy(), tables)

    def _baseline(
        self, name: str, test: np.ndarray, tables: dict[str, pd.DataFrame]
    ) -> ComparedModel:
        """A baseline that was stored without validation predictions keeps its raw risks."""
        settings = self.results.settings
        val = tables[VALIDATION].to_numpy() if VALIDATION in tables else None
        split, scores = ("test", test) if settings.select_on == "test" else ("val", val)
        if scores is None:
            auc = float(tables[name].query("chosen").val_auc.iloc[0])
            score = auc if settings.select_metric == "auroc" else math.nan
        else:
            auc = macro_auc(self.dataset.y(split), scores)
            score = METRICS[settings.select_metric].objective(self.dataset.y(split), scores)
        risks = None if val is None else self._calibrated(log_odds(val), log_odds(test))
        return ComparedModel(name, name, math.inf, [test], None, risks, score, auc)

    def _champions(self) -> Iterator[ComparedModel]:
        for (epsilon, family), (point, best) in champions(self.results).items():
            logits = (next(self._outputs(_logits, point, split)) for split in ("val", "test"))
            yield ComparedModel(
                model_id(family, epsilon),
                family,
                epsilon,
                [each.probabilities for each in self.predictions(point)],
                point,
                self._calibrated(*logits),
                selection_score=best.score,
                selection_auc=self._selection_auc(best),
            )

    def _selection_auc(self, best: Outcome) -> float:
        return fmean(best.test_auc if self.results.settings.select_on == "test" else best.val_auc)

    def _releases(self) -> Iterator[ComparedModel]:
        """The release's recipe is shown as released: it calibrates itself, and is never chosen."""
        for task, tables in self.results.analyses:
            if (name := ANALYSES[task.name].predictions) in tables and task.epsilon is not None:
                table = tables[name] if "seed" in tables[name] else tables[name].assign(seed=0)
                runs = [run.drop(columns="seed").to_numpy() for _, run in table.groupby("seed")]
                yield ComparedModel(
                    model_id(task.name, task.epsilon), task.name, task.epsilon, runs
                )

    def _users(self, taken: set[str]) -> Iterator[ComparedModel]:
        stays = list(self.dataset.stays[self.dataset.rows("test")])
        for name, path in self.results.settings.predictions.items():
            if name.lower() in taken:
                raise InputError(f"predictions.{name}: one of our models has this name; rename it.")
            # A file does not say how private its model is, so no epsilon is shown for it.
            yield ComparedModel(
                name, FROM_FILE, math.nan, [read_predictions(path, stays, self.dataset.y("test"))]
            )
