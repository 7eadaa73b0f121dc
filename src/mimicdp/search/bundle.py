"""Several studies in one job. Each keeps its own journal, and one's failure stops no other."""

import multiprocessing
from collections.abc import Sequence
from pathlib import Path

from mimicdp.config.study import StudyTask
from mimicdp.errors import InputError
from mimicdp.job import log_failure
from mimicdp.search.job import complete_study


def complete_bundle(tasks: Sequence[StudyTask], results: Path, device: str, workers: int) -> None:
    def unfinished() -> list[StudyTask]:
        return [task for task in tasks if not task.marker(results).exists()]

    def work(share: Sequence[StudyTask]) -> None:
        for task in share:
            try:
                complete_study(task.study, task.trials, results, device)
            except Exception as error:
                log_failure(error)

    # Forking is safe, since nothing has imported torch yet.
    fork, waiting = multiprocessing.get_context("fork"), unfinished()
    shares = [waiting[first::workers] for first in range(min(workers, len(waiting)))]
    processes = [fork.Process(target=work, args=(share,)) for share in shares]
    for process in processes:
        process.start()
    for process in processes:
        process.join()
    if failed := ", ".join(task.study.id for task in unfinished()):
        raise InputError(f"These studies did not finish: {failed}. The job's others are kept.")
