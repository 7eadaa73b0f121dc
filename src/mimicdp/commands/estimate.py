"""The compute a config needs, from a few timed steps on this machine."""

import math
import tempfile
from argparse import ArgumentParser, Namespace
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean

import numpy as np
import torch
from tabulate import tabulate

from mimicdp.commands.options import add_config_flags, read_settings
from mimicdp.commands.text import duration
from mimicdp.config.description import UNBUILT
from mimicdp.config.expansion import Point, expand, pilots_needed, trials_needed
from mimicdp.config.hyperparameters import Hyperparameters
from mimicdp.config.models import model_of
from mimicdp.config.space import Choices, combine
from mimicdp.config.study import Study, StudyTask
from mimicdp.core.errors import InputError
from mimicdp.core.progress import progress
from mimicdp.data.dataset import Dataset, load_dataset
from mimicdp.privacy.plan import LARGEST_NOISE, make_plan
from mimicdp.search.axes import distributions, from_unit
from mimicdp.search.progress import Progress
from mimicdp.search.schedule import SearchBudget
from mimicdp.training.capacity import Load, step_seconds
from mimicdp.training.device import claim_device, device_name
from mimicdp.training.examples import Examples, load_splits
from mimicdp.training.invented import ROWS, invented_examples
from mimicdp.training.loop import seed_groups

DRAWS = 64  # enough to meet the smallest batches, whose many steps take longest
# A guided search goes straight to long trainings: the part of each range above this position.
GUIDED_FROM = {"epochs": 0.7, "noise_multiplier": 0.3, "batch_size": 0.2}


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
                else invented_examples(self.device, model_of(model).inputs)
            )
        return self._data[series]

    def step_seconds(self, settings: Hyperparameters, study: Study, batch_size: float) -> float:
        """For all the study's seeds."""
        size = round(2 * math.log2(fmean(settings.hidden_widths or [1])))
        load = Load(settings, tuple(seed_groups(settings, study.seeds)[0]), study.private)
        kind = (settings.model, settings.engine, settings.features, settings.depth)
        key = (*kind, settings.normalization == "none", size, load.private, len(load.seeds))
        if key not in self._lines:
            data = self.data(settings.model)
            sizes = np.minimum(settings.kind.timed_batches, len(data)).tolist()
            small, large = (step_seconds(load, data, batch) / len(load.seeds) for batch in sizes)
            slope = max(large - small, 0) / max(sizes[1] - sizes[0], 1)
            self._lines[key] = np.array([slope, max(small - slope * sizes[0], 0)])
        return len(study.seeds) * float(np.polyval(self._lines[key], batch_size))


def _draws(study: Study) -> list[Hyperparameters]:
    """A Latin hypercube, so that the draws cover every range."""
    generator, columns = np.random.default_rng(int(study.id[1:], 16)), {}
    for name, axis in distributions(study).items():
        positions = ((generator.permutation(DRAWS) + 0.5) / DRAWS).tolist()
        dimension = study.space[name]
        if name in GUIDED_FROM and (study.pilot or study.sampler == "pilot"):
            positions = np.interp(positions, [0, 1], [GUIDED_FROM[name], 1]).tolist()
        if isinstance(dimension, Choices):
            columns[name] = [dimension.choices[int(p * len(dimension.choices))] for p in positions]
        else:
            columns[name] = [from_unit(axis, position) for position in positions]
    return [combine(study.fixed, {n: each[i] for n, each in columns.items()}) for i in range(DRAWS)]


def _trial_seconds(study: Study, clock: Clock) -> np.ndarray:
    """The seconds that a typical trial takes, and those that the longest takes."""
    draws = _draws(study)
    rows = len(clock.data(draws[0].model))
    plans = [make_plan(each, rows=rows, epsilon=None, delta=None) for each in draws]
    # Calibrated noise lets every step fit, as the largest noise does.
    noise = [
        LARGEST_NOISE if each.noise_multiplier == "calibrated" else each.noise_multiplier
        for each in draws
    ]
    budget = SearchBudget(rows, study.epsilon, study.delta, step_seconds=(0, 0))
    allowed = budget.allowed_steps(np.array([plan.sample_rate for plan in plans]), np.array(noise))
    costs = [
        min(
            int(min(plan.steps, most)) * clock.step_seconds(each, study, plan.expected_batch_size),
            len(study.seeds) * (each.max_seconds or math.inf),
        )
        for each, plan, most in zip(draws, plans, allowed, strict=True)
    ]
    return np.array([fmean(costs), max(costs)])


def _tasks(points: list[Point]) -> list[tuple[str, StudyTask]]:
    pilots = [("(pilots)", task) for task in pilots_needed(points).values()]
    return [*pilots, *((point.experiment, point.task) for point in trials_needed(points).values())]


def add_arguments(parser: ArgumentParser) -> None:
    add_config_flags(parser)


def run(arguments: Namespace) -> str:
    settings = read_settings(arguments)
    folder, dataset = settings.results_dir / "data", None
    if (folder / "dataset.json").exists():
        dataset = load_dataset(folder).for_unit(settings.unit)
    elif (settings.source, settings.task) != ("mimic3", "phenotyping"):
        raise InputError("The data's size is not known yet. Run `snakemake features` first.")
    points = expand(settings, dataset.info if dataset else UNBUILT)
    tasks = _tasks(points)
    names = [name for name, task in tasks if task.is_pilot] + [p.experiment for p in points]
    seconds = {name: np.zeros(2) for name in names}
    trials: Counter[str] = Counter()
    with (
        tempfile.TemporaryDirectory() as scratch,
        claim_device(settings.device, Path(scratch)) as device,
        progress("timing", len(tasks), "study") as report,
    ):
        clock = Clock(dataset, folder, device)
        for count, (name, task) in enumerate(tasks, start=1):
            state = Progress(task, settings.results_dir)
            if remaining := state.wanted - state.done:
                trials[name] += remaining
                seconds[name] += remaining * _trial_seconds(task.study, clock)
            report(count)
    rows = [[name, trials[name], *map(duration, each)] for name, each in seconds.items()]
    rows.append(["all", trials.total(), *map(duration, sum(seconds.values(), np.zeros(2)))])
    data = dataset.info.name if dataset else f"random numbers of MIMIC-III's size, {ROWS:,} stays"
    return (
        f"Training time on one {device_name(device)} worker; data: {data}.\n"
        f"{tabulate(rows, ['experiment', 'trials to run', 'typical', 'long'], intfmt=',')}\n"
        "`typical` is for settings drawn at random or, with warm_start, among the longer ones; "
        "`long`, if each search settles on its longest trainings.\nA shared study is counted once, "
        "and a final seed as a trial. Pruning and shared trainings only lower this."
    )
