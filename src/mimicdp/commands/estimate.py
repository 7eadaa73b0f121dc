"""The compute a config needs, from a few timed steps on this machine."""

import itertools
import math
import tempfile
from argparse import ArgumentParser, Namespace
from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import fmean, median

import numpy as np
import torch
from tabulate import tabulate

from mimicdp.commands.options import add_config_flags, read_settings
from mimicdp.commands.text import duration
from mimicdp.config.description import UNBUILT
from mimicdp.config.expansion import Point, expand, trials_needed
from mimicdp.config.hyperparameters import Hyperparameters
from mimicdp.config.models import model_of
from mimicdp.config.settings import Settings
from mimicdp.config.space import Choices, combine
from mimicdp.config.study import Study
from mimicdp.data.dataset import Dataset, load_dataset
from mimicdp.device import claim_device, device_name
from mimicdp.errors import InputError
from mimicdp.privacy.plan import Plan, make_plan
from mimicdp.progress import progress
from mimicdp.search.axes import distributions, from_unit
from mimicdp.search.store import Store
from mimicdp.training.examples import Examples, load_splits
from mimicdp.training.loop import Training, seed_groups
from mimicdp.training.model import Shape
from mimicdp.training.sequences import Sequences

DRAWS = 6
# The benchmark's phenotyping task: training stays, features, labels, variables, mean hours.
ROWS, FEATURES, LABELS, VARIABLES, HOURS = 29_250, 714, 25, 17, 100


@dataclass
class Clock:
    """Seconds per step and seed, measured once for each kind of model at two batch sizes."""

    dataset: Dataset | None
    folder: Path
    device: torch.device
    _data: dict[bool, Examples] = field(default_factory=dict)
    _lines: dict[tuple, np.ndarray] = field(default_factory=dict)

    def data(self, model: str) -> Examples:
        series = model_of(model).inputs == "series"
        if series not in self._data:
            self._data[series] = (
                load_splits(self.dataset, self.folder, model, self.device).train
                if self.dataset
                else _stand_in(self.device, series=series)
            )
        return self._data[series]

    def seconds(self, settings: Hyperparameters, plan: Plan, seeds: tuple[int, ...]) -> float:
        size = round(2 * math.log2(fmean(settings.hidden_widths or [1])))
        group = seed_groups(settings, seeds)[0]
        kind = (settings.model, settings.engine, settings.depth, settings.normalization == "none")
        key = (*kind, size, plan.private, len(group))
        if key not in self._lines:
            sizes = np.array(settings.kind.timed_batches)
            small, large = (self._time(settings, plan, group, batch) for batch in sizes)
            slope = max(large - small, 0) / (sizes[1] - sizes[0])
            self._lines[key] = np.array([slope, max(small - slope * sizes[0], 0)])
        training = plan.steps * np.polyval(self._lines[key], plan.expected_batch_size)
        return len(seeds) * min(float(training), settings.max_seconds or math.inf)

    def _time(self, settings: Hyperparameters, plan: Plan, seeds: object, batch: int) -> float:
        data, steps = self.data(settings.model), 4
        batch = min(batch, len(data))
        plan = replace(plan, sample_rate=batch / len(data), expected_batch_size=batch, steps=steps)
        unlimited = settings.model_copy(update={"max_seconds": None})
        training = Training(unlimited, plan, data, seeds)  # type: ignore[arg-type]
        totals = [training.run(step / steps).seconds for step in range(1, steps + 1)]
        return median(np.diff(totals))


def _stand_in(device: torch.device, *, series: bool) -> Examples:
    y = torch.zeros(ROWS, LABELS, device=device)
    if not series:
        return Examples(torch.randn(ROWS, FEATURES, device=device), y, Shape(FEATURES, LABELS))
    lengths = torch.empty(ROWS, device=device).exponential_(1 / HOURS).long() + 1
    steps = torch.randn(int(lengths.max()), 2 * VARIABLES, device=device)
    return Examples(Sequences(steps, lengths * 0, lengths), y, Shape(2 * VARIABLES, LABELS))


def _draws(study: Study) -> list[Hyperparameters]:
    """A Latin hypercube, so that a few draws cover every range."""
    generator, columns = np.random.default_rng(int(study.id[1:], 16)), {}
    for name, axis in distributions(study).items():
        positions = ((generator.permutation(DRAWS) + 0.5) / DRAWS).tolist()
        dimension = study.space[name]
        if isinstance(dimension, Choices):
            columns[name] = [dimension.choices[int(p * len(dimension.choices))] for p in positions]
        else:
            columns[name] = [from_unit(axis, position) for position in positions]
    return [combine(study.fixed, {n: each[i] for n, each in columns.items()}) for i in range(DRAWS)]


def _trial_seconds(study: Study, clock: Clock) -> np.ndarray:
    """The seconds that a typical trial takes, and those that the longest takes."""
    costs = []
    for settings in _draws(study):
        settings = settings.model_copy(update={"accountant": "rdp"})  # quicker, and close enough
        rows = len(clock.data(settings.model))
        plan = make_plan(settings, rows=rows, epsilon=study.epsilon, delta=study.delta)
        costs.append(clock.seconds(settings, plan, study.seeds) if plan.steps else 0.0)
    return np.array([fmean(costs), max(costs)])


def _remaining(points: list[Point], settings: Settings) -> dict[str, int]:
    left = {}
    for id, point in trials_needed(points).items():
        store = Store(settings.results_dir, id)
        finished = point.task.marker(settings.results_dir).exists()
        left[id] = 0 if finished else max(point.trials - len(store.trials()), 0)
    return left


def add_arguments(parser: ArgumentParser) -> None:
    add_config_flags(parser)


def run(arguments: Namespace) -> str:
    settings = read_settings(arguments)
    folder, dataset = settings.results_dir / "data", None
    if (folder / "dataset.json").exists():
        dataset = load_dataset(folder).for_unit(settings.privacy_unit)
    elif (settings.source, settings.task) != ("mimic3", "phenotyping"):
        raise InputError("The data's size is not known yet. Run `snakemake features` first.")
    points = expand(settings, dataset.info if dataset else UNBUILT)
    studies, remaining = trials_needed(points), _remaining(points, settings)
    seconds = {point.experiment: np.zeros(2) for point in points}
    trials: Counter[str] = Counter()
    with (
        tempfile.TemporaryDirectory() as scratch,
        claim_device(settings.device, Path(scratch)) as device,
        progress("timing", len(studies), "study") as report,
    ):
        clock = Clock(dataset, folder, device)
        for count, (id, point) in zip(itertools.count(1), studies.items()):
            if remaining[id]:
                trials[point.experiment] += remaining[id]
                seconds[point.experiment] += remaining[id] * _trial_seconds(point.study, clock)
            report(count)
    rows = [[name, trials[name], *map(duration, each)] for name, each in seconds.items()]
    rows.append(["all", trials.total(), *map(duration, sum(seconds.values(), np.zeros(2)))])
    data = dataset.info.name if dataset else f"random numbers of MIMIC-III's size, {ROWS:,} stays"
    return (
        f"Training time on one {device_name(device)} worker; data: {data}.\n"
        f"{tabulate(rows, ['experiment', 'trials to run', 'typical', 'long'], intfmt=',')}\n"
        "`typical` is for settings drawn at random; `long`, if each search settles on its longest "
        "trainings.\nA shared study is counted once. Pruning and shared trainings only lower this."
    )
