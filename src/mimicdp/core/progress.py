"""Progress of long jobs: a bar on a terminal, and a line in the log every half minute."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from tqdm import tqdm

SECONDS_BETWEEN_LINES = 30.0
logger = logging.getLogger(__name__)

_under_way: dict[str, str] = {}  # the name of each open `progress`, and how far it has come


@contextmanager
def heartbeat() -> Iterator[None]:
    """Log from a thread of its own, so that the lines also come during one long step."""
    ended = threading.Event()

    def beat() -> None:
        while not ended.wait(SECONDS_BETWEEN_LINES):
            logger.info("%s", "; ".join([*_under_way.values()]) or "Still working.")

    threading.Thread(target=beat, daemon=True).start()
    try:
        yield
    finally:
        ended.set()


@contextmanager
def progress(name: str, total: int, unit: str, done: int = 0) -> Iterator[Callable[[int], None]]:
    """Yield a function that takes the amount done so far."""
    with ExitStack() as stack:
        # Drawn on the terminal itself, the bar stays out of redirected output and Slurm's logs.
        terminal = None
        with suppress(OSError):
            terminal = stack.enter_context(Path("/dev/tty").open("w"))
        bar = stack.enter_context(
            tqdm(
                desc=name,
                total=total,
                initial=done,
                unit=unit,
                unit_scale=total > 100_000,
                file=terminal,
                disable=terminal is None,
                leave=False,
                delay=2,
            )
        )

        def report(amount: int) -> None:
            nonlocal done
            bar.update(amount - done)
            _under_way[name] = f"{name}: {amount:,} of {total:,} {unit}s"
            if amount >= total > done:
                logger.info("%s", _under_way[name])
            done = amount

        report(done)
        stack.callback(_under_way.pop, name, None)
        yield report
