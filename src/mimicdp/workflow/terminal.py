"""What a person sees of a run. Snakemake's full account stays in .snakemake/log."""

import logging
import re
import time
from contextlib import suppress

from mimicdp.config.analyses import ANALYSES
from mimicdp.config.study import Study
from mimicdp.core.errors import InputError
from mimicdp.core.files import read_json
from mimicdp.workflow.schedule import JobSchedule

SECONDS_BETWEEN_PROGRESS = 10
_HIDDEN_EVENTS = {"job_info", "job_started", "job_finished", "run_info", "resources_info"}
_HIDDEN_LINES = re.compile(
    "Select jobs|Execute |Touching|Removing temp|Updating checkpoint|Assuming unrestricted|"
    "Building DAG|Using shell|Rules claiming|DAG of jobs will be|Config file .* is extended|"
    "Conda environments: ignored"
)


class Brief(logging.Filter):
    """Drops the account of each job, and keeps progress, warnings and errors."""

    last_progress = 0.0

    def filter(self, record: logging.LogRecord) -> bool:
        event = str(getattr(record, "event", ""))
        if event != "progress":
            return event not in _HIDDEN_EVENTS and not _HIDDEN_LINES.match(str(record.msg))
        if time.monotonic() - self.last_progress < SECONDS_BETWEEN_PROGRESS:
            return False
        self.last_progress = time.monotonic()
        return True


def make_brief(snakemake_logger: logging.Logger) -> None:
    for handler in snakemake_logger.handlers:
        if handler.name == "DefaultStreamHandler":
            handler.addFilter(Brief())


def dropped_flags(arguments: list[str]) -> list[str]:
    """Of a repeated flag, Snakemake keeps the last without a word."""
    flags = [each.partition("=")[0] for each in arguments]
    return [
        f"{names[0]} is given more than once, and Snakemake uses only the last. "
        f"List all of them after one flag: {names[0]} {example}"
        for names, example in (
            (("--configfile", "--configfiles"), "A.yaml B.yaml"),
            (("--config", "-C"), "trials=5 seeds=2"),
        )
        if sum(flag in names for flag in flags) > 1
    ]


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
        waiting = not all(path.exists() for path in schedule.markers(entry))
        return f"To run: {entry}" if waiting else ""
    tasks = schedule.by_experiment[entry].values()
    left = [task.trials for task in tasks if not schedule.is_finished(task)]
    count = f"{len(left):,} of {len(tasks):,} studies, up to {sum(left):,} trials"
    pilots = {p.study.id for task in tasks for p in task.pilots if not schedule.is_finished(p)}
    after = f", after {len(pilots)} shared pilot{'s' * (len(pilots) > 1)}" if pilots else ""
    return f"To train: {entry}, {count}{after}" if left else ""
