"""A study's resolved settings: everything that decides its trials, and nothing else."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from mimicdp.config.base import Section
from mimicdp.config.experiments import Reward, SelectMetric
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
    privacy_unit: Literal["stay", "patient", "whole_patient"] = "stay"
    select_on: Literal["validation", "test"] = "validation"
    sampler: str = "tpe"
    search_seed: int = 0
    pruning: bool = False
    generation: int = 10
    reward: Reward | None = None
    # The grid and the private search depend on their number of trials, so it is in their ids.
    budget: int | None = None
    select_metric: SelectMetric = "auroc"
    # The study from whose first `pilot_trials` trials this one takes its first candidates.
    pilot: "Study | None" = None
    pilot_trials: int = 0
    check_edges: bool = False  # see search/edges.py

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

    def changed(self, **changes: Any) -> "Study":
        """A copy with these changes. Unlike model_copy, it does not keep the cached id."""
        return Study(**{key: getattr(self, key) for key in Study.model_fields} | changes)

    def final_seed(self, index: int) -> int:
        """No two studies share one, so the noise in their reported scores is independent."""
        return int(digest([self.id, "final", index], 8), 16)


@dataclass(frozen=True)
class StudyTask:
    """A study, and how far a job must bring it."""

    study: Study
    trials: int
    final_seeds: int = 0
    # Other experiments may read fewer of the study's trials. Their best needs final seeds too.
    shorter: tuple[int, ...] = ()
    # Further numbers of trials whose best needs its weights, but no final seeds.
    also_read: tuple[int, ...] = ()

    @property
    def is_pilot(self) -> bool:
        return self.study.sampler == "pilot"

    @property
    def pilots(self) -> tuple["StudyTask", ...]:
        return (StudyTask(self.study.pilot, self.study.pilot_trials),) if self.study.pilot else ()

    @property
    def budgets(self) -> tuple[int, ...]:
        return (*self.shorter, self.trials)

    @property
    def trainings(self) -> int:
        """How many networks its job trains at most, without the pilot's."""
        return self.trials * len(self.study.seeds) + self.final_seeds * len(self.budgets)

    @property
    def marker_name(self) -> str:
        """The name of the file that its job writes last; see search/progress.py."""
        if self.final_seeds:
            return f"final{self.final_seeds}{''.join(f'-n{n}' for n in self.budgets)}.json"
        return f"{'pilot' if self.is_pilot else 'n'}{self.trials}.json"
