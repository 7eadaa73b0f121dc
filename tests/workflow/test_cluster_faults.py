"""A controller that goes away, jobs that vanish, and a file system without flock."""

import asyncio
import errno
import fcntl
import multiprocessing
import os
import re
import time
from collections import Counter
from contextlib import nullcontext
from types import SimpleNamespace
from unittest.mock import MagicMock

import pytest
import snakemake_executor_plugin_slurm as plugin
from snakemake.exceptions import WorkflowError

from mimicdp.core import locks
from mimicdp.core.errors import InputError
from mimicdp.workflow import patches

FORK = multiprocessing.get_context("fork")


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    """The plugin's own polling, with our mends, against a stub of squeue."""
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.setattr(plugin, "get_min_job_age", lambda: 3600)
    monkeypatch.setattr(plugin, "query_job_status", plugin.query_job_status)
    for name in ("check_active_jobs", "run_jobs"):  # these undo `install` afterwards
        monkeypatch.setattr(plugin.Executor, name, getattr(plugin.Executor, name))
    patches.SlurmWatch().install()
    executor = MagicMock(status_rate_limiter=nullcontext(), run_uuid="run")
    executor.get_status_command.return_value = "squeue"
    executor.workflow.executor_settings.configure_mock(
        status_attempts=2, init_seconds_before_status_checks=5
    )
    executor.configure_mock(
        next_seconds_between_status_checks=5,
        **{f"_status_query_{name}": 0 for name in ("calls", "failures")},
        **{f"_status_query_{name}_seconds": 0 for name in ("min", "max", "total")},
    )
    jobs = [SimpleNamespace(external_jobid="7", aux={"slurm_logfile": tmp_path / "log"})]

    def poll(squeue):
        (tmp_path / "squeue").write_text(f"#!/bin/sh\n{squeue}\n")
        (tmp_path / "squeue").chmod(0o700)

        async def still_active():
            return [job async for job in plugin.Executor.check_active_jobs(executor, jobs)]

        jobs[:] = asyncio.run(still_active())
        ends = {"failed": executor.report_job_error, "ended": executor.report_job_success}
        return "waiting" if jobs else next((k for k, end in ends.items() if end.called), "lost")

    return poll


def test_jobs_outlive_a_restart_of_the_controller(cluster):
    answers = ["echo '7|RUNNING'", "exit 1", "exit 1", "true", "echo '7|COMPLETED'"]
    assert [cluster(answer) for answer in answers] == [*["waiting"] * 4, "ended"]


def test_a_controller_that_stays_away_stops_the_workflow(cluster, monkeypatch):
    monkeypatch.setattr(patches, "SILENT_SECONDS", 0)
    with pytest.raises(WorkflowError, match="run snakemake again"):
        cluster("exit 1")


@pytest.mark.parametrize(("answer", "end"), [("echo '7|PREEMPTED'", "failed"), ("true", "ended")])
def test_a_preempted_or_forgotten_job_is_not_awaited_for_ever(cluster, monkeypatch, answer, end):
    assert cluster(answer) == "waiting"
    monkeypatch.setattr(patches, "GONE_SECONDS", 0)
    assert cluster(answer) == end


def test_jobs_that_vanish_are_submitted_again_and_never_count_as_finished(
    project, tmp_path, monkeypatch
):
    """This cluster takes every job and forgets it. The tables' old files are still there."""
    stubs = dict.fromkeys(["squeue", "sacct", "sacctmgr", "sinfo", "scontrol", "scancel"], "")
    for name, code in (stubs | {"sbatch": f'echo "$@" >>{tmp_path}/submitted; echo $$'}).items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{code}\n")
        (tmp_path / name).chmod(0o700)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.setattr(patches, "GONE_SECONDS", 0)
    (project.folder / "mine.py").write_text("def build(inputs, outputs): ...")
    experiments = {"own": {"factor": "model", "values": ["mine:build"]}}
    experiments["plain"] = {"factor": "width", "values": [2, 3], "private": False}
    project.edit(run=["width", "own", "plain", "logistic_regression"], experiments=experiments)
    project.edit(experiments={"own": {"private": False}})
    options = "--retries 1 --latency-wait 0 --slurm-init-seconds-before-status-checks 1"
    project.refusal(
        "studies",
        "tuning_tables",
        "--profile",
        "slurm",
        *options.split(),
        "--forcerun",
        "tuning_tables",
    )
    submitted = re.findall(r"--target-jobs \W*(\w+)", (tmp_path / "submitted").read_text())
    rules = ["model_check", "study_bundle", "logistic_regression", "tuning_tables"]
    assert Counter(submitted) == dict.fromkeys(rules, 2), project.output
    assert project.plan("studies", "tuning_tables").keys() >= {*rules}


@pytest.fixture(params=[errno.ENOSYS, errno.ENOLCK], ids=errno.errorcode.get)
def without_flock(request, monkeypatch):
    def refuse(*_):
        raise OSError(request.param, os.strerror(request.param))

    monkeypatch.setattr(fcntl, "flock", refuse)
    monkeypatch.setattr(locks, "LEASE_SECONDS", 2.5)


@pytest.mark.usefixtures("without_flock")
def test_without_flock_a_live_holder_is_respected_and_a_dead_one_is_not(tmp_path):
    path, holding = tmp_path / "writer.lock", FORK.Event()

    def hold():
        with locks.exclusive(path, "busy"):
            holding.set()
            time.sleep(600)

    holder = FORK.Process(target=hold)
    holder.start()
    try:
        assert holding.wait(30)
        with locks.if_free(path) as held:
            assert not held
        with pytest.raises(InputError, match="busy"), locks.exclusive(path, "busy", wait=False):
            pass
    finally:
        holder.kill()
        holder.join()
    for marker in (None, ""):  # what the dead job left, and what one killed at once would
        if marker is not None:
            path.with_suffix(".lease").write_text(marker)
        with locks.exclusive(path, "busy", wait=False):
            assert path.with_suffix(".lease").read_text()
