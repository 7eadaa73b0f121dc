"""The whole config as frozen, validated objects. docs/configuration.md explains each key."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    create_model,
    model_validator,
)

from mimicdp.config.analyses import ANALYSES
from mimicdp.config.base import Name, Numbers, Section, as_list
from mimicdp.config.data import DataSettings
from mimicdp.config.experiments import Experiment, RewardSearch, TrainingSettings
from mimicdp.config.fields import UserPath
from mimicdp.config.identity import TRAINING_REVISION
from mimicdp.config.messages import unknown
from mimicdp.config.release import ReleaseSettings
from mimicdp.config.search import SearchSettings

BUILT_IN_ENTRIES = (*ANALYSES, "reward_search")  # what `run` can list besides experiments
_OPTIONS: dict[str, Any] = {name: (each.options, each.options()) for name, each in ANALYSES.items()}
AnalysisSettings: Any = create_model("AnalysisSettings", __base__=Section, **_OPTIONS)


class Plot(Section):
    dpi: int = Field(default=200, ge=50, le=1200)
    font_size: float = Field(default=8, ge=4, le=24)


class Settings(AnalysisSettings, SearchSettings, DataSettings):
    results_dir: UserPath = Path("results/thesis")
    run: Annotated[tuple[str, ...], BeforeValidator(as_list)]
    epsilons: Numbers = (1.0, 2.0, 4.0, 9.0)
    delta: float = Field(default=1e-5, ge=1e-12, lt=1)
    privacy_unit: Literal["stay", "patient"] = "stay"
    patient_rows: Literal["first", "all"] = "first"  # those trained on, with privacy_unit: patient
    device: Literal["auto", "cpu", "cuda"] = "auto"
    studies_per_gpu: int = Field(default=1, ge=1, le=8)
    code_version: Annotated[str, Field(pattern=r"^v[0-9a-f]{10}$")] | None = None
    bootstrap: int = Field(default=10_000, ge=1, le=1_000_000)
    predictions: dict[Name, UserPath] = {}

    defaults: TrainingSettings = {}
    experiments: dict[Name, Experiment] = {}
    reward_search: RewardSearch = RewardSearch()
    plot: Plot = Plot()
    release: ReleaseSettings = ReleaseSettings()

    @property
    def revision(self) -> str:
        return self.code_version or TRAINING_REVISION

    @property
    def unit(self) -> str:
        """The unit of privacy as studies name it, so that stored ones keep their meaning."""
        uses_all = (self.privacy_unit, self.patient_rows) == ("patient", "all")
        return "whole_patient" if uses_all else self.privacy_unit

    @model_validator(mode="after")
    def _check_across_keys(self) -> Self:
        for name in self.experiments.keys() & BUILT_IN_ENTRIES:
            raise ValueError(f"experiments.{name}: this name is taken; choose another")
        for name in self.run:
            if name not in self.experiments and name not in BUILT_IN_ENTRIES:
                raise ValueError(
                    f"run: {unknown('experiment', name, [*self.experiments, *BUILT_IN_ENTRIES])}"
                )
        if self.privacy_unit == "patient" and self.source == "table" and not self.table.patient:
            raise ValueError("privacy_unit: patient needs table.patient, the column of patient ids")
        return self
