"""What every script of the workflow runs inside: a log, and errors that a person can read."""

import gc
import logging
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

from mimicdp.core.errors import InputError
from mimicdp.core.progress import heartbeat

LOG_HEADER = "The log of a job of mimicdp\n"  # tells our logs from a user's file at the same path

logger = logging.getLogger("mimicdp")


class _OnTerminal(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return f"{record.levelname.title()}: {super().format(record)}"


@contextmanager
def warnings_on_terminal(level: int = logging.WARNING) -> Iterator[None]:
    terminal = logging.StreamHandler()
    terminal.setLevel(level)
    terminal.setFormatter(_OnTerminal())
    logger.addHandler(terminal)
    try:
        yield
    finally:
        logger.removeHandler(terminal)


def log_failure(error: Exception) -> None:
    if isinstance(error, InputError):
        logger.error("%s", error)
    elif isinstance(error, OSError):
        logger.error("%s. Finished work is kept: mend this and run snakemake again.", error)
    else:
        logger.error("%r", error, exc_info=error)


@contextmanager
def job(log: str, *, timed: bool = True, reads_input: bool = False) -> Iterator[None]:
    """Run the block with a log, then end the process, with status 1 if the block failed.

    Unless `timed`, nothing in the log tells how long the job took. A job that `reads_input` shows
    an error only on the terminal, since it may quote a patient's cell and logs get shared. Its
    warnings go only to the log, since they are stored with the data and shown on every run.
    """
    with Path(log).open("a", encoding="utf-8") as begun:
        begun.write(LOG_HEADER * (begun.tell() == 0))
    file = logging.FileHandler(log, encoding="utf-8")
    file.addFilter(lambda record: not reads_input or record.levelno < logging.ERROR)
    logging.basicConfig(
        force=True,  # importing Opacus sets a handler of its own
        handlers=[file],
        format="%(asctime)s " * timed + "%(message)s",
    )
    logger.setLevel(logging.INFO)
    gc.set_threshold(100_000)  # collecting during the large imports costs a fifth of their time
    start, status = time.perf_counter(), 0
    with warnings_on_terminal(logging.ERROR if reads_input else logging.WARNING):
        try:
            with heartbeat() if timed else nullcontext():
                yield
            logger.info("Done%s.", f" in {time.perf_counter() - start:.1f} s" * timed)
        except Exception as error:
            log_failure(error)
            logger.info("Failed.%s", " The terminal, or Slurm's log, says why." * reads_input)
            status = 1
    logging.shutdown()
    os._exit(status)  # every file is closed, and unloading torch would take another half second
