"""A script that is handed to the preloader behaves as if it ran by itself."""

import os
import re
import select
import signal
import subprocess
import sys

import pytest

from mimicdp import WORKFLOW
from mimicdp.config.analyses import ANALYSES
from mimicdp.evaluation.catalogue import GROUPS
from mimicdp.workflow.preloading import ADDRESS

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="other systems have no preloader")

WORKFLOW_STAND_IN = """
import os, sys
from mimicdp.config.analyses import ANALYSES
from mimicdp.evaluation.catalogue import GROUPS
from mimicdp.workflow.preloading import ADDRESS, start_preloader
start_preloader()
print(os.environ.get(ADDRESS, ""), flush=True)
sys.stdin.read()
"""
HEADER = """
import os, signal, sys, time
from mimicdp.config.analyses import ANALYSES
from mimicdp.evaluation.catalogue import GROUPS
from mimicdp.workflow.preloading import hand_over
hand_over("library")
import library
"""


@pytest.fixture
def start(tmp_path, tmp_path_factory):
    """Starts a script as Snakemake would. What it prints comes out of `start.output`."""
    (tmp_path / "library.py").write_text("import os\nIMPORTED_BY = os.getpid()\n")
    environment = os.environ | {"OMP_NUM_THREADS": "1"}
    environment["PYTHONPATH"] = os.pathsep.join([str(tmp_path), *sys.path])
    project = tmp_path_factory.mktemp("p")
    (project / "runpy.py").write_text("raise SystemExit('a file of the user was imported')")
    with subprocess.Popen(
        [sys.executable, "-P", "-c", WORKFLOW_STAND_IN],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        env=environment,
        cwd=project,
    ) as workflow:
        environment[ADDRESS] = workflow.stdout.readline().strip()

        def start(code, **variables):
            (tmp_path / "script.py").write_text(HEADER + code)
            command = [sys.executable, tmp_path / "script.py"]
            return subprocess.Popen(command, env=environment | variables, process_group=0)

        start.output = workflow.stdout
        yield start


def test_jobs_share_an_import_but_neither_state_nor_environment(start):
    code = "print(library.IMPORTED_BY, os.environ['NAME']); library.IMPORTED_BY = 0"
    for name in "ab":
        assert start(code, NAME=name).wait() == 0
    first, second = (start.output.readline().split() for _ in "ab")
    assert first[0] == second[0]
    assert [first[1], second[1]] == ["a", "b"]


@pytest.mark.parametrize(
    ("code", "status"),
    [("os._exit(3)", 3), ("1 / 0", 1), ("signal.raise_signal(9)", -signal.SIGKILL)],
)
def test_a_script_ends_as_its_job_did(start, code, status):
    assert start(code).wait() == status


def test_a_killed_script_takes_its_job_with_it(start):
    script = start("print(os.getpid(), flush=True); time.sleep(600)")
    job = os.pidfd_open(int(start.output.readline()))
    script.kill()
    script.wait()
    assert select.select([job], [], [], 60)[0]


def test_a_job_of_several_threads_imports_for_itself(start):
    assert start("sys.exit(library.IMPORTED_BY != os.getpid())", OMP_NUM_THREADS="2").wait() == 0


def test_jobs_go_on_without_a_preloader_that_was_killed(start):
    assert start("os.kill(library.IMPORTED_BY, signal.SIGKILL)").wait() == 0
    assert start("sys.exit(library.IMPORTED_BY != os.getpid())").wait() == 0


def test_nothing_that_is_preloaded_asks_for_a_gpu():
    """A fork of a process that has done so cannot use CUDA."""
    scripts = "".join(path.read_text() for path in WORKFLOW.parent.glob("scripts/*.py"))
    modules = re.findall(r'"([\w.]+)"', "".join(re.findall(r"hand_over\([^)]*", scripts)))
    assert "mimicdp.search.trainer" in modules
    named = [*(each.build for each in GROUPS.values()), *(each.run for each in ANALYSES.values())]
    modules += [function.partition(":")[0] for function in named]
    refuse = "torch.cuda.is_available = torch.cuda.device_count = lambda: os._exit(1)"
    code = f"import os, torch; {refuse}; import {', '.join(modules)}"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
