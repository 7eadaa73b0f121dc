"""The analyses: results that train something, but are not studies."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from mimicdp.config.base import Numbers, Positive, Section
from mimicdp.config.hyperparameters import Hyperparameters
from mimicdp.config.identity import digest


class LogisticRegression(Section):
    penalty: Literal["l1", "l2"] = "l1"
    C: Numbers = (0.1,)
    feature_limit: Positive | None = None
    solver: Literal["liblinear", "lbfgs"] = "liblinear"  # the benchmark's, or a faster one for l2

    @model_validator(mode="after")
    def _check_solver(self) -> Self:
        if (self.solver, self.penalty) == ("lbfgs", "l1"):
            raise ValueError("solver: lbfgs needs penalty: l2")
        return self


class GradientBoosting(Section):
    depths: tuple[Annotated[int, Field(ge=1, le=30)], ...] = Field(default=(2, 4), min_length=1)
    learning_rate: Positive = 0.05
    trees: int = Field(default=500, ge=1, le=100_000)  # at most; validation stops each label


class SplitStability(Section):
    splits: int = Field(default=10, ge=2, le=1000)


class ScheduleTransfer(Section):
    seeds: int = Field(default=3, ge=2, le=1000)


class ReleaseRecipe(Section):
    model: Literal["additive", "linear"] = "additive"
    epsilons: Numbers | None = None  # in place of the config's
    seeds: int = Field(default=3, ge=1, le=1000)


class PrivateTraining(Section):
    settings: Hyperparameters = Hyperparameters()

    @field_validator("settings")
    @classmethod
    def _check_private(cls, settings: Hyperparameters) -> Hyperparameters:
        settings.check_private()
        return settings


class GradientNorms(PrivateTraining):
    epsilon: Positive = 9.0
    clipping_bounds: Numbers = (0.001, 1.0, 10.0)


class Audit(PrivateTraining):
    canaries: int = Field(default=1000, ge=20, le=20_000)


@dataclass(frozen=True)
class Analysis:
    """Describes one analysis. Its key in ANALYSES names it in `run`, and names its options."""

    options: type[Section]
    run: str  # a function AnalysisJob -> {name: DataFrame}, as "module:function"
    revision: str  # raised by hand, like TRAINING_REVISION, when its results were wrong
    tables: dict[str, str]  # those that users see, with the report's sentence on each
    # What it takes from the rest of the config. With `epsilon`, it runs once for each.
    takes: tuple[Literal["seed", "delta", "epsilon"], ...] = ()
    experiment: str | None = None  # whose studies it reads; without that in `run`, it is skipped
    on_device: bool = True
    # The table of its test predictions, a column per label, if it is a model to compare with.
    predictions: str | None = None
    title: str = ""  # that model's name in figures


NOT_PRIVATE = "Gradient norms are not covered by the privacy guarantee."

ANALYSES = {
    "logistic_regression": Analysis(
        LogisticRegression,
        "mimicdp.search.analyses.logistic_regression:run",
        "v5e972ee2bd",
        {"logistic_regression": "The baseline's score at each strength of regularisation."},
        on_device=False,
        predictions="logistic_predictions",
        title="Logistic regression",
    ),
    "gradient_boosting": Analysis(
        GradientBoosting,
        "mimicdp.search.analyses.gradient_boosting:run",
        "v0000000001",
        {"gradient_boosting": "The score of non-private boosted trees at each depth."},
        on_device=False,
        predictions="boosting_predictions",
        title="Gradient boosting",
    ),
    "release_recipe": Analysis(
        ReleaseRecipe,
        "mimicdp.search.analyses.release_recipe:run",
        "v0000000001",
        {
            "release_recipe": "The method of `mimicdp release` on the training split, by seed. Its "
            "epsilon is a total for each patient. The noise is seeded, so these are not private."
        },
        takes=("seed", "delta", "epsilon"),
        on_device=False,
        predictions="release_predictions",
        title="Release recipe",
    ),
    "split_stability": Analysis(
        SplitStability,
        "mimicdp.search.analyses.split_stability:run",
        "vcaeb0f1fff",
        {"split_stability": "The best non-private MLP's score over random splits by patient."},
        takes=("seed",),
        experiment="non_private",
    ),
    "schedule_transfer": Analysis(
        ScheduleTransfer,
        "mimicdp.search.analyses.schedule_transfer:run",
        "v0000000001",
        {
            "schedule_transfer": "The score of each noise multiplier's best batch size, epochs and "
            "learning rate at every noise multiplier. Claim 2 is judged on it."
        },
        takes=("delta", "epsilon"),
        experiment="noise_multiplier",
    ),
    "gradient_norms": Analysis(
        GradientNorms,
        "mimicdp.search.analyses.gradient_norms:run",
        "v1924ea2630",
        {
            "gradient_norms": f"Quantiles of the gradient norm before clipping. {NOT_PRIVATE}",
            "gradient_traces": f"The moving average of the gradient norm by step. {NOT_PRIVATE}",
        },
        takes=("seed", "delta"),
    ),
    "audit": Analysis(
        Audit,
        "mimicdp.search.analyses.audit:run",
        "v8f5ae349a9",
        {"audit": "Lower bounds on epsilon at 95% confidence, with the noise and without it."},
        takes=("seed", "delta", "epsilon"),
    ),
}

# Release 1's ids spell these keys out even at their defaults. Any other key enters an id only
# when it differs from its default, so that adding one renames nothing.
_OPTIONS_IN_IDS = "penalty C splits epsilon clipping_bounds canaries settings"
_SETTINGS_IN_IDS = """noise_multiplier clipping_bound clipping clipping_quantile accountant
optimizer learning_rate weight_decay epochs batch_size max_seconds averaging model engine
feature_limit depth width activation sigmoid_scale sigmoid_temperature sigmoid_offset normalization
dropout"""


def _identifying(section: Section) -> dict[str, Any]:
    always = _SETTINGS_IN_IDS if isinstance(section, Hyperparameters) else _OPTIONS_IN_IDS
    # A task has one epsilon, so the list that it came from does not name it.
    kept = {*always.split(), *section.model_dump(exclude_defaults=True)} - {"epsilons"}
    nested = {key: _identifying(value) for key, value in section if isinstance(value, Section)}
    return {k: v for k, v in (section.model_dump(mode="json") | nested).items() if k in kept}


@dataclass(frozen=True)
class AnalysisTask:
    """One run of an analysis. Like a study, it is named by everything that decides its result."""

    name: str
    options: Any  # of the analysis's own type
    data: str
    privacy_unit: str = "stay"
    code: str = ""
    seed: int = 0
    delta: float | None = None
    epsilon: float | None = None
    studies: dict[str, int] = field(default_factory=dict)  # id -> how many of its trials

    @cached_property
    def content(self) -> dict[str, Any]:
        analysis = ANALYSES[self.name]
        keys = ["data", "privacy_unit", *analysis.takes, *(["studies"] if self.studies else [])]
        given = {key: getattr(self, key) for key in keys}
        return _identifying(self.options) | given | {"code": [self.code, analysis.revision]}

    @property
    def id(self) -> str:
        return f"{self.name}-{digest(self.content)}"

    def folder(self, results_dir: Path) -> Path:
        return results_dir / "analyses" / self.id

    def is_finished(self, results_dir: Path) -> bool:
        return (self.folder(results_dir) / "result.json").exists()
