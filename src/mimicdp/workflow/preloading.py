"""Runs a workflow's local jobs as forks of one process, which imports each library only once.

Importing takes longer than the work of most figures, tables and short studies. Each job remains a
process of its own, with its own log and exit status, and ends with the script that Snakemake began.
"""

import atexit
import gc
import multiprocessing
import os
import runpy
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import suppress
from importlib import import_module
from multiprocessing.connection import Client, Connection, wait
from pathlib import Path

ADDRESS = "MIMICDP_PRELOADER"  # the variable through which a script finds the socket
SECONDS_TO_CLEAN_UP = 2  # after Ctrl-C, a job removes its half-written files
FORK = multiprocessing.get_context("fork")


def start_preloader() -> None:
    """Serve the scripts that this process starts, until it ends."""
    if sys.platform != "linux":  # the system libraries of macOS do not survive a fork
        return
    private_folder = tempfile.mkdtemp(prefix="mimicdp-")
    atexit.register(shutil.rmtree, private_folder, ignore_errors=True)
    address = str(Path(private_folder, "socket"))
    # A socket's path has at most 107 bytes. Without one, every job imports for itself.
    with suppress(OSError), socket.create_server(address, family=socket.AF_UNIX) as listener:
        server = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, str(listener.fileno())],
            stdin=subprocess.PIPE,
            pass_fds=[listener.fileno()],
            env=os.environ | {f"{name}_NUM_THREADS": "1" for name in ("OMP", "OPENBLAS", "MKL")},
        )
        atexit.register(server.communicate)
        os.environ[ADDRESS] = address


def hand_over(*modules: str) -> None:
    """Have the preloader import these and run the calling script; then exit as that run did.

    Returns if the script is to run here. None of the modules may start CUDA as it is imported.
    """
    address = os.environ.pop(ADDRESS, None)
    # Libraries read their number of threads when they are imported.
    if address and os.environ.get("OMP_NUM_THREADS") == "1":
        with suppress(OSError, EOFError), Client(address) as connection:
            connection.send((modules, sys.argv[0], dict(os.environ)))
            if (status := connection.recv()) < 0:
                signal.raise_signal(-status)
            os._exit(status)


def _serve(listener: socket.socket) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.disable()
    while wait([listener, sys.stdin.fileno()]) == [listener]:
        with suppress(EOFError), Connection(listener.accept()[0].detach()) as connection:
            modules, script, environment = connection.recv()
            for module in ("snakemake.iocontainers", *modules):  # every script starts with it
                import_module(module)
            gc.freeze()  # a collection would write to, and so copy, every page of a fork
            FORK.Process(target=_watch, args=(listener, connection, script, environment)).start()
    for child in multiprocessing.active_children():
        child.join()
    os._exit(0)  # unloading torch would take another half second


def _watch(
    listener: socket.socket, connection: Connection, script: str, environment: dict[str, str]
) -> None:
    listener.close()
    job = FORK.Process(target=_run, args=(script, environment))
    job.start()
    wait([job.sentinel, connection])
    job.join(SECONDS_TO_CLEAN_UP)
    job.kill()
    job.join()
    with suppress(BrokenPipeError):
        connection.send(job.exitcode)


def _run(script: str, environment: dict[str, str]) -> None:
    signal.signal(signal.SIGINT, signal.default_int_handler)
    gc.enable()
    os.environ.clear()
    os.environ.update(environment)
    runpy.run_path(script, run_name="__main__")


if __name__ == "__main__":
    _serve(socket.socket(fileno=int(sys.argv[1])))
