"""The models that are compared, and their predictions."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np
import torch

from mimicdp.config.analyses import ANALYSES
from mimicdp.config.expansion import Point
from mimicdp.core.errors import InputError
from mimicdp.data.dataset import Dataset, load_dataset
from mimicdp.data.predictions import read_predictions
from mimicdp.evaluation.compared import ComparedModel
from mimicdp.evaluation.estimate import Resampler
from mimicdp.evaluation.families import FROM_FILE, family, model_id
from mimicdp.evaluation.results import Results
from mimicdp.search.outcome import Outcome
from mimicdp.training.examples import Examples, Splits, load_splits
from mimicdp.training.prediction import Prediction, from_arrays, predict


def _side_by_side(model: torch.nn.Module, data: Examples) -> np.ndarray:
    return np.column_stack(predict(model, data))


@dataclass
class Predictor:
    results: Results
    _splits: dict[bool, Splits] = field(default_factory=dict)

    @cached_property
    def dataset(self) -> Dataset:
        return load_dataset(self.results.folder / "data").for_unit(
            self.results.settings.privacy_unit
        )

    @cached_property
    def resampler(self) -> Resampler:
        patients = self.dataset.patients[self.dataset.rows("test")]
        return Resampler(patients, self.results.settings.bootstrap, self.results.cache)

    def predictions(self, point: Point, split: str = "test") -> Iterator[Prediction]:
        """Those of the point's best trial, one per seed."""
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
        for seed, model in enumerate(from_arrays(arrays, settings, data.shape)):
            if not series:
                yield predict(model, data)
                continue
            # Only a model of the hourly series is slow enough to be worth the space.
            weights = (array[seed] for array in arrays.values())
            name = f"predictions of trial {best.number} of {point.study.id} for {split}"
            found = self.results.cache.get(partial(_side_by_side, model, data), name, *weights)
            yield Prediction(found[:, :-1], found[:, -1])

    @cached_property
    def models(self) -> list[ComparedModel]:
        ours = [*self._baselines(), *self._champions()]
        return [*ours, *self._users({model.name.lower() for model in ours})]

    def _baselines(self) -> Iterator[ComparedModel]:
        for name, analysis in ANALYSES.items():
            scores = self.results.analysis_tables.get(analysis.predictions or "")
            if scores is not None:
                yield ComparedModel(name, name, math.inf, [scores.to_numpy()])

    def _champions(self) -> Iterator[ComparedModel]:
        champions: dict[tuple[float, str], tuple[Point, Outcome]] = {}
        for point in sorted(self.results.experiment_points, key=lambda point: point.study.id):
            if best := self.results.best(point):
                key = (point.study.epsilon or math.inf, family(best.settings))
                if key not in champions or best.score > champions[key][1].score:
                    champions[key] = point, best
        for (epsilon, name), (point, _) in sorted(champions.items(), key=lambda item: item[0]):
            scores = [each.probabilities for each in self.predictions(point)]
            yield ComparedModel(model_id(name, epsilon), name, epsilon, scores, point)

    def _users(self, taken: set[str]) -> Iterator[ComparedModel]:
        stays = list(self.dataset.stays[self.dataset.rows("test")])
        for name, path in self.results.settings.predictions.items():
            if name.lower() in taken:
                raise InputError(f"predictions.{name}: one of our models has this name; rename it.")
            # A file does not say how private its model is, so no epsilon is shown for it.
            yield ComparedModel(
                name, FROM_FILE, math.nan, [read_predictions(path, stays, self.dataset.y("test"))]
            )
