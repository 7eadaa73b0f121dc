"""The input functions of the rules. Snakemake calls them for the jobs that its targets need."""

import tempfile
from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from snakemake.exceptions import WorkflowError

from mimicdp.config.analyses import ANALYSES, AnalysisTask
from mimicdp.config.description import UNBUILT, read_description
from mimicdp.config.study import Study, StudyTask
from mimicdp.core.files import write_text
from mimicdp.workflow.patches import Invocation
from mimicdp.workflow.project import Project
from mimicdp.workflow.requests import Request, is_fulfilled, place_request, request_path
from mimicdp.workflow.results_folder import ResultsFolder
from mimicdp.workflow.schedule import JobSchedule
from mimicdp.workflow.terminal import Terminal, older_revisions, refusing, still_to_train

Task = TypeVar("Task")


class Planner:
    """`await_features` raises Snakemake's signal to ask again once the features are built."""

    def __init__(
        self,
        project: Project,
        invocation: Invocation,
        terminal: Terminal,
        await_features: Callable[[], object],
    ) -> None:
        self._project, self._invocation, self._terminal = project, invocation, terminal
        self._await_features = await_features
        self._schedule = JobSchedule(project.settings, UNBUILT)
        self._markers: dict[tuple[str, str], list[str]] = {}
        self._requests: dict[Path, Path] = {}

    @property
    def _executes(self) -> bool:
        """Only then may planning write to the results folder, which `prepare_run` has taken."""
        return self._invocation.schedules_jobs and not self._invocation.is_dry_run

    @property
    def schedule(self) -> JobSchedule:
        """Study ids depend on the features' content, so they are known once those are built."""
        results = self._project.results
        is_new = not (results / "data/dataset.json").exists() and not any(results.glob("studies/*"))
        if self._invocation.is_main and not self._executes and is_new:
            return self._schedule
        if not self._invocation.is_cluster_job:
            self._await_features()
        with refusing():
            data = read_description(results / "data")
            if data != self._schedule.data:
                self._schedule = JobSchedule(self._project.settings, data)
                if self._invocation.is_main:
                    self._terminal.warn([*data.warnings, *self._schedule.warnings])
                    self._terminal.warn(older_revisions(self._schedule))
                    self._schedule.refuse_if_empty()
        return self._schedule

    def conclude(self) -> None:
        """Tidy up after a run that succeeded, and say where its results are."""
        settings = self._project.settings
        asked = {path.parent.name.removeprefix("figure_") for path in self._requests}
        if "report_page" in asked:
            ResultsFolder(settings, self._invocation.products).remove_stale(asked)
            self._terminal.say(f"The report is {settings.results_dir / 'report.html'}")
        else:
            self._terminal.say(f"The results are in {settings.results_dir}")

    def raw_inputs(self) -> list[str]:
        with refusing():
            return self._project.raw_inputs()

    def finished(self, entries: Iterable[str]) -> list[str]:
        """The markers of these entries of `run`."""
        schedule = self.schedule
        return [marker for entry in entries for marker in self._entry_markers(schedule, entry)]

    def _entry_markers(self, schedule: JobSchedule, entry: str) -> list[str]:
        if (key := (schedule.data.id, entry)) not in self._markers:
            self._terminal.say(still_to_train(schedule, entry))
            jobs = schedule.jobs(entry).items()
            self._markers[key] = [str(path) for path, done in jobs if self._reconcile(path, done)]
        return self._markers[key]

    def _reconcile(self, marker: Path, is_finished: bool) -> bool:
        """Make Snakemake see a job as finished exactly if its work is. False drops the marker.

        A marker can outlive the files that it stands for. And other jobs may have finished all of
        a bundle's studies, which should not queue for a GPU to find that out.
        """
        if not self._invocation.is_main or is_finished == marker.exists():
            return True
        if not is_finished:
            self._invocation.force(marker)
        elif self._executes:
            write_text(marker, "")
        return marker.exists()

    def studies(self, id: str, marker: str) -> list[StudyTask]:
        """The one task of a job of the rule `pilot` or `study`."""
        schedule = self.schedule
        task = _planned(schedule.pilots if marker.startswith("pilot") else schedule.studies, id)
        # A file asked for by its name may be that of another number of trials.
        is_other = marker.startswith("n") and f"{marker}.json" != task.marker_name
        return [StudyTask(task.study, int(marker[1:])) if is_other else task]

    def bundle(self, name: str) -> list[StudyTask]:
        return _planned(self.schedule.bundles, name)

    def before(self, tasks: list[StudyTask]) -> list[str]:
        return list(map(str, self.schedule.before(tasks)))

    def study_to_check(self, name: str) -> Study:
        return _planned(self.schedule.to_check, name)

    def analysis(self, id: str) -> AnalysisTask:
        return _planned(self.schedule.analyses, id)

    def analysis_inputs(self, id: str) -> list[str]:
        experiment = ANALYSES[self.analysis(id).name].experiment
        return self.finished([experiment] if experiment else [])

    def data_request(self) -> str:
        return self._request("dataset", self._project.data_request)

    def table_request(self, group: str) -> str:
        return self._request(group, self._project.table_request(group, self.schedule))

    def figure_request(self, name: str) -> str:
        content = self._project.figure_request(name, self.schedule.data)
        return self._request(f"figure_{name}", content)

    def report_request(self) -> str:
        return self._request("report_page", self._project.report_request(self.schedule.warnings))

    def _request(self, rule: str, content: Request) -> str:
        """The path of a rule's request. A dry run places a new one outside the results folder."""
        path = request_path(self._project.results, rule, content)
        if path not in self._requests:
            self._requests[path] = path
            if self._invocation.is_main and not is_fulfilled(path):
                if not self._executes:
                    self._requests[path] = request_path(Path(self._scratch.name), rule, content)
                place_request(self._requests[path], content)
        return str(self._requests[path])

    @cached_property
    def _scratch(self) -> tempfile.TemporaryDirectory:
        return tempfile.TemporaryDirectory(prefix="mimicdp-")


def _planned(tasks: dict[str, Task], id: str) -> Task:
    if id not in tasks:
        raise WorkflowError(f"The config has changed, and no longer asks for {id}.")
    return tasks[id]
