"""Where a source keeps its scratch files, which hold patients' records."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from mimicdp.core.errors import InputError
from mimicdp.core.locks import exclusive

MAX_THREADS, MEMORY_MB = 8, 6000
PREFIX, LOCK, IGNORE_ALL = ".mimicdp-scratch-", "in-use.lock", ".gitignore"


@dataclass(frozen=True)
class Workspace:
    """A private scratch folder, and the share of the machine that a source may use."""

    folder: Path
    threads: int
    memory_mb: int


@contextmanager
def workspace_in(parent: Path) -> Iterator[Workspace]:
    """A workspace for one command, which only its owner can read and git does not see.

    It is removed at the end. If the process is killed outright, the next command here removes it.
    """
    _remove_abandoned(parent)
    with tempfile.TemporaryDirectory(prefix=PREFIX, dir=parent) as name:
        folder = Path(name)
        with exclusive(folder / LOCK, ""):
            (folder / IGNORE_ALL).write_text("*\n")
            yield Workspace(folder, min(os.cpu_count() or 1, MAX_THREADS), MEMORY_MB)


def _remove_abandoned(parent: Path) -> None:
    # A command writes IGNORE_ALL only once it holds the lock, so a new folder is never taken.
    for marker in parent.glob(f"{PREFIX}*/{IGNORE_ALL}"):
        with suppress(InputError, OSError), exclusive(marker.with_name(LOCK), "", wait=False):
            shutil.rmtree(marker.parent)
