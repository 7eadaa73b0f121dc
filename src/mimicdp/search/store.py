"""A study's folder. A trial enters the journal whole, as one line, once it has finished."""

import itertools
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import optuna
from optuna.storages.journal import JournalFileBackend, JournalStorage
from optuna.trial import FrozenTrial

from mimicdp.config.study import Study
from mimicdp.core.errors import InputError
from mimicdp.core.files import atomic, private_folder, read_json, write_json
from mimicdp.core.locks import exclusive
from mimicdp.core.migrations import upgrade
from mimicdp.search.folder import StudyFolder
from mimicdp.search.outcome import Outcome
from mimicdp.search.view import SearchView, view_of

optuna.logging.set_verbosity(optuna.logging.ERROR)  # it would repeat our errors with a traceback

ADD_TRIAL = 4  # the journal's code for a line that holds a trial


class _AlreadyLocked:
    """Optuna's lock is a file that outlives a killed writer; the kernel frees ours."""

    def acquire(self) -> bool:
        return True

    def release(self) -> None:
        pass


def is_intact(path: Path) -> bool:
    """False for a JSON or .npz file that is missing or cut short."""
    try:
        if path.suffix == ".json":
            return isinstance(json.loads(path.read_bytes()), dict)
        with ZipFile(path) as archive:
            return archive.testzip() is None
    except (FileNotFoundError, ValueError, BadZipFile):
        return False


class Store(StudyFolder):
    def study(self) -> Study:
        return Study(**read_json(self.settings))

    def finals(self, best: Outcome | None, count: int) -> list[Outcome]:
        """Those of the trial's first `count` final seeds that have been trained."""
        paths = [self.final_path(best.number, final) for final in range(count)] if best else []
        return [Outcome.from_record(read_json(path)) for path in paths if is_intact(path)]

    def _records(self) -> dict[int, dict[str, Any]]:
        """Each trial's user attributes, by number. Safe beside a running writer.

        Only the lines are read: letting Optuna replay them takes five times as long.
        """
        if not self.journal.exists():
            return {}
        if is_intact(self.settings):
            read_json(self.settings)  # refuses a folder of a later format
        numbered: dict[int, dict[str, Any]] = {}
        with self._naming_damage():
            for line in JournalFileBackend(str(self.journal)).read_logs(0):
                if line["op_code"] == ADD_TRIAL:
                    record = self._upgraded(line["user_attrs"])
                    # Where a file system ignores locks, two writers each add the same trial.
                    numbered.setdefault(record["number"], record)
        return numbered

    def _upgraded(self, record: dict[str, Any]) -> dict[str, Any]:
        version = record.get("format_version", 1)  # release 1 wrote none
        return upgrade("trial", self.journal, version, record)

    def view(self, study: Study, trials: int) -> SearchView:
        """What may be shown of the study's first `trials` trials."""
        return view_of(study, trials, self.outcomes())

    def outcomes(self, limit: int | None = None) -> list[Outcome]:
        """Every trial in order, up to the first that is missing. Outputs must use `view`."""
        records = self._records()
        numbers = itertools.takewhile(records.__contains__, range(len(records))[:limit])
        return [Outcome.from_record(records[number]) for number in numbers]

    def stored_trials(self) -> dict[int, FrozenTrial]:
        """By number, in the form that a sampler takes. Call it while `writing`."""
        numbered: dict[int, FrozenTrial] = {}
        with self._naming_damage():
            stored = _open(self._storage()).get_trials(deepcopy=False)
        for trial in stored:
            trial.user_attrs = self._upgraded(trial.user_attrs)
            numbered.setdefault(trial.user_attrs["number"], trial)
        return numbered

    @contextmanager
    def _naming_damage(self) -> Iterator[None]:
        try:
            yield
        except InputError:
            raise
        except (ValueError, KeyError, TypeError, AssertionError) as error:
            raise InputError(self._damage(error)) from None

    def _damage(self, error: Exception) -> str:
        lines = self.journal.read_bytes().split(b"\n")[:-1]
        damaged = [str(n) for n, line in enumerate(lines, start=1) if _operation(line) is None]
        if not damaged:
            return f"{self.journal} is damaged ({error!r}). Restore it from a copy."
        return (
            f"{self.journal} is damaged at line {', '.join(damaged)}. Delete only that, and the "
            "n*.json and final*.json files beside the journal, and run snakemake again. A trial "
            "that the line held is trained again, and all others are kept."
        )

    def _storage(self) -> JournalStorage:
        return JournalStorage(JournalFileBackend(str(self.journal), _AlreadyLocked()))  # type: ignore[arg-type]

    @contextmanager
    def locked(self, study: Study) -> Iterator[None]:
        """Wait for any other writer of this folder."""
        private_folder(self.folder.parent)
        busy = f"Another process is running study {self.id}; waiting for it."
        with exclusive(private_folder(self.folder) / "writer.lock", busy):
            if not is_intact(self.settings):
                write_json(self.settings, study.content, private=True)
            yield

    @contextmanager
    def writing(self, study: Study) -> Iterator[optuna.Study]:
        """Repair what a killed writer left, and open the journal."""
        with self.locked(study):
            self._repair()
            self._records()  # refuses a damaged journal before anything is added to it
            with self._naming_damage():
                is_new = not self._storage().get_all_studies()
            if is_new:
                self._begin()
            yield _open(self._storage())

    def _repair(self) -> None:
        for leftover in [*self.folder.glob(".*.npz"), self.folder / "journal.log.lock"]:
            leftover.unlink(missing_ok=True)
        self.journal.touch(mode=0o600)
        os.truncate(self.journal, self.journal.read_bytes().rfind(b"\n") + 1)

    def _begin(self) -> None:
        """Write the line that creates the study. Optuna ignores trials that stand before it."""
        trials = self.journal.read_bytes()
        with atomic(self.journal, private=True) as scratch:
            storage = JournalStorage(JournalFileBackend(str(scratch), _AlreadyLocked()))  # type: ignore[arg-type]
            optuna.create_study(storage=storage, study_name=self.id, direction="maximize")
            scratch.write_bytes(scratch.read_bytes() + trials)


def _open(storage: JournalStorage) -> optuna.Study:
    return optuna.load_study(storage=storage, study_name=None)


def _operation(line: bytes) -> object:
    try:
        return json.loads(line)["op_code"]
    except (ValueError, KeyError, TypeError):
        return None
