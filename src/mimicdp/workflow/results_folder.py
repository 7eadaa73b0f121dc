"""A workflow's hold on its results folder: alone in it, and replacing only its own files."""

import atexit
import os
import re
import shutil
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

from snakemake.logging import logger

from mimicdp.config.analyses import ANALYSES
from mimicdp.config.settings import Settings
from mimicdp.core.errors import InputError
from mimicdp.core.files import private_folder
from mimicdp.core.locks import exclusive
from mimicdp.data.locations import downloads, user_files
from mimicdp.evaluation.catalogue import groups_to_write
from mimicdp.workflow.ownership import INTERNAL, OwnedFiles, earlier_files, migrate
from mimicdp.workflow.requests import withdraw_open_requests

PRIVATE_FOLDERS = ("data", "studies", "analyses", "predictions")
# Which models get a file in predictions/ is known only once they are trained.
_PREDICTIONS = re.compile(
    rf"(.*_eps[\d.e+-]+|.*_non_private|{'|'.join(ANALYSES)})\.csv|SYNTHETIC\.txt"
)


class ResultsFolder:
    """`products` are the outputs and logs of the rules, apart from those named by an id."""

    def __init__(self, settings: Settings, products: Iterable[Path]) -> None:
        self.settings, self.folder = settings, settings.results_dir
        inside = (path for path in products if path.is_relative_to(self.folder))
        names = {path: path.relative_to(self.folder).as_posix() for path in inside}
        self._names = {p: name for p, name in names.items() if not name.startswith(f"{INTERNAL}/")}
        self._downloads = {each.path for each in downloads(settings)}

    def check(self) -> None:
        """Refuse to run if a user's file is in the way. This changes nothing."""
        ledger, wanted = OwnedFiles(self.folder), self._to_be_written()
        earlier = set() if ledger.has_digests else earlier_files(self.folder, wanted)
        ledger.refuse_foreign(wanted - earlier)
        written = {path.resolve() for path in self._names}
        for path in (*user_files(self.settings), *self.settings.predictions.values()):
            if path.resolve() in written:
                raise InputError(f"{path} is an input, and the workflow would replace it. Copy it.")

    def take(self) -> list[str]:
        """Hold the folder until this process ends. Returns warnings."""
        held = ExitStack()
        busy = f"Another workflow is running in {self.folder}. Wait for it, or change results_dir."
        lock = private_folder(self.folder / INTERNAL) / "workflow.lock"
        held.enter_context(exclusive(lock, busy, wait=False))
        atexit.register(held.close)
        for name in PRIVATE_FOLDERS:
            private_folder(self.folder / name)
        with OwnedFiles.locked(self.folder) as ledger:
            withdraw_open_requests(self.folder)
            shutil.rmtree(self.folder / INTERNAL / "staging", ignore_errors=True)
            return migrate(ledger, self._to_be_written())

    def protects(self, path: Path) -> bool:
        """Whether a user could have put a file of their own at this output's path."""
        return path in self._names or path in self._downloads

    def may_remove(self, path: Path) -> bool:
        if not self.protects(path) or not os.path.lexists(path):
            return True
        # A download may have been put in place by hand, on a machine that cannot fetch it again.
        if path in self._downloads or OwnedFiles(self.folder).is_foreign(self._names[path]):
            logger.warning(f"Warning: {path} is kept, since mimicdp cannot show that it wrote it.")
            return False
        return True

    def remove_stale(self, figures: set[str]) -> None:
        """Remove what an earlier config drew, which would pass for a result of this one."""
        tables = {name for group in groups_to_write(self.settings) for name in group.files()}
        with OwnedFiles.locked(self.folder) as ledger:
            ledger.remove(
                name
                for name in ledger.names
                if (name.startswith("figures/") and Path(name).stem not in figures)
                or (name.startswith("tables/") and name not in tables)
            )

    def _to_be_written(self) -> set[str]:
        theirs = {f"{name}.csv" for name in self.settings.predictions}
        present = (path.name for path in self.folder.glob("predictions/*"))
        predictions = (name for name in present if name in theirs or _PREDICTIONS.fullmatch(name))
        return {*self._names.values(), *(f"predictions/{name}" for name in predictions)}
