"""A study's resolved settings: everything that decides its trials, and nothing else."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from mimicdp.config.base import Section
from mimicdp.config.experiments import Reward
from mimicdp.config.identity import digest
from mimicdp.config.space import Dimension


class Study(Section):
    data: str
    code: str
    seeds: tuple[int, ...]
    fixed: dict[str, Any]
    space: dict[str, Dimension]
    # No delta means no privacy; a delta without an epsilon makes epsilon an outcome.
    delta: float | None = None
    epsilon: float | None = None
    privacy_unit: Literal["stay", "patient"] = "stay"
    select_on: Literal["validation", "test"] = "validation"
    sampler: str = "tpe"
    search_seed: int = 0
    pruning: bool = False
    generation: int = 10
    reward: Reward | None = None
    # The grid and the private search depend on their number of trials, so it is in their ids.
    budget: int | None = None

    @cached_property
    def content(self) -> dict[str, Any]:
        # Defaults are left out, so that a setting added in a later release renames nothing.
        return self.model_dump(mode="json", exclude_defaults=True)

    @cached_property
    def id(self) -> str:
        # The letter keeps spreadsheets from reading an id such as 1234e567 as a number.
        return "s" + digest(self.content, 15)

    @property
    def private(self) -> bool:
        return self.delta is not None

    @property
    def releases_best_only(self) -> bool:
        return self.sampler == "private_random"


@dataclass(frozen=True)
class StudyTask:
    """A study, and how far a job must bring it."""

    study: Study
    trials: int

    @property
    def trainings(self) -> int:
        return self.trials * len(self.study.seeds)

    def marker(self, results_dir: Path) -> Path:
        """The file that shows it finished. That of an earlier, longer run serves as well."""
        folder = results_dir / "studies" / self.study.id
        finished = (int(path.stem[1:]) for path in folder.glob("n[0-9]*.json"))
        enough = [count for count in finished if count >= self.trials]
        return folder / f"n{min(enough, default=self.trials)}.json"
