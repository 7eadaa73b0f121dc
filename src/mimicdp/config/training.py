"""Training settings as the config gives them -> those that a study fixes, and those it searches."""

import math
from collections.abc import Mapping
from functools import cache
from typing import Annotated, Any

from pydantic import AfterValidator, TypeAdapter, ValidationError

from mimicdp.config.hyperparameters import Hyperparameters
from mimicdp.config.messages import describe, unknown
from mimicdp.config.models import ARCHITECTURE_SETTINGS, model_of
from mimicdp.config.own_models import ARGUMENT, parse_argument
from mimicdp.config.space import (
    Choices,
    Dimension,
    Range,
    combine,
    extremes,
    is_whole,
)
from mimicdp.core.errors import InputError

PRIVACY_SETTINGS = ("noise_multiplier", "clipping_bound", "clipping", "accountant")
SIGMOID_SETTINGS = ("sigmoid_scale", "sigmoid_temperature", "sigmoid_offset")
NOT_IN_A_RELEASE = {
    "model": "release.model names the model",
    "noise_multiplier": "the noise follows from epsilon",
    "accountant": "the ledger does the accounting",
    "clipping": "a release clips to a fixed bound",
    "max_seconds": "the time that a step takes depends on the patients",
}
DEFAULTS = Hyperparameters().model_dump()


@cache
def _adapter(name: str) -> TypeAdapter:
    field = Hyperparameters.model_fields[name]
    return TypeAdapter(field.rebuild_annotation(), config={"allow_inf_nan": False})


def parse_value(name: str, value: Any) -> Any:
    """One value of a training setting, in its one canonical form."""
    if name.startswith(ARGUMENT):
        return parse_argument(name, value)
    try:
        if isinstance(value, bool):
            raise ValueError(f"{name}: {value} is not a valid value")
        return _adapter(name).validate_python(value)
    except ValidationError as error:
        rules = (e["msg"].removeprefix("Value error, ") for e in error.errors())
        allowed = " or ".join(rule.removeprefix("Input should be ") for rule in rules)
        raise ValueError(f"{name} should be {allowed}, got {value!r}") from None


def parse_setting(name: str, value: Any) -> Any:
    if name == "arguments":
        raise ValueError("arguments takes names and values, as in arguments: {hidden: 64}")
    if name not in Hyperparameters.model_fields and not name.startswith(ARGUMENT):
        raise ValueError(unknown("setting", name, Hyperparameters.model_fields))
    if not isinstance(value, dict):
        return parse_value(name, value)
    try:
        dimension = Choices(**value) if "choices" in value else Range(**value)
    except ValidationError as error:
        raise ValueError(f"{name}: {describe(error)}") from None
    values = tuple(dict.fromkeys(parse_value(name, each) for each in extremes(dimension)))
    if len(values) == 1:
        return values[0]
    if isinstance(dimension, Choices):
        return Choices(choices=tuple(sorted(values, key=str)))
    if dimension.scaled and name != "weight_decay":
        raise ValueError(f"{name}: `scaled` is only for weight_decay")
    if dimension.whole and not name.startswith(ARGUMENT):
        raise ValueError(f"{name}: `whole` is only for the arguments of your own model")
    if not isinstance(values[0], float) and not is_whole(name, dimension):
        raise ValueError(f"{name} cannot be a range; use choices")
    return dimension


def parse_settings(settings: dict[str, Any]) -> dict[str, Any]:
    flat = dict(settings)
    if isinstance(flat.get("arguments"), dict):
        flat |= {f"{ARGUMENT}{name}": value for name, value in flat.pop("arguments").items()}
    return {name: parse_setting(name, value) for name, value in flat.items()}


TrainingSettings = Annotated[dict[str, Any], AfterValidator(parse_settings)]


