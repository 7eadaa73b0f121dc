"""Expands the settings into the points of every experiment, with their studies, and analyses."""

import itertools
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from pydantic import ValidationError

from mimicdp.config.analyses import ANALYSES, AnalysisTask
from mimicdp.config.description import UNBUILT, Description
from mimicdp.config.experiments import Experiment
from mimicdp.config.messages import describe
from mimicdp.config.models import model_of
from mimicdp.config.settings import Settings
from mimicdp.config.space import Range
from mimicdp.config.study import Study, StudyTask
from mimicdp.config.training import DEFAULTS, resolve
from mimicdp.core.errors import InputError

MAX_STUDIES = 20_000
REPEAT_STRIDE = 1_000_003  # so that the repeats of one search seed are not those of the next


@dataclass(frozen=True)
class Point:
    experiment: str
    value: str
    variant: str
    trials: int
    study: Study
    final_seeds: int = 0
    repeat: int = 0
    # The trials and final seeds of every point that reads this study and has final seeds.
    shared: tuple[tuple[int, int], ...] = ()

    @property
    def task(self) -> StudyTask:
        """What the study's one job must train, including final seeds for points that share it."""
        shorter = sorted({trials for trials, _ in self.shared if trials < self.trials})
        final_seeds = max([self.final_seeds, *(count for _, count in self.shared)])
        return StudyTask(self.study, self.trials, final_seeds, tuple(shorter))

    @property
    def pilot(self) -> "Point | None":
        study = self.study
        return Point("pilots", "", "", study.pilot_trials, study.pilot) if study.pilot else None

    @property
    def cell(self) -> tuple[str, str, str, float | None]:
        """What the repeats of a point have in common."""
        return self.experiment, self.value, self.variant, self.study.epsilon


def expand(settings: Settings, data: Description = UNBUILT) -> list[Point]:
    _check_count(settings)
    points: list[Point] = []
    for name in dict.fromkeys(settings.run):
        try:
            if name in settings.experiments:
                points += _experiment_points(name, settings, data)
            elif name == "reward_search":
                points += _reward_points(settings, data)
        except ValueError as error:
            cause = describe(error) if isinstance(error, ValidationError) else error
            raise InputError(f"The config's experiment {name} is not valid: {cause}") from None
    shared: dict[str, set[tuple[int, int]]] = defaultdict(set)
    for point in points:
        if point.final_seeds:
            shared[point.study.id].add((point.trials, point.final_seeds))
    return [replace(point, shared=tuple(sorted(shared[point.study.id]))) for point in points]


def trials_needed(points: list[Point]) -> dict[str, Point]:
    """For each distinct study, the point that asks for the most trials."""
    return {point.study.id: point for point in sorted(points, key=lambda point: point.trials)}


def pilots_needed(points: list[Point]) -> dict[str, StudyTask]:
    return {pilot.study.id: pilot for point in points for pilot in point.task.pilots}


def list_analyses(settings: Settings, data_id: str, points: list[Point]) -> list[AnalysisTask]:
    given = (data_id, settings.unit, settings.revision, settings.seeds[0], settings.delta)
    return [
        AnalysisTask(name, getattr(settings, name), *given, epsilon, studies)
        for name in ANALYSES
        if name in settings.run
        for epsilon, studies in _analysis_runs(name, settings, points).items()
    ]


def _analysis_runs(
    name: str, settings: Settings, points: list[Point]
) -> dict[float | None, dict[str, int]]:
    """The epsilon of each run of an analysis, and how many trials it reads of which studies."""
    analysis = ANALYSES[name]
    by_epsilon = "epsilon" in analysis.takes
    if not analysis.experiment:
        epsilons = getattr(getattr(settings, name), "epsilons", None) or settings.epsilons
        return {each: {} for each in (epsilons if by_epsilon else [None])}
    runs: dict[float | None, dict[str, int]] = defaultdict(dict)
    for point in (each for each in points if each.experiment == analysis.experiment):
        if not by_epsilon:
            runs[None][point.study.id] = point.trials
        elif point.study.private and not point.repeat and not point.variant:
            # These are the searches whose settings studies.csv shows.
            runs[point.study.epsilon][point.study.id] = point.trials
    return runs


def _epsilons(experiment: Experiment, settings: Settings) -> tuple[float | None, ...]:
    return (experiment.epsilons or settings.epsilons) if experiment.private else (None,)


def _option(key: str, experiment: Experiment, settings: Settings) -> Any:
    own = getattr(experiment, key)
    return getattr(settings, key) if own is None else own


def _check_count(settings: Settings) -> None:
    count = sum(
        len(each.values)
        * max(len(each.variants), 1)
        * len(_epsilons(each, settings))
        * _option("repeats", each, settings)
        for name, each in settings.experiments.items()
        if name in settings.run
    )
    if count > MAX_STUDIES:
        raise InputError(
            f"The config expands to {count:,} studies, and the limit is {MAX_STUDIES:,}. "
            "List fewer epsilons or values, or search the setting over a range instead."
        )


