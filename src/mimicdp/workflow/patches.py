"""Every patch of Snakemake and its Slurm plugin, and every use of their private parts.

pyproject.toml bounds both to the minor versions that these were tested with. Before raising a
bound, run tests/workflow, with a Slurm cluster.
"""

import logging
import os
import re
import shlex
import shutil
import time
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import snakemake.io
import snakemake_executor_plugin_slurm as plugin
from snakemake.exceptions import WorkflowError
from snakemake.logging import logger

from mimicdp import WORKFLOW
from mimicdp.core.files import atomic

SECONDS_BETWEEN_PROGRESS = 10
SILENT_SECONDS = 3600.0  # how long Slurm's controller may stay away
GONE_SECONDS = 60.0  # how long a job may be unlisted, or preempted and not queued again
_HIDDEN_EVENTS = {"job_info", "job_started", "job_finished", "run_info", "resources_info"}
_HIDDEN_LINES = re.compile(
    "Select jobs|Execute |Touching|Removing temp|Updating checkpoint|Assuming unrestricted|"
    "Building DAG|Using shell|Rules claiming|DAG of jobs will be|Config file .* is extended|"
    "Conda environments: ignored"
)


@dataclass(frozen=True)
class Invocation:
    """One start of Snakemake, seen through the `workflow` object of its Snakefile."""

    _workflow: Any

    @property
    def is_main(self) -> bool:
        """Whether the user started this process. A cluster's job reads the Snakefile again."""
        return self._workflow.is_main_process

    @property
    def is_cluster_job(self) -> bool:
        return self._workflow.remote_exec

    @property
    def config_files(self) -> list[Path]:
        return list(self._workflow.config_settings.configfiles)

    def before_planning(self, prepare: Callable[[], None]) -> None:
        """Call `prepare` once all rules are read, and before any input function.

        The properties below are known only from then on. An `onstart` handler would come after the
        plan is made, and a project's own would replace it.
        """
        build_dag = self._workflow._build_dag

        def prepare_and_build() -> None:
            self._workflow._build_dag = build_dag
            prepare()
            build_dag()

        self._workflow._build_dag = prepare_and_build

    @property
    def schedules_jobs(self) -> bool:
        """True for a run and a dry run, but not for --report or --delete-all-output."""
        return self.is_main and bool(self._workflow.execution_settings)

    @property
    def is_dry_run(self) -> bool:
        return self._workflow.dryrun

    @property
    def deploys_software(self) -> bool:
        return bool(self._workflow.deployment_settings.deployment_method)

    @property
    def products(self) -> list[Path]:
        """The outputs and logs of our rules that have no wildcards. A project may add others."""
        folder = WORKFLOW.parent.resolve()
        ours = (r for r in self._workflow.rules if folder in Path(r.snakefile).resolve().parents)
        files = (file for rule in ours for file in rule.products())
        return [Path(file) for file in files if not snakemake.io.contains_wildcard(file)]

    def force(self, output: Path) -> None:
        """Make this output again although it exists, as --forcerun does."""
        self._workflow.dag.forcefiles.add(str(output))

    def shorten_output(self) -> None:
        """Unless --verbose is given, keep the account of each job to Snakemake's log file."""
        for handler in logger.handlers:
            if (
                handler.name == "DefaultStreamHandler"
                and not self._workflow.output_settings.verbose
            ):
                handler.addFilter(_Brief())


class _Brief(logging.Filter):
    """Lets progress, warnings and errors through."""

    last_progress = 0.0

    def filter(self, record: logging.LogRecord) -> bool:
        event = str(getattr(record, "event", ""))
        if event != "progress":
            return event not in _HIDDEN_EVENTS and not _HIDDEN_LINES.match(str(record.msg))
        if time.monotonic() - self.last_progress < SECONDS_BETWEEN_PROGRESS:
            return False
        self.last_progress = time.monotonic()
        return True


def guard_removals(may_remove: Callable[[Path], bool]) -> None:
    """Ask before Snakemake deletes a file.

    It deletes whatever stands at an output's path: before the job, after a failure, and on
    --delete-all-output.
    """
    remove = snakemake.io.remove

    async def guarded(file: Any, *arguments: Any, **options: Any) -> None:
        if may_remove(Path(file)):
            await remove(file, *arguments, **options)

    snakemake.io.remove = guarded


class SlurmWatch:
    """Stands between the plugin and `squeue`, so that every job ends as finished or as failed."""

    def __init__(self) -> None:
        self._submit = plugin.Executor.run_jobs
        self._check, self._query = plugin.Executor.check_active_jobs, plugin.query_job_status
        self._waiting: dict[str, float | None] = {}  # job -> since when it has been gone
        self._silent_since: float | None = None

    def install(self) -> None:
        plugin.Executor.run_jobs = lambda executor, jobs: self.submit(executor, jobs)
        plugin.Executor.check_active_jobs = lambda executor, jobs: self.check(executor, jobs)
        plugin.query_job_status = self.query

    def submit(self, executor: Any, jobs: list[Any]) -> None:
        """Remove the old outputs first, or they would pass for those of a job that never ran."""
        for job in jobs:
            executor.workflow.async_run(job.remove_existing_output())
        self._submit(executor, jobs)

    async def check(self, executor: Any, jobs: list[Any]) -> AsyncIterator[Any]:
        """Yield the jobs that are still to be waited for."""
        self._waiting = {job.external_jobid: self._waiting.get(job.external_jobid) for job in jobs}
        async for job in self._check(executor, jobs):
            yield job
        if jobs and self._silent_since is not None:  # without an answer, the plugin yields none
            if time.monotonic() - self._silent_since > SILENT_SECONDS:
                raise WorkflowError(
                    f"Slurm has not answered for {SILENT_SECONDS / 60:.0f} minutes. Finished "
                    "trials are kept: run snakemake again once `squeue` works."
                )
            for job in jobs:
                yield job

    async def query(self, command: str, log: Any) -> tuple[dict[str, str] | None, float | None]:
        states, seconds = await self._query(command, log)
        if states is not None:
            self._silent_since = None
            return {id: self._state(id, states.get(id)) for id in self._waiting}, seconds
        if self._silent_since is None:
            self._silent_since = time.monotonic()
            logger.warning("Warning: Slurm does not answer. The workflow keeps asking.")
        return None, None

    def _state(self, id: str, state: str | None) -> str:
        if state and state != "PREEMPTED":
            self._waiting[id] = None
            return state.split()[0]  # sacct says "CANCELLED by 0"
        since = self._waiting[id] = self._waiting[id] or time.monotonic()
        if time.monotonic() - since < GONE_SECONDS:
            return "PENDING"
        # The plugin takes UNKNOWN for a success, and Snakemake then retries the job if an output
        # is missing. So no rule may use touch() or directory(), which exist without the work.
        return "CANCELLED" if state else "UNKNOWN"


def keep_slurm_conf(folder: Path) -> None:
    """Put an `srun` on PATH that sets SLURM_CONF again, which the plugin drops inside a job."""
    conf, srun = os.environ.get("SLURM_CONF"), shutil.which("srun")
    wrapper = folder.absolute() / "srun"
    if conf and srun and Path(srun) != wrapper:
        with atomic(wrapper, mode=0o700) as scratch:
            command = f"SLURM_CONF={shlex.quote(conf)} exec {shlex.quote(srun)}"
            scratch.write_text(f'#!/bin/sh\n{command} "$@"\n')
        os.environ["PATH"] = f"{wrapper.parent}{os.pathsep}{os.environ['PATH']}"
