"""Which jobs finish the studies and analyses that a config asks for, on one data set."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from mimicdp.config.analyses import ANALYSES
from mimicdp.config.description import Description
from mimicdp.config.expansion import Point, expand, list_analyses, pilots_needed, trials_needed
from mimicdp.config.identity import digest
from mimicdp.config.models import model_of
from mimicdp.config.settings import Settings
from mimicdp.config.space import extremes
from mimicdp.config.study import Study, StudyTask
from mimicdp.config.training import DEFAULTS
from mimicdp.core.errors import InputError
from mimicdp.evaluation.config_warnings import config_warnings
from mimicdp.search.progress import Progress
from mimicdp.workflow.ownership import INTERNAL

# Work is counted in rows visited, and a million take about six seconds on one core. A job's start
# costs seconds, and on a cluster more, so short studies share one. An experiment still gets a few
# jobs to run side by side, unless these would be shorter than their start.
SHORT_STUDY_ROWS = 5_000_000
FEWEST_BUNDLE_ROWS, MOST_BUNDLE_ROWS = 1_000_000, 30_000_000
JOBS_PER_EXPERIMENT = 4


class JobSchedule:
    """A bundle is one job for several studies of one experiment.

    Every target needs whole experiments, so a bundle never trains what its target does not need.
    """

    def __init__(self, settings: Settings, data: Description) -> None:
        self.settings, self.data, self._internal = settings, data, settings.results_dir / INTERNAL
        self._progress: dict[str, Progress] = {}
        self.points = expand(settings, data)
        self.studies = _study_tasks(self.points)
        self.pilots = pilots_needed(self.points)
        every = (task.study for task in (self.studies | self.pilots).values())
        self.to_check = {_architecture(study): study for study in every if _is_users(study)}
        self.analyses = {each.id: each for each in list_analyses(settings, data.id, self.points)}
        self.by_experiment: dict[str, dict[str, StudyTask]] = defaultdict(dict)
        for point in self.points:
            self.by_experiment[point.experiment][point.study.id] = self.studies[point.study.id]
        self._jobs = {
            name: list(self._pack([*tasks.values()])) for name, tasks in self.by_experiment.items()
        }
        shared = (tasks for jobs in self._jobs.values() for tasks in jobs if len(tasks) > 1)
        self.bundles = {_bundle_name(tasks): tasks for tasks in shared}

    @cached_property
    def warnings(self) -> list[str]:
        """What is unwise in the config, or cannot be run, on this data."""
        return [*self._left_out, *config_warnings(self.settings, self.data)]

    @cached_property
    def _left_out(self) -> list[str]:
        if self.data.series_id:
            return []
        kept = {point.cell for point in self.points}
        lost = (point for point in expand(self.settings) if point.cell not in kept)
        pairs = dict.fromkeys((point.experiment, point.study.fixed["model"]) for point in lost)
        return [
            f"model: {model} is left out of {experiment}. It needs hourly measurements, and this "
            "data has none."
            for experiment, model in pairs
        ]

    def refuse_if_empty(self) -> None:
        if not self.points and not self.analyses:
            causes = self._left_out or [
                f"{name} needs the experiment {ANALYSES[name].experiment} in `run`."
                for name in self.settings.run
            ]
            fix = "Choose another model, such as mlp." if self._left_out else "Add it."
            raise InputError(f"Nothing remains to run. {' '.join(causes)} {fix}")

    def _rows_visited(self, task: StudyTask) -> float:
        study = task.study
        epochs = study.fixed.get("epochs", DEFAULTS["epochs"])
        epochs = max(extremes(study.space["epochs"])) if "epochs" in study.space else epochs
        return self.data.training_rows(study.privacy_unit) * epochs * task.trainings

    def _pack(self, tasks: list[StudyTask]) -> Iterator[list[StudyTask]]:
        """Deal an experiment's tasks out to jobs."""
        share = sum(map(self._rows_visited, tasks)) / JOBS_PER_EXPERIMENT
        bundle_rows = min(max(share, FEWEST_BUNDLE_ROWS), MOST_BUNDLE_ROWS)
        short: list[StudyTask] = []
        long: list[StudyTask] = []
        for task in tasks:
            timed = "max_seconds" in task.study.fixed | task.study.space
            if timed and self.settings.studies_per_gpu > 1:
                yield [task]  # on a shared card, the others' time would count against its limit
            elif self._rows_visited(task) <= SHORT_STUDY_ROWS:
                short.append(task)
            else:
                long.append(task)
            if sum(map(self._rows_visited, short)) >= bundle_rows:
                yield short
                short = []
            if len(long) == self.settings.studies_per_gpu:
                yield long
                long = []
        yield from filter(None, (short, long))

    def before(self, tasks: list[StudyTask]) -> list[Path]:
        """The markers of the pilots and the checks of users' models that these tasks wait for."""
        pilots = [self.pilots[pilot.study.id] for task in tasks for pilot in task.pilots]
        checks = {_architecture(task.study) for task in tasks if _is_users(task.study)}
        markers = {self._progress_of(pilot).marker for pilot in pilots}
        return sorted(markers | {self._internal / "checked" / name for name in checks})

    def _progress_of(self, task: StudyTask) -> Progress:
        """That of one of `studies` or `pilots`, as it was when the run began."""
        return self._progress.setdefault(task.study.id, Progress(task, self.settings.results_dir))

    def is_finished(self, task: StudyTask) -> bool:
        return self._progress_of(task).is_finished

    def jobs(self, entry: str) -> dict[Path, bool]:
        """The marker of each job of this entry of `run`, and whether its work is finished."""
        results = self.settings.results_dir
        if entry in ANALYSES:
            analyses = (task for task in self.analyses.values() if task.name == entry)
            return {task.folder(results) / "done": task.is_finished(results) for task in analyses}
        pilots = [[p] for task in self.by_experiment[entry].values() for p in task.pilots]
        jobs = [*pilots, *self._jobs.get(entry, [])]
        return {self._marker(tasks): all(map(self.is_finished, tasks)) for tasks in jobs}

    def _marker(self, tasks: list[StudyTask]) -> Path:
        if len(tasks) > 1:
            return self._internal / "bundles" / _bundle_name(tasks)
        return self._progress_of(tasks[0]).marker


def _study_tasks(points: list[Point]) -> dict[str, StudyTask]:
    """One task for each distinct study, which serves every point that reads it."""
    read_at = defaultdict(set)
    for point in points:
        read_at[point.study.id].add(point.trials)
    return {
        id: replace(point.task, also_read=tuple(sorted(read_at[id] - {*point.task.budgets})))
        for id, point in trials_needed(points).items()
    }


def _bundle_name(tasks: list[StudyTask]) -> str:
    return digest([(task.study.id, task.trials, task.final_seeds, task.shorter) for task in tasks])


def _is_users(study: Study) -> bool:
    return model_of(study.fixed.get("model", DEFAULTS["model"])).own


def _architecture(study: Study) -> str:
    """Studies that differ only in their budget or seeds share the check of their model."""
    return digest(
        [study.private, *(study.content[key] for key in ("code", "data", "fixed", "space"))]
    )
