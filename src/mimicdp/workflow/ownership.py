"""Which files in a results folder are ours. No other is ever replaced or removed.

A file is ours while it has the content that we gave it. Jobs write into a staging folder, and
publishing records each file's digest before the file is put in place. So a kill leaves no file of
ours unrecorded, and no record that a user's file could match.
"""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from mimicdp.core.errors import InputError
from mimicdp.core.files import atomic, private_folder, read_json, write_json
from mimicdp.core.locks import exclusive
from mimicdp.core.logs import LOG_HEADER

LEDGER, INTERNAL = ".mimicdp-files.json", ".mimicdp"


class OwnedFiles:
    """The ledger of one results folder. Names are paths relative to that folder."""

    def __init__(self, folder: Path) -> None:
        self.folder, self._path = folder, folder / LEDGER
        stored = read_json(self._path) if self._path.exists() else {}
        self.has_digests = "digests" in stored
        self._digests: dict[str, list[str]] = stored.get("digests", {})

    @classmethod
    @contextmanager
    def locked(cls, folder: Path) -> Iterator["OwnedFiles"]:
        """The ledger, for changing it. Jobs that end at the same time take turns."""
        with exclusive(
            private_folder(folder / INTERNAL) / "files.lock", "Waiting for another job."
        ):
            yield cls(folder)

    @property
    def names(self) -> set[str]:
        return set(self._digests)

    def is_foreign(self, name: str) -> bool:
        """Whether something stands at this name that we cannot show to be ours."""
        path = self.folder / name
        if not path.is_file():
            return os.path.lexists(path)
        if path.suffix == ".log" and _is_our_log(path):
            return False
        return name not in self._digests or _digest(path) not in self._digests[name]

    def refuse_foreign(self, names: Iterable[str]) -> None:
        if taken := sorted(filter(self.is_foreign, names)):
            listed = ", ".join(str(self.folder / name) for name in taken[:5])
            more = f" and {len(taken) - 5} more" if len(taken) > 5 else ""
            raise InputError(
                f"mimicdp did not write {listed}{more}"
                f"{' as it is now' * bool(self.names & {*taken})}, and would replace it. "
                "Move it away or delete it, or set results_dir to a folder of its own."
            )

    def adopt(self, names: Iterable[str]) -> None:
        """Record these files as ours, as they are now."""
        self._digests |= {name: [_digest(self.folder / name)] for name in names}
        self._save()

    def publish(self, stage: Path) -> set[str]:
        """Put all files of a staging folder in place, or none if a user's file is in the way."""
        staged = [path for path in stage.rglob("*") if path.is_file() and path.name != LEDGER]
        sources = {path.relative_to(stage).as_posix(): path for path in staged}
        self.refuse_foreign(sources)
        for name, source in sources.items():
            present = filter(Path.exists, (source, self.folder / name))
            self._digests[name] = [_digest(path) for path in present]
        self._save()
        for name, source in sources.items():
            target = self.folder / name
            target.parent.mkdir(source.parent.stat().st_mode & 0o777, parents=True, exist_ok=True)
            with atomic(target, mode=source.stat().st_mode & 0o777) as scratch:
                shutil.copyfile(source, scratch)
        return set(sources)

    def remove(self, names: Iterable[str]) -> None:
        """Delete those of these files that are ours. One that the user has changed stays."""
        for name in self.names & {*names}:
            if not self.is_foreign(name):
                (self.folder / name).unlink(missing_ok=True)
            del self._digests[name]
        self._save()

    def _save(self) -> None:
        write_json(self._path, {"digests": dict(sorted(self._digests.items()))})


@contextmanager
def staging(folder: Path) -> Iterator[Path]:
    """A private, empty stand-in for the results folder."""
    root = private_folder(private_folder(folder / INTERNAL) / "staging")
    with tempfile.TemporaryDirectory(dir=root, ignore_cleanup_errors=True) as stage:
        yield Path(stage)


def earlier_files(folder: Path, in_the_way: Iterable[str]) -> set[str]:
    """The files that seem ours in a folder without digests.

    That is a folder of an earlier release, or a copy that lacks the dotfiles. Release 2 listed its
    files by name. Without such a list, they are those that this run would replace.
    """
    if (folder / LEDGER).exists():
        names = {*_listed(folder), *(f"predictions/{n}" for n in _listed(folder / "predictions"))}
    else:
        names = {*in_the_way} if _holds_results(folder) else set()
    return {name for name in names if (folder / name).is_file()}


def migrate(ledger: OwnedFiles, in_the_way: Iterable[str]) -> list[str]:
    """Adopt the earlier files. Any may be the user's, so all are copied first. Returns warnings."""
    if ledger.has_digests:
        return []
    names = earlier_files(ledger.folder, in_the_way)
    # The features are large and hold patients' rows, and their description vouches for them.
    is_described = _is_our_json(ledger.folder / "data/dataset.json")
    doubtful = [name for name in names if not (is_described and name.endswith(".parquet"))]
    warnings = [_keep_copies(ledger.folder, doubtful)] if doubtful else []
    ledger.adopt(names)
    return warnings


def _keep_copies(folder: Path, names: list[str]) -> str:
    copies = folder / Path(tempfile.mkdtemp(prefix="earlier-files-", dir=folder)).name
    for name in names:
        (copies / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(folder / name, copies / name)
    return (
        f"{folder} is from an earlier release, or was copied without {LEDGER}. The {len(names)} "
        f"files that a run may replace were copied to {copies}. Delete it once you are done."
    )


def _listed(folder: Path) -> list[str]:
    return read_json(folder / LEDGER).get("files", []) if (folder / LEDGER).exists() else []


def _holds_results(folder: Path) -> bool:
    patterns = ("data/dataset.json", "tables/run.json", "studies/*/settings.json", ".requests/*")
    return any(_is_our_json(path) for pattern in patterns for path in folder.glob(pattern))


def _is_our_json(path: Path) -> bool:
    with suppress(InputError):
        return bool(read_json(path))  # refuses a file without our format version
    return False


def _is_our_log(path: Path) -> bool:
    """A log grows, so its first line stands for a digest. Snakemake may leave an empty one."""
    with path.open("rb") as file:
        return file.readline(100) in (b"", LOG_HEADER.encode())


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]
