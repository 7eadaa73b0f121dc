"""The input functions of the rules. Snakemake calls them for the jobs that its targets need."""

import logging
import os
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from snakemake.exceptions import WorkflowError
from snakemake.io import contains_wildcard
from snakemake.logging import logger

from mimicdp.config.analyses import ANALYSES, AnalysisTask
from mimicdp.config.description import UNBUILT, read_description
from mimicdp.config.study import Study, StudyTask
from mimicdp.core.errors import InputError
from mimicdp.core.files import write_text
from mimicdp.evaluation.config_warnings import config_warnings
from mimicdp.workflow import preloading
from mimicdp.workflow.project import Project, Request
from mimicdp.workflow.requests import fulfilled_request, place_request, request_path
from mimicdp.workflow.results_folder import ResultsFolder
from mimicdp.workflow.schedule import JobSchedule
from mimicdp.workflow.slurm import Watch, keep_slurm_conf
from mimicdp.workflow.terminal import dropped_flags, make_brief, older_revisions, still_to_train

Task = TypeVar("Task")


@contextmanager
def refusing() -> Iterator[None]:
    """Stop on an InputError. Snakemake passes over other exceptions where an old output exists."""
    try:
        yield
    except InputError as error:
        logger.error(f"Error: {error}")
        raise SystemExit(1) from None


