"""Snakemake and its scripts as forks of the test process, which saves each of them its imports."""

import atexit
import gc
import logging
import multiprocessing
import os
import socket
import subprocess
import sys
import tempfile
from functools import cache
from importlib import import_module
from multiprocessing.connection import Client
from pathlib import Path

import snakemake.cli
import snakemake.script
import snakemake.workflow

from mimicdp.evaluation.catalogue import GROUPS
from mimicdp.workflow import preloading

FORK = multiprocessing.get_context("fork")
FOR_PLANNING = ("mimicdp.workflow.planner", "mimicdp.workflow.run", "mimicdp.privacy.plan")
FOR_JOBS = (
    "mimicdp.data.build",
    "mimicdp.search.bundle",
    "mimicdp.search.trainer",
    "mimicdp.commands.partial",
    *(group.build.partition(":")[0] for group in GROUPS.values()),
    "sklearn.gaussian_process",
    "matplotlib.backends.backend_pdf",
    "fontTools.subset",
)


def forked_snakemake(folder, arguments):
    """Run the command in `folder`. Returns its exit status and its output."""
    _import(FOR_PLANNING + FOR_JOBS * ("--dry-run" not in arguments))
    with tempfile.TemporaryDirectory() as scratch:
        process = FORK.Process(target=_command, args=(folder, list(arguments), Path(scratch)))
        process.start()
        process.join(600)
        process.kill()
        return process.exitcode, Path(scratch, "output").read_text()


@cache
def _import(modules):
    for module in modules:
        import_module(module)
    snakemake.cli.get_argument_parser()  # loads the plugins


def _command(folder, arguments, scratch):
    gc.freeze()
    os.chdir(folder)
    sys.stdout = sys.stderr = (scratch / "output").open("a", buffering=1)
    for descriptor in (1, 2):
        os.dup2(sys.stdout.fileno(), descriptor)
    logging.getLogger().handlers.clear()
    atexit._clear()
    torch = sys.modules.get("torch")
    if sys.platform == "linux" and not (torch and torch.cuda.is_initialized()):
        _fork_scripts(str(scratch / "socket"))
    sys.argv = ["snakemake", *arguments]
    try:
        snakemake.cli.main(arguments)
    finally:
        atexit._run_exitfuncs()


def _fork_scripts(address):
    """Serve every script from a preloader that is forked now, before Snakemake starts threads."""
    listener = socket.create_server(address, family=socket.AF_UNIX)
    until_closed, held_open = os.pipe()
    if not (server := os.fork()):
        os.close(held_open)
        sys.stdin = os.fdopen(until_closed)
        preloading._serve(listener)
    atexit.register(lambda: (os.close(held_open), os.waitpid(server, 0)))
    preloading.start_preloader = lambda: None

    def execute_script(script, file, edit=False):
        with Client(address) as connection:
            connection.send(((), file, dict(os.environ)))
            if status := connection.recv():
                raise subprocess.CalledProcessError(status, file)

    snakemake.script.PythonScript.execute_script = execute_script
