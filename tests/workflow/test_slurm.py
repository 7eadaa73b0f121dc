"""The literal command, against the one-node cluster of .ci/slurm-sandbox."""

import os
import subprocess
import time

import psutil
import pytest
from projects import Project

from mimicdp.evaluation.catalogue import GROUPS

pytestmark = pytest.mark.skipif(
    not os.environ.get("MIMICDP_TEST_SLURM"),
    reason="needs .ci/slurm-sandbox; see docs/architecture.md",
)


def jobs(project, state="all"):
    """(id, rule, generic resources) of this project's jobs."""
    command = ["squeue", "--noheader", f"--states={state}", "--format=%i|%k|%b|%Z"]
    rows = [line.split("|") for line in subprocess.check_output(command, text=True).splitlines()]
    return [row[:3] for row in rows if row[3] == str(project.folder)]


def writer_of(path):
    (process,) = (
        each
        for each in psutil.process_iter(["open_files"])
        if any(
            file.path == str(path) and file.mode == "a" for file in each.info["open_files"] or []
        )
    )
    return process


def test_studies_get_a_gpu_and_a_cancelled_one_carries_on(tmp_path):
    only = {"width": {"values": [4]}}
    project = Project.create(
        tmp_path / "project", results_dir="results", trials=150, experiments=only
    )
    workflow = project.start("--profile", "slurm", "--quiet", "rules")
    deadline = time.monotonic() + 400
    while not any(journal.count(b"\n") > 3 for journal in project.journals().values()):
        assert workflow.poll() is None, workflow.stdout.read()
        assert time.monotonic() < deadline
        time.sleep(0.05)
    (started,) = project.journals().values()
    ((study, *_),) = (job for job in jobs(project, "running") if "rule_study" in job[1])
    # The node is this machine, so the study could reach the preloader and leave its allocation.
    (log,) = project.results.glob("logs/studies/*")
    assert psutil.Process(workflow.pid) not in writer_of(log).parents()
    subprocess.run(["scancel", study], check=True)
    output, _ = workflow.communicate(timeout=600)
    assert workflow.returncode == 0, output

    submitted = sorted(
        (rule.split("_wildcards")[0], "gpu" in gres) for _, rule, gres in jobs(project)
    )
    heavy = [name for name, group in GROUPS.items() if group.heavy]
    on_cpu = [(f"rule_{name}", False) for name in ("extract", *heavy)]
    assert submitted == sorted([*on_cpu, ("rule_study", True), ("rule_study", True)])
    (journal,) = project.journals().values()
    assert journal.startswith(started[: started.rfind(b"\n")])
    assert project.table("trials").trial.tolist() == list(range(150))
    assert (project.results / "report.html").exists()
    assert "Training on the CPU: no GPU is visible" in log.read_text()
