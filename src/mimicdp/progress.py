"""Progress of long jobs: a bar on a terminal and plain lines in the log."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from tqdm import tqdm

SECONDS_BETWEEN_LINES = 30
logger = logging.getLogger(__name__)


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
        last_line, last_amount = time.monotonic(), done

        def report(amount: int) -> None:
            nonlocal last_line, last_amount
            bar.update(amount - last_amount)
            finished = amount >= total > last_amount
            last_amount = amount
            if finished or time.monotonic() - last_line > SECONDS_BETWEEN_LINES:
                logger.info("%s: %s of %s %ss", name, f"{amount:,}", f"{total:,}", unit)
                last_line = time.monotonic()

        yield report
