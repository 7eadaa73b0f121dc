"""The studies of one job. Each keeps its own journal, and one's failure stops no other."""

import multiprocessing
import sys
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path

from mimicdp.config.study import StudyTask
from mimicdp.core.errors import InputError
from mimicdp.core.logs import log_failure
from mimicdp.core.progress import heartbeat
from mimicdp.search.job import complete_task
from mimicdp.search.progress import Progress


def complete_bundle(tasks: Sequence[StudyTask], results: Path, device: str, workers: int) -> None:
    """Finish the tasks, with up to `workers` processes side by side."""
    if len(tasks) == 1:
        return complete_task(tasks[0], results, device)

    def unfinished() -> list[StudyTask]:
        return [task for task in tasks if not Progress(task, results).is_finished]

    def work(share: Sequence[StudyTask]) -> None:
        for task in share:
            try:
                complete_task(task, results, device)
            except Exception as error:
                log_failure(error)

    def work_apart(share: Sequence[StudyTask]) -> None:
        with heartbeat() if is_timed(tasks) else nullcontext():
            work(share)

    # On Linux a fork is safe, since nothing has used torch or a GPU yet. The system libraries of
    # macOS do not survive one, and there is no GPU to share.
    waiting, workers = unfinished(), workers if sys.platform == "linux" else 1
    shares = (waiting[first::workers] for first in range(1, min(workers, len(waiting))))
    others = [
        multiprocessing.get_context("fork").Process(target=work_apart, args=(share,))
        for share in shares
    ]
    for process in others:
        process.start()
    work(waiting[::workers])
    for process in others:
        process.join()
    if failed := ", ".join(task.study.id for task in unfinished()):
        raise InputError(f"These studies did not finish: {failed}. The job's others are kept.")


def is_timed(tasks: Sequence[StudyTask]) -> bool:
    """Whether the log may show times. A private search's would give away its number of trials."""
    return not any(task.study.releases_best_only for task in tasks)
