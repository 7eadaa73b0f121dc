"""How far a study has come. Planning, the tables, `status` and `estimate` all ask here.

A job that finishes a study writes a marker file into its folder. The marker counts only while the
files that tables and exports read are still there, so the same job also restores lost ones.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any
from zipfile import is_zipfile

from mimicdp.config.study import StudyTask
from mimicdp.core.errors import InputError
from mimicdp.core.files import read_json, write_json
from mimicdp.core.versions import versions
from mimicdp.search.folder import StudyFolder
from mimicdp.search.outcome import Outcome, best_of

_MARKER = re.compile(r"(?P<kind>[a-z]+)(?P<count>\d+)(?P<budgets>(-n\d+)*)\.json")


@dataclass(frozen=True)
class Progress:
    """A task's state when it is first asked for. Make a new one to look again."""

    task: StudyTask
    results_dir: Path

    @property
    def is_finished(self) -> bool:
        return self._valid_marker is not None

    @property
    def marker(self) -> Path:
        """The file that shows the task finished, or else the one that its job will write."""
        return self._valid_marker or self._own_marker

    @property
    def wanted(self) -> int:
        """Trials and final seeds. With final seeds a trial has one seed, so both cost the same."""
        return self.task.trials + self.task.final_seeds * len(self.task.budgets)

    @cached_property
    def done(self) -> int:
        """How many of `wanted` are trained. A private search's count is secret until it ends."""
        if self.is_finished:
            return self.wanted
        if self.task.study.releases_best_only:
            return 0
        outcomes = self._outcomes[: self.task.trials]
        reached = (budget for budget in self.task.budgets if budget <= len(outcomes))
        return len(outcomes) + sum(self._finals_done(best_of(outcomes[:n])) for n in reached)

    def mark_finished(self, outcomes: Sequence[Outcome]) -> None:
        best = best_of(outcomes)
        summary = {
            "study": self.task.study.id,
            "trials": self.task.trials,
            "best": best and best.record(),
            "devices": sorted({outcome.device for outcome in outcomes}),
            "versions": versions(),
            "journal_bytes": self._files.journal.stat().st_size,
        }
        without_finals = StudyTask(self.task.study, self.task.trials)
        for name in dict.fromkeys([without_finals.marker_name, self.task.marker_name]):
            write_json(self._files.folder / name, summary, private=True)

    @cached_property
    def _files(self) -> StudyFolder:
        return StudyFolder(self.results_dir, self.task.study.id)

    @property
    def _own_marker(self) -> Path:
        return self.results_dir / "studies" / self.task.study.id / self.task.marker_name

    @cached_property
    def _valid_marker(self) -> Path | None:
        """The marker of an earlier job that did more serves as well."""
        kind, least, budgets = _parse(self.task.marker_name)
        found = [(*_parse(path.name), path) for path in self._own_marker.parent.glob(f"{kind}*")]
        enough = sorted(
            (n, path) for _, n, covered, path in found if n >= least and covered >= budgets
        )
        with suppress(InputError):  # the job names the damage, and holds back no other study
            return next((path for _, path in enough if self._has_files(_record(path))), None)
        return None

    def _has_files(self, summary: dict[str, Any] | None) -> bool:
        files, task = self._files, self.task
        if summary is None or not files.journal.is_file() or not _record(files.settings):
            return False
        if files.journal.stat().st_size < summary.get("journal_bytes", 1):
            return False
        if task.is_pilot or not summary["best"]:
            return True
        with_finals = {self._best_number(summary, budget) for budget in task.budgets} - {None}
        others = {self._best_number(summary, budget) for budget in task.also_read} - {None}
        return (
            is_zipfile(files.scaling)
            and bool(_record(files.inputs))
            and all(is_zipfile(files.model_path(number)) for number in with_finals | others)
            and all(self._has_final(n, i) for n in with_finals for i in range(task.final_seeds))
        )

    def _best_number(self, summary: dict[str, Any], budget: int) -> Any:
        """The best of the first `budget` trials, or None. Mostly the marker tells it."""
        if summary["trials"] == budget or summary["best"]["number"] < budget:
            return summary["best"]["number"]
        best = best_of(self._outcomes[:budget])
        return best and best.number

    def _has_final(self, number: int, final: int) -> bool:
        record = _record(self._files.final_path(number, final))
        if record is None:
            return False
        return record["status"] != "trained" or is_zipfile(self._files.model_path(number, final))

    def _finals_done(self, best: Outcome | None) -> int:
        """Without a best trial there is nothing to train again, so all count as done."""
        finals = range(self.task.final_seeds)
        return sum(not best or self._has_final(best.number, final) for final in finals)

    @cached_property
    def _outcomes(self) -> list[Outcome]:
        from mimicdp.search.store import Store  # imports Optuna, which planning seldom needs

        return Store(self.results_dir, self.task.study.id).outcomes()


def _parse(marker_name: str) -> tuple[str, int, set[str]]:
    """A marker's kind, its count of trials or final seeds, and the budgets with those seeds."""
    if match := _MARKER.fullmatch(marker_name):
        return match["kind"], int(match["count"]), set(match["budgets"].split("-"))
    return "", 0, set()


def _record(path: Path) -> dict[str, Any] | None:
    """A JSON file's content, or None if it is missing or cut short."""
    with suppress(InputError):
        return read_json(path)
    return None
