"""Which files in a results folder are ours. No other is ever replaced or removed."""

import os
from collections.abc import Iterable
from pathlib import Path

from mimicdp.core.errors import InputError
from mimicdp.core.files import read_json, write_json

LEDGER = ".mimicdp-files.json"
DATA_FILES = (
    "features.parquet",
    "stays.parquet",
    "series.parquet",
    "cohort.csv",
    "dropped_values.csv",
    "dataset.json",
)


class OwnedFiles:
    """The files that mimicdp has written, or is about to write, in one folder and below it."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.path = folder, folder / LEDGER
        self.names = set(read_json(self.path)["files"] if self.path.exists() else ())

    def refuse_others(self, names: Iterable[str]) -> None:
        taken = [self.folder / name for name in sorted({*names} - self.names)]
        if taken := [path for path in taken if os.path.lexists(path)]:
            more = f" and {len(taken) - 5} more" if len(taken) > 5 else ""
            raise InputError(
                f"mimicdp did not write {', '.join(map(str, taken[:5]))}{more}, and would replace "
                "it. Move it away, or set results_dir to a folder of its own."
            )

    def claim(self, names: Iterable[str]) -> None:
        """Call this before writing, so that a kill leaves no file of ours unlisted."""
        names = {*names}
        self.refuse_others(names)
        self._save(self.names | names)

    def remove(self, names: Iterable[str]) -> None:
        for name in self.names & {*names}:
            (self.folder / name).unlink(missing_ok=True)
        self.settle()

    def settle(self) -> None:
        """Give up the names that were claimed and not written."""
        self._save({name for name in self.names if (self.folder / name).exists()})

    def replace_all(self, names: Iterable[str]) -> None:
        """Claim these names, and remove what was written here before under any other."""
        names = {*names}
        self.refuse_others(names)
        self.remove(self.names - names)
        self.claim(names)

    def _save(self, names: set[str]) -> None:
        self.names = names
        write_json(self.path, {"files": sorted(names)})
