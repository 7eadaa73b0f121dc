"""The config's experiments and reward search, and the training settings within them."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, PositiveFloat, model_validator

from mimicdp.config.base import Numbers, Section, Seeds, Trials
from mimicdp.config.space import Choices, Range
from mimicdp.config.training import TrainingSettings, parse_setting, parse_settings
from mimicdp.core.metrics import METRICS


def _tpe_alias(name: object) -> object:
    return "tpe" if name == "bayesian" else name


def _selectable(name: str) -> str:
    if name not in (allowed := [key for key, metric in METRICS.items() if metric.better]):
        raise ValueError(f"one of {', '.join(allowed)}")
    return name


Sampler = Annotated[
    Literal["tpe", "gaussian_process", "evolutionary", "reinforcement", "random", "private_random"],
    BeforeValidator(_tpe_alias),
]
Strategy = Literal[
    "grid", "random", "bayesian", "gaussian_process", "evolutionary", "reinforcement"
]
SelectMetric = Annotated[str, AfterValidator(_selectable)]
FinalSeeds = Annotated[int, Field(ge=0, le=1000)]
Repeats = Annotated[int, Field(ge=1, le=100)]


class Experiment(Section):
    """A factor, its values, and the settings that differ from `defaults`."""

    factor: str | None = None
    values: tuple[Any, ...] = Field(min_length=1)
    variants: tuple[dict[str, Any], ...] = ()
    trials: Trials = 400
    private: bool = True
    settings: TrainingSettings = {}
    epsilons: Numbers | None = None
    seeds: Seeds | None = None
    sampler: Sampler | None = None
    warm_start: bool | None = None
    check_edges: bool | None = None
    final_seeds: FinalSeeds | None = None
    repeats: Repeats | None = None

    def levels(self) -> dict[str, dict[str, Any]]:
        """The label of each value, and the settings it stands for."""
        if self.factor is None:
            return _named_settings(self.values, "without a factor, each of the values")
        values = [parse_setting(self.factor, value) for value in self.values]
        if any(isinstance(value, Range | Choices) for value in values):
            raise ValueError(f"the values of the factor {self.factor} cannot be searched")
        # One group is spelt `layer` in a study, but stays a number beside other group counts.
        labels = [
            label(1 if raw in (1, "1") else v) for raw, v in zip(self.values, values, strict=True)
        ]
        return {name: {self.factor: value} for name, value in zip(labels, values, strict=True)}

    def variant_levels(self) -> dict[str, dict[str, Any]]:
        return _named_settings(self.variants, "each of the variants") or {"": {}}

    @model_validator(mode="after")
    def _check_levels(self) -> Self:
        self.levels()
        self.variant_levels()
        return self


def _named_settings(entries: tuple[Any, ...], what: str) -> dict[str, dict[str, Any]]:
    if not all(isinstance(entry, dict) and entry.get("name") for entry in entries):
        raise ValueError(f"{what} needs a name and its settings, as in {{name: wide, width: 243}}")
    if len({str(entry["name"]) for entry in entries}) < len(entries):
        raise ValueError(f"{what} needs a name of its own")
    return {
        str(entry["name"]): parse_settings({k: v for k, v in entry.items() if k != "name"})
        for entry in entries
    }


def label(value: Any) -> str:
    if isinstance(value, tuple):
        return "-".join(map(label, value))
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    return "none" if value is None else str(value)


class Reward(Section):
    utility_weight: float = Field(default=0.67, ge=0)
    privacy_weight: float = Field(default=0.33, ge=0)
    temperature: PositiveFloat = 2.0


class RewardSearch(Section):
    strategies: tuple[Strategy, ...] = Field(default=("grid", "random"), min_length=1)
    repeats: int = Field(default=5, ge=1, le=1000)
    trials: Trials = 100
    generation: int = Field(default=10, ge=2)
    seeds: Seeds = (0,)
    reward: Reward = Reward()
    settings: TrainingSettings = {}
