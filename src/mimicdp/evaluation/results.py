"""Everything a config asks for, as found in its results folder."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import pandas as pd

from mimicdp.analyses.job import stored_tables
from mimicdp.config.description import Description, read_description
from mimicdp.config.expansion import Point, expand, list_analyses, trials_needed
from mimicdp.config.settings import Settings
from mimicdp.errors import InputError
from mimicdp.evaluation.overview import Overview, overview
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
    def data(self) -> Description:
        return read_description(self.folder / "data")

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
        for task in list_analyses(self.settings, self.data.id, self.planned):
            if not self.partial or task.is_finished(self.folder):
                for name, table in stored_tables(task, self.folder).items():
                    found.setdefault(name, []).append(table)
        return {name: pd.concat(tables, ignore_index=True) for name, tables in found.items()}

    @cached_property
    def overview(self) -> Overview:
        if not self.partial:
            return overview(self.settings, self.data)
        done, wanted = (len(trials_needed(each)) for each in (self.points, self.planned))
        return overview(self.settings, self.data, f"{done} of {wanted} studies")


def analysis_tables(results: Results, out: Path) -> dict[str, pd.DataFrame]:
    return results.analysis_tables