def _experiment_points(name: str, settings: Settings, data: Description) -> Iterator[Point]:
    experiment = settings.experiments[name]
    sampler = _option("sampler", experiment, settings)
    # The private search's bound holds for independent candidates, of which only the best is used.
    private_search = sampler == "private_random"
    final_seeds = 0 if private_search else _option("final_seeds", experiment, settings)
    seeds = _option("seeds", experiment, settings)
    levels = itertools.product(experiment.levels().items(), experiment.variant_levels().items())
    for (value, level), (variant, variation) in levels:
        chosen = {**settings.defaults, **experiment.settings, **variation, **level}
        fixed, space = resolve(chosen, private=experiment.private)
        data_id = _data_id(fixed, data)
        if data_id is None:
            continue
        if private_search:
            _check_private_search(fixed, space, experiment)
        trials = (settings.trials or experiment.trials) if space else 1
        tuned = bool(space) and not private_search
        repeats = _option("repeats", experiment, settings) if tuned else 1
        for epsilon, repeat in itertools.product(_epsilons(experiment, settings), range(repeats)):
            study = Study(
                **_common(settings, fixed, space, data_id),
                seeds=seeds[:1] if final_seeds else seeds,
                delta=settings.delta if experiment.private else None,
                epsilon=epsilon,
                select_on=settings.select_on,
                select_metric=settings.select_metric,
                sampler=sampler if space else "tpe",
                search_seed=settings.search_seed + repeat * REPEAT_STRIDE,
                pruning=settings.pruning and tuned,
                budget=trials if private_search else None,
            )
            if tuned and _option("warm_start", experiment, settings):
                study = _with_pilot(study, experiment, settings, data)
            if tuned and _option("check_edges", experiment, settings):
                study = study.changed(check_edges=True)  # only now, since a pilot has no checks
            yield Point(name, value, variant, trials, study, final_seeds, repeat)


def _with_pilot(
    study: Study, experiment: Experiment, settings: Settings, data: Description
) -> Study:
    """The study with its pilot, which searches `defaults` whichever experiments are listed.

    Those ranges are meant for private training, so a non-private experiment adds its settings.
    """
    chosen = {**settings.defaults, **({} if experiment.private else experiment.settings)}
    fixed, space = resolve(chosen, private=experiment.private)
    data_id = _data_id(fixed, data)
    # One optimiser's learning rates say nothing of another's.
    if not space or not data_id or fixed.get("optimizer") != study.fixed.get("optimizer"):
        return study
    common = _common(settings, fixed, space, data_id)
    pilot = study.changed(**common, sampler="pilot", seeds=settings.seeds[:1], pruning=False)
    return study.changed(pilot=pilot, pilot_trials=settings.pilot_trials)


def _reward_points(settings: Settings, data: Description) -> Iterator[Point]:
    search = settings.reward_search
    fixed, space = resolve({**settings.defaults, **search.settings}, private=True)
    if not space or not all(isinstance(each, Range) for each in space.values()):
        raise ValueError("its settings need at least one range, and no choices")
    if fixed.get("noise_multiplier") == "calibrated":
        raise ValueError("epsilon is an outcome here, so noise cannot be calibrated to it")
    data_id = _data_id(fixed, data)
    trials = settings.trials or search.trials
    for strategy in dict.fromkeys(search.strategies if data_id else ()):
        for repeat in range(search.repeats):
            study = Study(
                **_common(settings, fixed, space, data_id),
                seeds=search.seeds,
                delta=settings.delta,
                reward=search.reward,
                sampler="tpe" if strategy == "bayesian" else strategy,
                search_seed=settings.search_seed + repeat,
                generation=10 if strategy in ("grid", "random") else search.generation,
                budget=trials if strategy == "grid" else None,
            )
            yield Point("reward_search", strategy, str(repeat), trials, study)


def _common(settings: Settings, fixed: dict, space: dict, data_id: str | None) -> dict[str, Any]:
    return {
        "data": data_id,
        "code": settings.revision + model_of(fixed.get("model", DEFAULTS["model"])).revision,
        "privacy_unit": settings.unit,
        "fixed": fixed,
        "space": space,
    }


def _data_id(fixed: dict[str, Any], data: Description) -> str | None:
    """The id of the data that the model reads, or None if it needs a series and there is none."""
    model = fixed.get("model", DEFAULTS["model"])
    if model_of(model).inputs == "images" and not data.image_shape:
        raise ValueError(f"model: {model} needs images (source: mnist or cifar10)")
    if model_of(model).inputs == "series":
        return data.series_id and f"{data.id}+{data.series_id}"
    return data.id


def _check_private_search(fixed: dict, space: dict, experiment: Experiment) -> None:
    varying = space.keys() & {"noise_multiplier", "batch_size", "epochs", "accountant"}
    if not experiment.private or not space or varying or "max_seconds" in {**fixed, **space}:
        raise ValueError(
            "sampler: private_random needs a private experiment that searches something, and in "
            "which every candidate costs the same privacy: fix noise_multiplier (or calibrate "
            "it), batch_size, epochs and accountant, and leave max_seconds unset"
        )
