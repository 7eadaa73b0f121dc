"""One holder at a time, also on a cluster's file system that has no `flock`."""

import errno
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import BaseFileLock, FileLock, SoftFileLease, Timeout

from mimicdp.core.errors import InputError

# Without flock, the holder renews a marker file. One left unrenewed for this long is a dead job's.
LEASE_SECONDS = 60.0
NO_FLOCK = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP)

logger = logging.getLogger(__name__)


@contextmanager
def exclusive(path: Path, busy: str, *, wait: bool = True) -> Iterator[None]:
    """Hold the lock. If another process has it, log `busy` and wait, or else refuse with it."""
    # Only watching a marker for a whole lease tells a dead holder from a live one.
    lock, held = _try_lock(path, lease_patience=0 if wait else 1.5 * LEASE_SECONDS)
    if not held and not wait:
        raise InputError(busy)
    if not held:
        logger.info("%s", busy)
        lock.acquire(poll_interval=0.1)
    try:
        yield
    finally:
        lock.release()


@contextmanager
def if_free(path: Path) -> Iterator[bool]:
    """Hold the lock if it can be had at once, and yield whether it could."""
    lock, held = _try_lock(path, lease_patience=0)
    try:
        yield held
    finally:
        lock.release()


def _try_lock(path: Path, *, lease_patience: float) -> tuple[BaseFileLock, bool]:
    """The kind of lock that this file system allows, and whether it is now held."""
    lock: BaseFileLock = FileLock(path, mode=0o600, fallback_to_soft=False, thread_local=False)
    try:
        return lock, _acquire(lock, 0)
    except OSError as error:
        if error.errno not in NO_FLOCK:
            raise
    _fill_if_empty(path.with_suffix(".lease"))
    lock = SoftFileLease(
        path.with_suffix(".lease"),
        lease_duration=LEASE_SECONDS,
        on_compromise=lambda _: _stop(path),
        thread_local=False,
    )
    return lock, _acquire(lock, lease_patience)


def _acquire(lock: BaseFileLock, seconds: float) -> bool:
    try:
        lock.acquire(timeout=seconds)
    except Timeout:
        return False
    return True


def _fill_if_empty(marker: Path) -> None:
    """Turn an empty marker into a half-written one, which filelock takes over in time.

    A job that is killed as it makes its marker leaves it empty, and filelock would respect that for
    ever. Every marker begins with this letter, so writing it does no harm to a live holder's.
    """
    with suppress(FileNotFoundError), marker.open("r+b") as file:
        if not file.read(1):
            file.seek(0)
            file.write(b"f")


def _stop(path: Path) -> None:
    logger.error("Another process took over %s while this one stood still, so it stops.", path)
    os._exit(1)
