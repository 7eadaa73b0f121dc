"""The whole config as frozen, validated objects. docs/configuration.md explains each key."""

from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    TypeAdapter,
    ValidationError,
    model_validator,
)

from mimicdp.config.base import Section
from mimicdp.config.data import DataSettings, UserPath
from mimicdp.config.hyperparameters import Hyperparameters
from mimicdp.config.messages import describe, unknown
from mimicdp.config.space import WHOLE_NUMBERS, Choices, Range, extremes

ANALYSES = ("logistic_regression", "split_stability", "gradient_norms", "audit", "reward_search")


@cache
def _adapter(name: str) -> TypeAdapter:
    field = Hyperparameters.model_fields[name]
    return TypeAdapter(field.rebuild_annotation(), config={"allow_inf_nan": False})


def parse_value(name: str, value: Any) -> Any:
    """One value of a training setting, in its one canonical form."""
    try:
        if isinstance(value, bool):
            raise ValueError(f"{name}: {value} is not a valid value")
        return _adapter(name).validate_python(value)
    except ValidationError as error:
        allowed = " or ".join(e["msg"].removeprefix("Input should be ") for e in error.errors())
        raise ValueError(f"{name} should be {allowed}, got {value!r}") from None


def parse_setting(name: str, value: Any) -> Any:
    if name not in Hyperparameters.model_fields:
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
    if not isinstance(values[0], float) and name not in WHOLE_NUMBERS:
        raise ValueError(f"{name} cannot be a range; use choices")
    return dimension


def parse_settings(settings: dict[str, Any]) -> dict[str, Any]:
    return {name: parse_setting(name, value) for name, value in settings.items()}


def _as_list(value: object) -> object:
    return value if isinstance(value, list | tuple) else [value]


def _count_or_list(seeds: object) -> object:
    if isinstance(seeds, int | str) and str(seeds).isdigit() and int(seeds) <= 1000:
        return range(int(seeds))
    return seeds


def _distinct(values: tuple) -> tuple:
    return tuple(sorted(set(values)))


def _refuse_booleans(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("should be a number")
    return value


def _tpe_alias(name: object) -> object:
    return "tpe" if name == "bayesian" else name


# Names become file names and table cells.
Name = Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_]{0,63}$")]
Positive = Annotated[PositiveFloat, BeforeValidator(_refuse_booleans)]
Numbers = Annotated[
    tuple[Positive, ...], BeforeValidator(_as_list), AfterValidator(_distinct), Field(min_length=1)
]
Seeds = Annotated[
    tuple[Annotated[int, Field(ge=0, lt=2**32)], ...],
    BeforeValidator(_count_or_list),
    AfterValidator(_distinct),
    Field(min_length=1),
]
Trials = Annotated[int, BeforeValidator(_refuse_booleans), Field(ge=1, le=100_000)]
TrainingSettings = Annotated[dict[str, Any], AfterValidator(parse_settings)]
Sampler = Annotated[
    Literal["tpe", "gaussian_process", "evolutionary", "reinforcement", "random", "private_random"],
    BeforeValidator(_tpe_alias),
]
Strategy = Literal[
    "grid", "random", "bayesian", "gaussian_process", "evolutionary", "reinforcement"
]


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

    def levels(self) -> dict[str, dict[str, Any]]:
        """The label of each value, and the settings it stands for."""
        if self.factor is None:
            return _bundles(self.values, "without a factor, each of the values")
        values = [parse_setting(self.factor, value) for value in self.values]
        if any(isinstance(value, Range | Choices) for value in values):
            raise ValueError(f"the values of the factor {self.factor} cannot be searched")
        # One group is spelt `layer` in a study, but stays a number beside other group counts.
        labels = [
            label(1 if raw in (1, "1") else v) for raw, v in zip(self.values, values, strict=True)
        ]
        return {name: {self.factor: value} for name, value in zip(labels, values, strict=True)}

    def variant_levels(self) -> dict[str, dict[str, Any]]:
        return _bundles(self.variants, "each of the variants") or {"": {}}

    @model_validator(mode="after")
    def _check_levels(self) -> Self:
        self.levels()
        self.variant_levels()
        return self


def _bundles(entries: tuple[Any, ...], what: str) -> dict[str, dict[str, Any]]:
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


class LogisticRegression(Section):
    penalty: Literal["l1", "l2"] = "l1"
    C: Numbers = (0.1,)


class SplitStability(Section):
    splits: int = Field(default=10, ge=2)


class GradientNorms(Section):
    epsilon: Positive = 9.0
    clipping_bounds: Numbers = (0.001, 1.0, 10.0)
    settings: Hyperparameters = Hyperparameters()


class Audit(Section):
    canaries: int = Field(default=1000, ge=20, le=20_000)
    settings: Hyperparameters = Hyperparameters()


class Claims(Section):
    margin: PositiveFloat = 0.005
    resamples: int = Field(default=2000, ge=100)


class Plot(Section):
    dpi: int = Field(default=200, ge=50, le=1200)
    font_size: float = Field(default=8, ge=4, le=24)


class Settings(DataSettings):
    results_dir: UserPath = Path("results/thesis")
    run: Annotated[tuple[str, ...], BeforeValidator(_as_list), Field(min_length=1)]
    epsilons: Numbers = (1.0, 2.0, 4.0, 9.0)
    delta: float = Field(default=1e-5, ge=1e-12, lt=1)
    privacy_unit: Literal["stay", "patient"] = "stay"
    seeds: Seeds = (0, 1, 2)
    trials: Trials | None = None
    sampler: Sampler = "tpe"
    search_seed: NonNegativeInt = 0
    pruning: bool = False
    select_on: Literal["validation", "test"] = "validation"
    device: Literal["auto", "cpu", "cuda"] = "auto"
    studies_per_gpu: int = Field(default=1, ge=1, le=8)
    code_version: Annotated[str, Field(pattern=r"^v[0-9a-f]{10}$")] | None = None
    bootstrap: PositiveInt = 10_000
    predictions: dict[Name, UserPath] = {}

    defaults: TrainingSettings = {}
    experiments: dict[Name, Experiment] = {}
    logistic_regression: LogisticRegression = LogisticRegression()
    split_stability: SplitStability = SplitStability()
    gradient_norms: GradientNorms = GradientNorms()
    audit: Audit = Audit()
    reward_search: RewardSearch = RewardSearch()
    claims: Claims = Claims()
    plot: Plot = Plot()

    @model_validator(mode="after")
    def _check_across_keys(self) -> Self:
        for name in self.experiments.keys() & ANALYSES:
            raise ValueError(f"experiments.{name}: this name is taken; choose another")
        for name in self.run:
            if name not in self.experiments and name not in ANALYSES:
                raise ValueError(
                    f"run: {unknown('experiment', name, [*self.experiments, *ANALYSES])}"
                )
        if self.privacy_unit == "patient" and self.source == "table" and not self.table.patient:
            raise ValueError("privacy_unit: patient needs table.patient, the column of patient ids")
        self.gradient_norms.settings.check_private()
        self.audit.settings.check_private()
        return self
