"""From a source's files to the stored data set."""

import logging
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name

from mimicdp.config.data import DataSettings
from mimicdp.config.sources import SOURCES
from mimicdp.core.errors import InputError
from mimicdp.core.files import private_folder
from mimicdp.data.cohort import RESEARCH, Cohort, Purpose, has_both_classes
from mimicdp.data.locations import check_source
from mimicdp.data.splits import SPLITS
from mimicdp.data.store import store
from mimicdp.data.workspace import Workspace

logger = logging.getLogger(__name__)


def build(settings: DataSettings, out: Path, *, threads: int, memory_mb: int) -> None:
    """Write the data set's six files into `out`. Nothing is written if the input is refused."""
    _check_subgroups(settings)
    private_folder(out)
    with _recorded_warnings() as warnings, tempfile.TemporaryDirectory(dir=out) as scratch:
        found = read_cohort(settings, Workspace(Path(scratch), threads, memory_mb))
    check_splits(found)
    if settings.subgroups is not None:
        chosen = {name: found.groups[name] for name in settings.subgroups if name in found.groups}
        found = replace(found, groups=chosen)
    name = settings.dataset_name or found.name
    store(found, out, name=name, warnings=warnings)
    logger.info("%s: %d rows, %d features", name, *found.features.shape)


def read_cohort(
    settings: DataSettings, workspace: Workspace, purpose: Purpose = RESEARCH
) -> Cohort:
    """The one way to a source's rows."""
    if purpose.columns is None:  # new rows may also come as a single file, such as one stay's
        check_source(settings)
    cohort = resolve_name(SOURCES[settings.source].read)(settings, workspace, purpose)
    origin = {"source": settings.source, "task": settings.task}
    return replace(cohort, reading=cohort.reading.model_copy(update=origin))


def check_splits(found: Cohort) -> None:
    """Refuse data on which a model cannot be trained, selected and scored."""
    subject = f"the data from {found.funnel.origin}" if not found.synthetic else found.name
    labels = {split: found.labels[(found.stays["split"] == split).to_numpy()] for split in SPLITS}
    fix = "Use more patients, or check the files or the column that assign the splits."
    if empty := [split for split in SPLITS if not len(labels[split])]:
        raise InputError(f"The {' and the '.join(empty)} split of {subject} is empty. {fix}")
    order = ("val", "test", "train")
    if uniform := [split for split in order if not has_both_classes(labels[split]).any()]:
        raise InputError(
            f"No label has both classes in the {' or the '.join(uniform)} split of {subject}, so "
            f"a model cannot be trained and scored. {fix}"
        )


def _check_subgroups(settings: DataSettings) -> None:
    """A user's own data is checked as it is read."""
    known = SOURCES[settings.source].groups
    for name in settings.subgroups or ():
        if name not in known and settings.source not in ("table", "events"):
            raise InputError(
                f"subgroups: source {settings.source} has no {name!r}. "
                f"It has {', '.join(known) or 'none'}."
            )


@contextmanager
def _recorded_warnings() -> Iterator[list[str]]:
    """What the readers warn of is kept with the data, as few people read a job's log."""
    messages: list[str] = []

    class Recorder(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            messages.append(record.getMessage())

    package, recorder = logging.getLogger(__package__), Recorder(logging.WARNING)
    package.addHandler(recorder)
    try:
        yield messages
    finally:
        package.removeHandler(recorder)