def release_hyperparameters(
    model: str, given: Mapping[str, Any], usual: Mapping[str, Any] = {}
) -> Hyperparameters:
    """A released network's settings: those `given` in release.settings, and else the `usual`."""
    try:
        chosen = {**parse_settings(dict(given)), "model": parse_value("model", model)}
        _check_for_release(chosen, given)
        unused = settings_without_effect({**DEFAULTS, **usual, **chosen}, private=True)
        if idle := sorted(unused & chosen.keys()):
            raise ValueError(f"{idle[0]} has no effect on this {model}; remove it")
        used = {name: value for name, value in usual.items() if name not in unused}
        settings = combine(used | chosen | {"noise_multiplier": "calibrated"}, {})
        settings.check_private()
    except ValueError as error:
        reason = describe(error) if isinstance(error, ValidationError) else error
        raise InputError(f"release.settings: {reason}.") from None
    return settings


def _check_for_release(chosen: dict[str, Any], given: Mapping[str, Any]) -> None:
    if model_of(chosen["model"]).inputs == "images":
        raise ValueError(
            f"a release reads a table or hourly series, and not the {chosen['model']}'s images"
        )
    for name in sorted(NOT_IN_A_RELEASE.keys() & given.keys()):
        raise ValueError(f"{name} cannot be set, as {NOT_IN_A_RELEASE[name]}")
    for name in (name for name, value in chosen.items() if isinstance(value, Range | Choices)):
        raise ValueError(f"{name} needs one value, as a search would spend epsilon on each trial")
    if chosen.get("optimizer") == "sgd" and "learning_rate" not in chosen:
        raise ValueError("optimizer: sgd needs a learning_rate, as the default one suits Adam")


def resolve(chosen: dict[str, Any], *, private: bool) -> tuple[dict, dict[str, Dimension]]:
    """Split settings into the fixed and the searched, without those that have no effect."""
    if isinstance(chosen.get("model"), Choices):
        raise ValueError("model cannot be searched; make it the factor")
    unused = settings_without_effect({**DEFAULTS, **chosen}, private=private)
    used = {name: value for name, value in sorted(chosen.items()) if name not in unused}
    width = used.get("width")
    if isinstance(width, tuple) and len(width) == 1 and used.get("depth", DEFAULTS["depth"]) == 2:
        used["width"] = width[0]  # two spellings would be two studies
    space = {name: value for name, value in used.items() if isinstance(value, Range | Choices)}
    changed = {n: value for n, value in used.items() if n not in DEFAULTS or value != DEFAULTS[n]}
    fixed = {name: value for name, value in changed.items() if name not in space}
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
    if "sgd" not in _options(settings["optimizer"]):
        unused.add("momentum")
    if settings["depth"] == 1:
        unused |= {"width", "activation", "normalization"}
    # A depth or a dropout that the model cannot have is refused, not ignored.
    unused |= {*ARCHITECTURE_SETTINGS} - {*model_of(settings["model"]).settings, "depth", "dropout"}
    if model_of(settings["model"]).own:
        unused |= {"depth", "dropout"}
    else:
        unused |= {name for name in settings if name.partition(".")[0] == "arguments"}
    if "activation" in unused or "tempered_sigmoid" not in _options(settings["activation"]):
        unused.update(SIGMOID_SETTINGS)
    return unused


def _largest(dimension: Dimension) -> Any:
    return max(extremes(dimension), key=_size)


def _size(value: Any) -> float:
    if value == "full":
        return math.inf
    return value if isinstance(value, int | float) else 0


def corners(fixed: dict[str, Any], space: dict[str, Dimension]) -> list[Hyperparameters]:
    """Every end of a range and every choice, one at a time, and last the largest training."""
    lowest = {name: extremes(dimension)[0] for name, dimension in space.items()}
    changes = [{name: value} for name in space for value in extremes(space[name])[1:]]
    largest = {name: _largest(each) for name, each in space.items() if is_whole(name, each)}
    return [combine(fixed, lowest | change) for change in [{}, *changes, largest]]


def _check_corners(fixed: dict[str, Any], space: dict[str, Dimension], *, private: bool) -> None:
    """Refuse now what would otherwise fail hours into a study."""
    ranged_width = any(isinstance(space.get(name), Range) for name in ("width", "width_1"))
    for corner in corners(fixed, space):
        corner.check_length(budget_stops=private)
        if private:
            corner.check_private()
        if ranged_width and (corner.groups or 1) > 1:
            raise ValueError("groups must divide the width, so give the widths as choices")
