"""The keys of `mimicdp release`."""

from typing import Annotated, Any

from pydantic import AfterValidator, Field, ValidationError

from mimicdp.config.base import Section
from mimicdp.config.fields import Cells, Text
from mimicdp.config.messages import describe
from mimicdp.config.own_models import OWN_MODEL
from mimicdp.core.errors import InputError

ADDITIVE_MODELS, NETWORKS = ("additive", "linear"), ("mlp", "lstm")


def _known_model(name: str) -> str:
    if name not in (known := (*ADDITIVE_MODELS, *NETWORKS)) and not OWN_MODEL.fullmatch(name):
        raise ValueError(
            f"{name!r} is not one of {', '.join(known)}, nor your own, such as my_models:build"
        )
    return name


class ReleaseSettings(Section):
    model: Annotated[str, AfterValidator(_known_model)] = "additive"
    # A network's training settings, in place of those that the release would choose.
    settings: dict[str, Any] = {}
    # Column -> its categories. Those of the other categorical columns are selected privately.
    categories: dict[Text, Cells] = {}
    # The share of patients held out to measure accuracy, where the data declares no test split.
    test_share: float = Field(default=0.15, ge=0, le=0.5)

    # These are only written on the card.
    title: str | None = None
    version: str | int | None = None
    intended_use: str | None = None
    cohort: str | None = None

    @property
    def is_network(self) -> bool:
        return self.model not in ADDITIVE_MODELS


def release_settings(**keys: Any) -> ReleaseSettings:
    """The settings from a command's flags or from the arguments of `fit`."""
    try:
        return ReleaseSettings(**keys)
    except ValidationError as error:
        raise InputError(f"{describe(error)}.") from None
