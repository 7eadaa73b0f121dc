"""Everything a config asks for, as found in its results folder."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from mimicdp.analyses.context import is_finished, stored_tables
from mimicdp.config.analyses import list_analyses
from mimicdp.config.expansion import Point, expand, trials_needed
from mimicdp.config.settings import Settings
from mimicdp.errors import InputError
from mimicdp.files import read_json
from mimicdp.search.outcome import Outcome, best_of
from mimicdp.search.samplers import trial_count
from mimicdp.search.store import Store


@dataclass
class Results:
    """With `partial`, unfinished studies are left out; otherwise they are an error."""

    settings: Settings
    partial: bool = False

    @property
    def folder(self) -> Path:
        return self.settings.results_dir

    @cached_property
    def data(self) -> dict[str, Any]:
        return read_json(self.folder / "data" / "dataset.json")

    @cached_property
    def planned(self) -> list[Point]:
        return expand(self.settings, self.data)

    @cached_property
    def _journals(self) -> dict[str, list[Outcome]]:
        return {id: Store(self.folder, id).outcomes() for id in trials_needed(self.planned)}

    def outcomes(self, point: Point) -> list[Outcome]:
        return self._journals[point.study.id][: trial_count(point.study, point.trials)]

    def released(self, point: Point) -> list[Outcome]:
        """The trials that tables may show: of a private search, only the best."""
        if not point.study.releases_best_only:
            return self.outcomes(point)
        best = self.best(point)
        return [replace(best, number=0)] if best else []

    def best(self, point: Point) -> Outcome | None:
        return best_of(self.outcomes(point))

    def is_finished(self, point: Point) -> bool:
        return len(self.outcomes(point)) == trial_count(point.study, point.trials)

    @cached_property
    def points(self) -> list[Point]:
        for point in self.planned:
            if not self.partial and not self.is_finished(point):
                raise InputError(
                    f"{Store(self.folder, point.study.id).journal} has lost trials. Delete the "
                    "n*.json files beside it and run snakemake again to train them."
                )
        return [point for point in self.planned if self.is_finished(point)]

    @property
    def experiment_points(self) -> list[Point]:
        return [point for point in self.points if not point.study.reward]

    @cached_property
    def analysis_tables(self) -> dict[str, pd.DataFrame]:
        found: dict[str, list[pd.DataFrame]] = {}
        for analysis in list_analyses(self.settings, self.data["id"], self.planned):
            if not self.partial or is_finished(analysis, self.folder):
                for name, table in stored_tables(analysis, self.folder).items():
                    found.setdefault(name, []).append(table)
        return {name: pd.concat(tables, ignore_index=True) for name, tables in found.items()}

    @cached_property
    def label(self) -> str:
        """Names the data on every table and figure, with whatever a reader must not miss."""
        name, notes = self.data["name"], []
        if self.data["synthetic"] and "synthetic" not in name.lower():
            notes.append("synthetic")
        if self.settings.select_on == "test":
            notes.append("trials selected on the test split")
        if self.partial:
            done, wanted = (len(trials_needed(each)) for each in (self.points, self.planned))
            notes.append(f"partial: {done} of {wanted} studies")
        return f"{name} ({'; '.join(notes)})" if notes else name
