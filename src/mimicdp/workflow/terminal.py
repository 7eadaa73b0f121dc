"""What a person is told while a run is planned."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from snakemake.logging import logger

from mimicdp.config.analyses import ANALYSES
from mimicdp.config.study import Study
from mimicdp.core.errors import InputError
from mimicdp.core.files import read_json
from mimicdp.workflow.schedule import JobSchedule


@contextmanager
def refusing() -> Iterator[None]:
    """Stop on an InputError. Snakemake passes over other exceptions where an old output exists."""
    try:
        yield
    except InputError as error:
        logger.error(f"Error: {error}")
        raise SystemExit(1) from None


class Terminal:
    """Says each line once, however often Snakemake calls the function that has it to say."""

    def __init__(self, *, silent: bool) -> None:
        self._silent, self._said = silent, {""}

    def say(self, line: str, level: int = logging.INFO) -> None:
        if line not in self._said and not self._silent:
            self._said.add(line)
            logger.log(level, line)

    def warn(self, warnings: Iterable[str]) -> None:
        for warning in warnings:
            self.say(f"Warning: {warning}", logging.WARNING)


def older_revisions(schedule: JobSchedule) -> list[str]:
    """A line for each earlier revision under which some of the unstarted studies exist."""
    folder = schedule.settings.results_dir / "studies"
    stored = {path.parent.name: path for path in folder.glob("*/settings.json")}
    wanted = [task.study for id, task in schedule.studies.items() if id not in stored]
    revisions = set()
    for id in stored.keys() - schedule.studies.keys() if wanted else ():
        with suppress(InputError):
            revisions.add(read_json(stored[id])["code"])
    counts = {
        code: sum(Study(**study.content | {"code": code}).id in stored for study in wanted)
        for code in revisions
    }
    return [
        f"{count} studies exist from training revision {code} and will be trained again. "
        f"To keep using them instead, set code_version: {code}"
        for code, count in counts.items()
        if count
    ]


def still_to_train(schedule: JobSchedule, entry: str) -> str:
    """A line on what this entry of `run` has left to do, or nothing."""
    if entry in ANALYSES:
        return "" if all(schedule.jobs(entry).values()) else f"To run: {entry}"
    tasks = schedule.by_experiment[entry].values()
    left = [task.trials for task in tasks if not schedule.is_finished(task)]
    count = f"{len(left):,} of {len(tasks):,} studies, up to {sum(left):,} trials"
    pilots = {p.study.id for task in tasks for p in task.pilots if not schedule.is_finished(p)}
    after = f", after {len(pilots)} shared pilot{'s' * (len(pilots) > 1)}" if pilots else ""
    return f"To train: {entry}, {count}{after}" if left else ""
