"""Several studies in one job. Each keeps its own journal, and one's failure stops no other."""

import multiprocessing
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path

from mimicdp.config.study import StudyTask
from mimicdp.core.errors import InputError
from mimicdp.core.logs import log_failure
from mimicdp.core.progress import heartbeat
from mimicdp.search.job import complete_task


def complete_bundle(tasks: Sequence[StudyTask], results: Path, device: str, workers: int) -> None:
    def unfinished() -> list[StudyTask]:
        return [task for task in tasks if not task.marker(results).exists()]

    def work(share: Sequence[StudyTask]) -> None:
        for task in share:
            try:
                complete_task(task, results, device)
            except Exception as error:
                log_failure(error)

    def work_apart(share: Sequence[StudyTask]) -> None:
        with heartbeat() if is_timed(tasks) else nullcontext():
            work(share)

    # Forking is safe, since nothing has used torch or a GPU yet.
    fork, waiting = multiprocessing.get_context("fork"), unfinished()
    shares = (waiting[first::workers] for first in range(1, min(workers, len(waiting))))
    others = [fork.Process(target=work_apart, args=(share,)) for share in shares]
    for process in others:
        process.start()
    work(waiting[::workers])
    for process in others:
        process.join()
    if failed := ", ".join(task.study.id for task in unfinished()):
        raise InputError(f"These studies did not finish: {failed}. The job's others are kept.")


def is_timed(tasks: Sequence[StudyTask]) -> bool:
    """How long a private search took would give away its secret number of candidates."""
    return not any(task.study.releases_best_only for task in tasks)
