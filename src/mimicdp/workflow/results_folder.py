"""A workflow's hold on its results folder: alone in it, and replacing only its own files."""

import atexit
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

from mimicdp.config.settings import Settings
from mimicdp.core.errors import InputError
from mimicdp.core.files import private_folder
from mimicdp.core.locks import exclusive
from mimicdp.data.locations import user_files
from mimicdp.workflow.ownership import names_a_model, open_results

PRIVATE_FOLDERS = ("data", "studies", "analyses", "predictions")


class ResultsFolder:
    """`products` are the outputs and logs of the rules, apart from those named by an id."""

    def __init__(self, settings: Settings, products: Iterable[Path]) -> None:
        self.settings, self.folder = settings, settings.results_dir
        inside = (path for path in products if path.is_relative_to(self.folder))
        names = (path.relative_to(self.folder).as_posix() for path in inside)
        self.names = {name for name in names if not name.startswith(".mimicdp/")}

    def check(self) -> None:
        self._ledger, self._predictions = open_results(self.folder)
        self._ledger.refuse_others(self.names)
        models = {f"{name}.csv" for name in self.settings.predictions}
        present = [path.name for path in self._predictions.folder.glob("*")]
        self._predictions.refuse_others(n for n in present if n in models or names_a_model(n))
        written = {(self.folder / name).resolve() for name in self.names}
        for path in (*user_files(self.settings), *self.settings.predictions.values()):
            if path.resolve() in written:
                raise InputError(f"{path} is an input, and the workflow would replace it. Copy it.")

    def take(self) -> None:
        """Hold the folder until this process ends."""
        self.check()  # before anything is created in it
        held = ExitStack()
        busy = f"Another workflow is running in {self.folder}. Wait for it, or change results_dir."
        lock = private_folder(self.folder / ".mimicdp") / "workflow.lock"
        held.enter_context(exclusive(lock, busy, wait=False))
        self.check()
        for name in PRIVATE_FOLDERS:
            private_folder(self.folder / name)
        self._predictions.settle()
        self._ledger.claim(self.names)
        held.callback(self._ledger.settle)
        atexit.register(held.close)

    def remove_stale(self, figures: Iterable[str]) -> None:
        """What an earlier config drew would pass for a result of this one."""
        drawn = {*figures}
        self._ledger.remove(
            name
            for name in self._ledger.names
            if (name.startswith("figures/") and Path(name).stem not in drawn)
            or (name.startswith("tables/experiments/") and name not in self.names)
        )
