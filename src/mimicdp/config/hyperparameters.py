"""Everything that defines one training, apart from its data, budget and seed."""

from itertools import pairwise
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from mimicdp.config.base import Section
from mimicdp.config.models import Architecture, model_of
from mimicdp.config.own_models import parse_argument

MAX_WIDTH, MAX_WEIGHTS, MAX_EPOCHS = 1_000_000, 250_000_000, 1_000_000


def _one_spelling(normalization: object) -> object:
    # Layer norm is group norm with one group; two spellings would be two studies.
    if normalization in (1, "1"):
        return "layer"
    return "none" if normalization is None else normalization


Normalization = Annotated[
    Literal["none", "layer", "batch"] | PositiveInt, BeforeValidator(_one_spelling)
]
Width = Annotated[int, Field(gt=0, le=MAX_WIDTH)]


def _known_model(name: str) -> str:
    model_of(name)
    return name


def _parse_arguments(arguments: dict[str, Any]) -> dict[str, Any]:
    return {name: parse_argument(name, value) for name, value in sorted(arguments.items())}


class Hyperparameters(Section):
    noise_multiplier: Annotated[float, Field(ge=0.1, le=1000)] | Literal["calibrated"] = 1.0
    clipping_bound: PositiveFloat = 1.0
    clipping: Literal["fixed", "adaptive"] = "fixed"
    clipping_quantile: float = Field(default=0.5, gt=0, lt=1)
    accountant: Literal["rdp", "prv", "gaussian"] = "rdp"

    optimizer: Literal["adam", "sgd"] = "adam"
    learning_rate: PositiveFloat = 0.001
    momentum: float = Field(default=0.0, ge=0, lt=1)
    weight_decay: float = Field(default=0.0, ge=0)
    epochs: PositiveInt = 1
    batch_size: PositiveInt | Literal["full"] = 512
    max_seconds: PositiveFloat | None = None
    averaging: float = Field(default=0.0, ge=0, le=1)

    model: Annotated[str, AfterValidator(_known_model)] = "mlp"
    engine: Literal["fused", "opacus"] = "fused"
    feature_limit: PositiveFloat | None = None
    features: Literal["all", "pooled"] = "all"
    input_norm: PositiveFloat | None = None
    depth: int = Field(default=2, ge=1, le=100)
    width: Width | tuple[Width, ...] = 81
    activation: Literal["relu", "tanh", "tempered_sigmoid"] = "relu"
    sigmoid_scale: float = 2.0
    sigmoid_temperature: float = 2.0
    sigmoid_offset: float = 1.0
    normalization: Normalization = "none"
    dropout: float = Field(default=0.0, ge=0, lt=1)
    arguments: Annotated[dict[str, Any], AfterValidator(_parse_arguments)] = {}  # of a user's model

    def __hash__(self) -> int:
        return hash(self.model_dump_json(exclude={"arguments"}))

    @property
    def kind(self) -> Architecture:
        return model_of(self.model)

    @property
    def hidden_widths(self) -> tuple[int, ...]:
        return self.width if isinstance(self.width, tuple) else (self.width,) * (self.depth - 1)

    @property
    def groups(self) -> int | None:
        if isinstance(self.normalization, int):
            return self.normalization
        return 1 if self.normalization == "layer" else None

    @model_validator(mode="after")
    def _check_architecture(self) -> Self:
        if len(self.hidden_widths) != self.depth - 1:
            raise ValueError(f"depth {self.depth} needs {self.depth - 1} widths, got {self.width}")
        if self.groups and any(width % self.groups for width in self.hidden_widths):
            raise ValueError(f"{self.groups} groups do not divide the width {self.width}")
        if "depth" not in self.kind.settings and self.depth != 2:
            raise ValueError(f"the {self.model} has one hidden layer: set depth to 2")
        if self.dropout and "dropout" not in self.kind.settings:
            raise ValueError(f"the {self.model} has no dropout")
        self.check_size(1, 1)
        return self

    def weight_count(self, inputs: int, outputs: int) -> int:
        """A lower bound for a built-in model. A user's is not known without running it."""
        widths = self.hidden_widths
        weights = sum(a * b for a, b in pairwise((inputs, *widths, outputs)))
        if self.kind.inputs == "series":  # four gates, each of which also reads the state
            weights += 4 * widths[0] ** 2
        return 0 if self.kind.own else weights

    def check_size(self, inputs: int, outputs: int) -> None:
        if (weights := self.weight_count(inputs, outputs)) > MAX_WEIGHTS:
            raise ValueError(
                f"width {self.width} at depth {self.depth} makes at least {weights:,} weights, and "
                f"the limit is {MAX_WEIGHTS:,}; lower the width or the depth"
            )

    def check_length(self, *, budget_stops: bool) -> None:
        """Any number of epochs will do where a time limit or the budget ends the training."""
        if self.epochs > MAX_EPOCHS and not self.max_seconds and not budget_stops:
            raise ValueError(
                f"epochs is {self.epochs:,}, and the limit is {MAX_EPOCHS:,}; lower it, or set "
                "max_seconds"
            )

    def check_private(self) -> None:
        self.check_length(budget_stops=self.noise_multiplier != "calibrated")
        if self.accountant == "gaussian" and self.batch_size != "full":
            raise ValueError(
                "accountant: gaussian takes no credit for sampling, so it needs batch_size: full; "
                "for smaller batches use accountant: prv"
            )
        if self.normalization == "batch":
            raise ValueError(
                "batch normalisation mixes the stays of a batch, so clipping cannot bound one "
                "stay's influence; use normalization: layer, or private: false"
            )
