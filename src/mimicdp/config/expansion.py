"""Settings -> the points of every experiment, each with the study that computes it."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from mimicdp.config.hyperparameters import Hyperparameters
from mimicdp.config.identity import training_code
from mimicdp.config.messages import describe
from mimicdp.config.settings import Experiment, Settings
from mimicdp.config.space import Choices, Dimension, Range, combine, extremes
from mimicdp.config.study import Study
from mimicdp.errors import InputError

MAX_STUDIES = 20_000
PRIVACY_SETTINGS = ("noise_multiplier", "clipping_bound", "clipping", "accountant")
SIGMOID_SETTINGS = ("sigmoid_scale", "sigmoid_temperature", "sigmoid_offset")
DEFAULTS = Hyperparameters().model_dump()
# Lets a config be checked, counted and estimated before any data is built.
UNBUILT_DATA = {"id": "unbuilt", "series_id": "unbuilt", "image_shape": [1, 1, 1]}


@dataclass(frozen=True)
class Point:
    experiment: str
    value: str
    variant: str
    trials: int
    study: Study


def expand(settings: Settings, data: dict[str, Any] = UNBUILT_DATA) -> list[Point]:
    """`data` is the content of dataset.json."""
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
    return points


def trials_needed(points: list[Point]) -> dict[str, Point]:
    """For each distinct study, the point that asks for the most trials."""
    return {point.study.id: point for point in sorted(points, key=lambda point: point.trials)}


def _epsilons(experiment: Experiment, settings: Settings) -> tuple[float | None, ...]:
    return (experiment.epsilons or settings.epsilons) if experiment.private else (None,)


def _check_count(settings: Settings) -> None:
    count = sum(
        len(each.values) * max(len(each.variants), 1) * len(_epsilons(each, settings))
        for name, each in settings.experiments.items()
        if name in settings.run
    )
    if count > MAX_STUDIES:
        raise InputError(
            f"The config expands to {count:,} studies, and the limit is {MAX_STUDIES:,}. "
            "List fewer epsilons or values, or search the setting over a range instead."
        )


def _experiment_points(name: str, settings: Settings, data: dict[str, Any]) -> Iterator[Point]:
    experiment = settings.experiments[name]
    sampler = experiment.sampler or settings.sampler
    private_search = sampler == "private_random"
    levels = itertools.product(experiment.levels().items(), experiment.variant_levels().items())
    for (value, level), (variant, variation) in levels:
        chosen = {**settings.defaults, **experiment.settings, **variation, **level}
        fixed, space = _resolve(chosen, private=experiment.private)
        data_id = _data_id(fixed, data)
        if data_id is None:
            continue
        if private_search:
            _check_private_search(fixed, space, experiment)
        trials = (settings.trials or experiment.trials) if space else 1
        for epsilon in _epsilons(experiment, settings):
            study = Study(
                **_common(settings, fixed, space, data_id),
                seeds=experiment.seeds or settings.seeds,
                delta=settings.delta if experiment.private else None,
                epsilon=epsilon,
                select_on=settings.select_on,
                sampler=sampler if space else "tpe",
                search_seed=settings.search_seed,
                pruning=settings.pruning and bool(space) and not private_search,
                budget=trials if private_search else None,
            )
            yield Point(name, value, variant, trials, study)


def _reward_points(settings: Settings, data: dict[str, Any]) -> Iterator[Point]:
    search = settings.reward_search
    fixed, space = _resolve({**settings.defaults, **search.settings}, private=True)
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
        "code": settings.code_version or training_code(),
        "privacy_unit": settings.privacy_unit,
        "fixed": fixed,
        "space": space,
    }


def _data_id(fixed: dict[str, Any], data: dict[str, Any]) -> str | None:
    """None when the model needs an hourly series and the source has none."""
    if fixed.get("model") == "cnn" and not data["image_shape"]:
        raise ValueError("model: cnn needs images (source: mnist or cifar10)")
    if fixed.get("model") == "lstm":
        return data["series_id"] and f"{data['id']}+{data['series_id']}"
    return data["id"]


def _resolve(chosen: dict[str, Any], *, private: bool) -> tuple[dict, dict[str, Dimension]]:
    """Split settings into the fixed and the searched, without those that have no effect."""
    unused = settings_without_effect({**DEFAULTS, **chosen}, private=private)
    used = {name: value for name, value in sorted(chosen.items()) if name not in unused}
    space = {name: value for name, value in used.items() if isinstance(value, Range | Choices)}
    fixed = {n: value for n, value in used.items() if n not in space and value != DEFAULTS[n]}
    if "model" in space:
        raise ValueError("model cannot be searched; make it the factor")
    depth = int(max(_options(used.get("depth", DEFAULTS["depth"]))))
    if "width" in space and depth > 2:
        width = space.pop("width")
        space |= {f"width_{layer}": width for layer in range(1, depth)}
    _check_corners(fixed, space, private=private)
    return fixed, space


def _options(setting: Any) -> tuple[Any, ...]:
    return extremes(setting) if isinstance(setting, Range | Choices) else (setting,)


def settings_without_effect(settings: dict[str, Any], *, private: bool) -> set[str]:
    unused: set[str] = set() if private else set(PRIVACY_SETTINGS)
    if not private or "adaptive" not in _options(settings["clipping"]):
        unused.add("clipping_quantile")
    if settings["depth"] == 1:
        unused |= {"width", "activation", "normalization"}
    if settings["model"] != "mlp":
        unused |= {"engine", "activation", "normalization"}
    if "activation" in unused or "tempered_sigmoid" not in _options(settings["activation"]):
        unused.update(SIGMOID_SETTINGS)
    return unused


def _check_corners(fixed: dict[str, Any], space: dict[str, Dimension], *, private: bool) -> None:
    """Refuse now what would otherwise fail hours into a study."""
    lowest = {name: extremes(dimension)[0] for name, dimension in space.items()}
    changes = [{name: value} for name in space for value in extremes(space[name])[1:]]
    ranged_width = any(isinstance(space.get(name), Range) for name in ("width", "width_1"))
    for change in [{}, *changes]:
        corner = combine(fixed, lowest | change)
        if private:
            corner.check_private()
        if ranged_width and (corner.groups or 1) > 1:
            raise ValueError("groups must divide the width, so give the widths as choices")


def _check_private_search(fixed: dict, space: dict, experiment: Experiment) -> None:
    varying = space.keys() & {"noise_multiplier", "batch_size", "epochs", "accountant"}
    if not experiment.private or not space or varying or "max_seconds" in {**fixed, **space}:
        raise ValueError(
            "sampler: private_random needs a private experiment that searches something, and in "
            "which every candidate costs the same privacy: fix noise_multiplier (or calibrate "
            "it), batch_size, epochs and accountant, and leave max_seconds unset"
        )
