"""Mends to Snakemake's Slurm plugin 2.8, which would otherwise wait for some jobs for ever."""

import os
import shlex
import shutil
import time
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any

import snakemake_executor_plugin_slurm as plugin
from snakemake.exceptions import WorkflowError
from snakemake.logging import logger

from mimicdp.core.files import atomic

SILENT_SECONDS = 3600.0  # how long the controller may stay away
GONE_SECONDS = 60.0  # how long a job may be unlisted, or preempted and not queued again


class Watch:
    """Stands between the plugin and the answers of `squeue`."""

    def __init__(self) -> None:
        self._check, self._query = plugin.Executor.check_active_jobs, plugin.query_job_status
        self._waiting: dict[str, float | None] = {}  # job -> since when it has been gone
        self._silent_since: float | None = None

    def install(self) -> None:
        plugin.Executor.check_active_jobs = lambda executor, jobs: self.check(executor, jobs)
        plugin.query_job_status = self.query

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
        # The plugin takes UNKNOWN for a success, and Snakemake then goes by the job's outputs.
        return "CANCELLED" if state else "UNKNOWN"


def keep_slurm_conf(folder: Path) -> None:
    """Inside a job, the plugin drops SLURM_CONF before it calls srun, which some clusters need."""
    conf, srun = os.environ.get("SLURM_CONF"), shutil.which("srun")
    wrapper = folder.absolute() / "srun"
    if conf and srun and Path(srun) != wrapper:
        with atomic(wrapper, mode=0o700) as scratch:
            command = f"SLURM_CONF={shlex.quote(conf)} exec {shlex.quote(srun)}"
            scratch.write_text(f'#!/bin/sh\n{command} "$@"\n')
        os.environ["PATH"] = f"{wrapper.parent}{os.pathsep}{os.environ['PATH']}"
