"""A setting in the config is one fixed value, a range or a list of choices."""

from typing import Any, Self

from pydantic import Field, model_validator

from mimicdp.config.base import Section
from mimicdp.config.hyperparameters import Hyperparameters
from mimicdp.config.own_models import ARGUMENT

WHOLE_NUMBERS = ("epochs", "batch_size", "depth", "width")


class Range(Section):
    low: float
    high: float
    log: bool = False
    points: int | None = Field(default=None, ge=2)
    whole: bool = False  # for an argument of a user's model; our own settings are known
    # For the weight decay: a warm start scales it with the clipping bound and the noise.
    scaled: bool = False

    @model_validator(mode="after")
    def _check_bounds(self) -> Self:
        if self.low > self.high:
            raise ValueError(f"low {self.low:g} is above high {self.high:g}")
        if self.log and (self.low <= 0 or self.points):
            raise ValueError("log: true needs low above 0, and cannot be put on a lattice")
        if self.whole and (self.low % 1 or self.high % 1):
            raise ValueError("whole: true needs whole numbers for low and high")
        return self


class Choices(Section):
    choices: tuple[Any, ...] = Field(min_length=1)


Dimension = Range | Choices


def is_whole(name: str, dimension: Dimension | None = None) -> bool:
    return name in WHOLE_NUMBERS or name.startswith("width_") or getattr(dimension, "whole", False)


def extremes(dimension: Dimension) -> tuple[Any, ...]:
    if isinstance(dimension, Choices):
        return dimension.choices
    if dimension.whole:
        return int(dimension.low), int(dimension.high)
    return dimension.low, dimension.high


def combine(fixed: dict[str, Any], params: dict[str, Any]) -> Hyperparameters:
    """Join a study's fixed settings with one point of its space."""
    values = {name: value for name, value in params.items() if not name.startswith("width_")}
    values = {**fixed, **values}
    if "width_1" in params:
        depth = int(values.get("depth", Hyperparameters.model_fields["depth"].default))
        values["width"] = tuple(params[f"width_{layer}"] for layer in range(1, depth))
    names = [name for name in values if name.startswith(ARGUMENT)]
    values["arguments"] = {name.removeprefix(ARGUMENT): values.pop(name) for name in names}
    return Hyperparameters(**values)
