"""Everything a config asks for, as found in its results folder."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from mimicdp.config.analyses import AnalysisTask
from mimicdp.config.description import Description, read_description
from mimicdp.config.expansion import Point, expand, list_analyses, trials_needed
from mimicdp.config.settings import Settings
from mimicdp.config.study import StudyTask
from mimicdp.core.errors import InputError
from mimicdp.evaluation.cache import NO_CACHE, Cache
from mimicdp.evaluation.overview import Overview, overview
from mimicdp.evaluation.search_summary import SearchSummary, summarize_view
from mimicdp.search.analyses.job import stored_tables
from mimicdp.search.chosen import Chosen
from mimicdp.search.outcome import Outcome
from mimicdp.search.progress import Progress
from mimicdp.search.store import Store
from mimicdp.search.view import SearchView


@dataclass
class Results:
    """With `partial`, unfinished studies are left out; otherwise they are an error."""

    settings: Settings
    partial: bool = False
    cache: Cache = NO_CACHE
    _views: dict[tuple[str, int], SearchView] = field(default_factory=dict, init=False)
    _summaries: dict[tuple[str, int], SearchSummary] = field(default_factory=dict, init=False)
    _finished: dict[tuple[str, int, int], bool] = field(default_factory=dict, init=False)
    _chosen: dict[tuple[str, int], Chosen | None] = field(default_factory=dict, init=False)

    @property
    def folder(self) -> Path:
        return self.settings.results_dir

    @cached_property
    def data(self) -> Description:
        return read_description(self.folder / "data")

    @cached_property
    def planned(self) -> list[Point]:
        return expand(self.settings, self.data)

    def view(self, point: Point) -> SearchView:
        if (key := (point.study.id, point.trials)) not in self._views:
            self._views[key] = Store(self.folder, point.study.id).view(point.study, point.trials)
        return self._views[key]

    def outcomes(self, point: Point) -> list[Outcome]:
        return self.view(point).outcomes

    def from_trials(self, point: Point, name: str, text: Callable[[SearchView], str]) -> str:
        """A text made from the point's trials, which is cached until its journal changes."""
        journal = Store(self.folder, point.study.id).journal
        inputs = point.study.id, point.trials, journal.read_bytes() if journal.exists() else b""
        return self.cache.text(lambda: text(self.view(point)), name, *inputs)

    def summary(self, point: Point) -> SearchSummary:
        if (key := (point.study.id, point.trials)) not in self._summaries:
            text = self.from_trials(
                point, "summary", lambda view: summarize_view(point.study, view).to_json()
            )
            self._summaries[key] = SearchSummary.from_json(text)
        return self._summaries[key]

    def chosen(self, point: Point) -> Chosen | None:
        key = point.study.id, point.trials
        if key not in self._chosen:
            search = self.summary(point)
            given = point.final_seeds, self.folder, search.best_file or 0
            self._chosen[key] = Chosen(point.study, search.best, *given) if search.best else None
        return self._chosen[key]

    def best(self, point: Point) -> Outcome | None:
        """The best trial, with the scores of its final seeds once those are trained."""
        chosen = self.chosen(point)
        best = (chosen.outcome if chosen.is_finished else chosen.trial) if chosen else None
        return best if best and best.status == "trained" else None

    def seeds(self, point: Point) -> tuple[int, ...]:
        """Those of the reported trainings."""
        chosen = self.chosen(point)
        return chosen.seeds if chosen else ()

    def weights(self, point: Point) -> dict[str, np.ndarray]:
        """Stacked over `seeds`."""
        chosen = self.chosen(point)
        return chosen.weights() if chosen else {}

    def is_finished(self, point: Point) -> bool:
        if (task := (point.study.id, point.trials, point.final_seeds)) not in self._finished:
            own = Progress(StudyTask(point.study, point.trials, point.final_seeds), self.folder)
            has_pilot = point.pilot is None or self.is_finished(point.pilot)
            # The marker does not notice a line that was deleted from the journal by hand.
            self._finished[task] = (
                own.is_finished and has_pilot and self.summary(point).trials == point.trials
            )
        return self._finished[task]

    @cached_property
    def points(self) -> list[Point]:
        for point in self.planned:
            if not self.partial and not self.is_finished(point):
                raise InputError(
                    f"{Store(self.folder, point.study.id).folder} has lost trials or files. Run "
                    "snakemake again: only what is lost is trained again. If this message returns, "
                    "first delete the n*.json and final*.json files in that folder."
                )
        return [point for point in self.planned if self.is_finished(point)]

    @cached_property
    def _cells(self) -> dict[tuple, list[Point]]:
        cells = defaultdict(list)
        for point in self.points:
            cells[point.cell].append(point)
        return cells

    def repeats(self, point: Point) -> list[Point]:
        """The point's independent searches, itself among them."""
        return self._cells[point.cell]

    @property
    def first_points(self) -> list[Point]:
        """Of each point that was searched several times, the first search."""
        return [repeats[0] for repeats in self._cells.values()]

    @property
    def experiment_points(self) -> list[Point]:
        return [point for point in self.first_points if not point.study.reward]

    @cached_property
    def analyses(self) -> list[tuple[AnalysisTask, dict[str, pd.DataFrame]]]:
        """Each run of an analysis, with its stored tables."""
        return [
            (task, stored_tables(task, self.folder))
            for task in list_analyses(self.settings, self.data.id, self.planned)
            if not self.partial or task.is_finished(self.folder)
        ]

    @cached_property
    def analysis_tables(self) -> dict[str, pd.DataFrame]:
        found = defaultdict(list)
        for _, tables in self.analyses:
            for name, table in tables.items():
                found[name].append(table)
        return {name: pd.concat(tables, ignore_index=True) for name, tables in found.items()}

    @cached_property
    def overview(self) -> Overview:
        if not self.partial:
            return overview(self.settings, self.data)
        done, wanted = (len(trials_needed(each)) for each in (self.points, self.planned))
        return overview(self.settings, self.data, f"{done} of {wanted} studies")


def analysis_tables(results: Results, out: Path) -> dict[str, pd.DataFrame]:
    return results.analysis_tables