class Planner:
    def __init__(self, project: Project, workflow: Any, checkpoints: Any) -> None:
        self.project, self._workflow, self._checkpoints = project, workflow, checkpoints
        self._schedule = JobSchedule(project.settings, UNBUILT, project.internal)
        self._placed: dict[Path, Path] = {}
        self._said: set[str] = set()
        # A cluster's job inherits the address, but must stay in its own allocation.
        os.environ.pop(preloading.ADDRESS, None)
        if not workflow.is_main_process:
            keep_slurm_conf(Path(".snakemake/mimicdp"))

    @cached_property
    def _folder(self) -> ResultsFolder:
        products = (file for rule in self._workflow.rules for file in rule.products())
        paths = [Path(file) for file in products if not contains_wildcard(file)]
        return ResultsFolder(self.project.settings, paths)

    @cached_property
    def _executing(self) -> bool:
        """False in a dry run, for --report and its like, and inside a cluster's job.

        The first input function to ask prepares the run. An `onstart` handler would come after the
        plan is made, and a project's own would replace it.
        """
        workflow = self._workflow
        if not workflow.is_main_process or not workflow.execution_settings:
            return False
        with refusing():
            self._folder.check() if workflow.dryrun else self._folder.take()
        self._warn(dropped_flags(sys.argv))
        self._warn(config_warnings(self.project.settings, UNBUILT))
        if not workflow.dryrun:
            Watch().install()
            if not workflow.deployment_settings.deployment_method:
                preloading.start_preloader(Path(self._scratch.name))
            if not workflow.output_settings.verbose:
                make_brief(logger)
        return not workflow.dryrun

    @cached_property
    def _scratch(self) -> tempfile.TemporaryDirectory:
        return tempfile.TemporaryDirectory(prefix="mimicdp-")

    @property
    def schedule(self) -> JobSchedule:
        """Study ids depend on the features' content, so they are known once those are built."""
        results, workflow = self.project.results, self._workflow
        is_new = not (results / "data/dataset.json").exists() and not any(results.glob("studies/*"))
        if workflow.is_main_process and not self._executing and is_new:
            return self._schedule
        if not workflow.remote_exec:
            self._checkpoints.dataset.get()
        with refusing():
            data = read_description(results / "data")
            if data != self._schedule.data:
                self._schedule = JobSchedule(self.project.settings, data, self.project.internal)
                if workflow.is_main_process:
                    self._warn([*data.warnings, *config_warnings(self.project.settings, data)])
                    self._warn(older_revisions(self._schedule))
        return self._schedule

    def _say(self, line: str, level: int = logging.INFO) -> None:
        if line and line not in self._said and self._workflow.is_main_process:
            self._said.add(line)
            logger.log(level, line)

    def _warn(self, warnings: Iterable[str]) -> None:
        for warning in warnings:
            self._say(f"Warning: {warning}", logging.WARNING)

    def conclude(self) -> None:
        asked = {path.parent.name.removeprefix("figure_") for path in self._placed}
        if "report_page" in asked:
            self._folder.remove_stale(asked)
            self._say(f"The report is {self.project.results / 'report.html'}")
        else:
            self._say(f"The results are in {self.project.results}")

    def raw_inputs(self) -> list[str]:
        with refusing():
            return self.project.raw_inputs()

    def finished(self, entries: Iterable[str]) -> list[str]:
        """The markers of these entries of `run`."""
        schedule, markers = self.schedule, []
        for entry in entries:
            if entry not in self._said:
                self._said.add(entry)
                self._say(still_to_train(schedule, entry))
            markers += [path for path in schedule.markers(entry) if self._keep(schedule, path)]
        return list(map(str, markers))

    def _keep(self, schedule: JobSchedule, marker: Path) -> bool:
        """Make a bundle's marker agree with its studies, which other jobs may have finished.

        Otherwise removing an epsilon would start a job, and on a cluster queue for a GPU, only to
        find nothing to train. A dry run writes no marker, and drops that input instead.
        """
        tasks = schedule.bundles.get(marker.name)
        if not tasks or marker in self._placed or not self._workflow.is_main_process:
            return True
        if not all(map(schedule.is_finished, tasks)):
            marker.unlink(missing_ok=True)
        elif not marker.exists():
            if not self._executing:
                return False
            write_text(marker, "")
        self._placed[marker] = marker
        return True

    def study(self, id: str, marker: str) -> StudyTask:
        schedule = self.schedule
        task = _planned(schedule.pilots if marker.startswith("pilot") else schedule.studies, id)
        # A file asked for by its name may be that of another number of trials.
        return StudyTask(task.study, int(marker[1:])) if marker[0] == "n" else task

    def before(self, tasks: list[StudyTask]) -> list[str]:
        return list(map(str, self.schedule.before(tasks)))

    def study_to_check(self, name: str) -> Study:
        return _planned(self.schedule.to_check, name)

    def bundle(self, name: str) -> list[StudyTask]:
        return _planned(self.schedule.bundles, name)

    def analysis(self, id: str) -> AnalysisTask:
        return _planned(self.schedule.analyses, id)

    def analysis_inputs(self, id: str) -> list[str]:
        task = self.analysis(id)
        experiment = ANALYSES[task.name].experiment
        return self.finished([experiment] if experiment else [])

    def _request(self, rule: str, content: Request) -> str:
        path = request_path(self.project.internal / "requests", rule, content)
        if path not in self._placed:
            self._placed[path] = path
            if self._executing:
                place_request(path, content)
            elif self._workflow.is_main_process and fulfilled_request(path.parent) != path:
                self._placed[path] = request_path(Path(self._scratch.name), rule, content)
                place_request(self._placed[path], content)
        return str(self._placed[path])

    def data_request(self) -> str:
        return self._request("dataset", self.project.data_request)

    def table_request(self, group: str) -> str:
        return self._request(group, self.project.table_request(group, self.schedule.data))

    def figure_request(self, name: str) -> str:
        content = self.project.figure_request(name, self.schedule.data)
        return self._request(f"figure_{name}", content)

    def report_request(self) -> str:
        warnings = config_warnings(self.project.settings, self.schedule.data)
        content = self.project.report_request([*warnings, *dropped_flags(sys.argv)])
        return self._request("report_page", content)


def _planned(tasks: dict[str, Task], id: str) -> Task:
    if id not in tasks:
        raise WorkflowError(f"The config has changed, and no longer asks for {id}.")
    return tasks[id]
