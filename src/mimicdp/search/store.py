"""A study's folder. A trial enters the journal whole, as one line, once it has finished."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import optuna
from filelock import FileLock, Timeout
from optuna.storages.journal import JournalFileBackend, JournalStorage
from optuna.trial import FrozenTrial

from mimicdp.config.study import Study
from mimicdp.errors import InputError
from mimicdp.files import (
    atomic,
    private_folder,
    read_json,
    write_json,
)
from mimicdp.migrations import FORMAT_VERSION, upgrade
from mimicdp.search.outcome import Outcome

logger = logging.getLogger(__name__)
optuna.logging.set_verbosity(optuna.logging.ERROR)  # it would repeat our errors with a traceback


class _AlreadyLocked:
    """Optuna's lock is a file that outlives a killed writer; the kernel frees ours."""

    def acquire(self) -> bool:
        return True

    def release(self) -> None:
        pass


def save_arrays(path: Path, arrays: dict[str, Any]) -> None:
    with atomic(path, private=True) as scratch, scratch.open("wb") as file:
        np.savez(file, format_version=FORMAT_VERSION, **arrays)


def load_arrays(path: Path) -> dict[str, np.ndarray]:
    try:
        with np.load(path, allow_pickle=False) as stored:
            arrays = dict(stored)
    except Exception as error:  # numpy raises many kinds for a damaged archive
        raise InputError(
            f"{path} is missing, damaged or not written by mimicdp ({type(error).__name__}). "
            "Restore it from a copy, or delete the folder of its study to train it again."
        ) from None
    return upgrade("arrays", path, arrays.pop("format_version", None), arrays)


class Store:
    def __init__(self, results_dir: Path, study_id: str) -> None:
        self.id = study_id
        self.folder = results_dir.absolute() / "studies" / study_id
        self.journal = self.folder / "journal.log"

    def study(self) -> Study:
        return Study(**read_json(self.folder / "settings.json"))

    def model_path(self, number: int) -> Path:
        return self.folder / f"model{number}.npz"

    def trials(self) -> list[FrozenTrial]:
        """Safe beside a running writer."""
        if not self.journal.exists():
            return []
        read_json(self.folder / "settings.json")  # carries the folder's format version
        try:
            storage = self._storage()
            stored = [
                t for s in storage.get_all_studies() for t in storage.get_all_trials(s._study_id)
            ]
        except (ValueError, KeyError) as error:
            raise InputError(
                f"{self.journal} is damaged before its last line ({error}). Cut the file off "
                "before the damaged line; the trials after it will be trained again."
            ) from None
        for trial in stored:
            version = trial.user_attrs.get("format_version", 1)  # release 1 wrote none
            trial.user_attrs = upgrade("trial", self.journal, version, trial.user_attrs)
        return _first_of_each(stored)

    def outcomes(self, limit: int | None = None) -> list[Outcome]:
        return [Outcome.from_record(trial.user_attrs) for trial in self.trials()[:limit]]

    def _storage(self) -> JournalStorage:
        return JournalStorage(JournalFileBackend(str(self.journal), _AlreadyLocked()))  # type: ignore[arg-type]

    @contextmanager
    def writing(self, study: Study) -> Iterator[optuna.Study]:
        """Wait for any other writer, repair what a killed one left, and open the journal."""
        private_folder(self.folder.parent)
        lock = FileLock(private_folder(self.folder) / "writer.lock", mode=0o600)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            logger.info("Another process is running study %s; waiting for it.", self.id)
            lock.acquire(poll_interval=1)
        try:
            if not (self.folder / "settings.json").exists():
                write_json(self.folder / "settings.json", study.content, private=True)
            self._repair()
            self.trials()  # refuses a damaged journal before anything is added to it
            storage = self._storage()
            if not storage.get_all_studies():
                optuna.create_study(storage=storage, study_name=self.id, direction="maximize")
            yield optuna.load_study(storage=storage, study_name=self.id)
        finally:
            lock.release()

    def _repair(self) -> None:
        for leftover in [*self.folder.glob(".*.npz"), self.folder / "journal.log.lock"]:
            leftover.unlink(missing_ok=True)
        self.journal.touch(mode=0o600)
        os.truncate(self.journal, self.journal.read_bytes().rfind(b"\n") + 1)


def _first_of_each(stored: list[FrozenTrial]) -> list[FrozenTrial]:
    """Where a file system ignores locks, two writers each add the same trial."""
    first: dict[int, FrozenTrial] = {}
    for trial in stored:
        first.setdefault(trial.user_attrs["number"], trial)
    return list(first.values())
