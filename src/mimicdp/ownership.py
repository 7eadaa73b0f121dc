"""Which files in a results folder are ours. No other is ever replaced or removed."""

import csv
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from mimicdp.config.analyses import ANALYSES
from mimicdp.errors import InputError
from mimicdp.files import read_json, write_json

LEDGER = ".mimicdp-files.json"
DATA_FILES = (
    "features.parquet",
    "stays.parquet",
    "series.parquet",
    "cohort.csv",
    "dropped_values.csv",
    "dataset.json",
)


class Ledger:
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


def open_results(folder: Path) -> tuple[Ledger, Ledger]:
    """The ledgers of a results folder and of its predictions/, whose names a job decides.

    Release 1 kept none, so without one our files are told by their content.
    """
    results, predictions = Ledger(folder), Ledger(folder / "predictions")
    if not results.path.exists():
        results.names = {path.relative_to(folder).as_posix() for path in _recognised(folder)}
        if results.names:
            listed = {f"{row[0]}.csv" for row in _rows(folder / "tables/auc.csv")[1:]}
            present = (path.name for path in predictions.folder.glob("*"))
            predictions.names |= {name for name in present if name in listed or names_a_model(name)}
    return results, predictions


def names_a_model(file: str) -> bool:
    """Whether a file in predictions/ has the name that one of our models would get."""
    baselines = "|".join(ANALYSES)
    return bool(
        re.fullmatch(rf"(.*_eps[\d.e+-]+|.*_non_private|{baselines})\.csv|SYNTHETIC\.txt", file)
    )


def _recognised(folder: Path) -> list[Path]:
    data_names, found = [], []
    with suppress(InputError, KeyError):
        data_names.append(read_json(folder / "data/dataset.json")["name"])
        found += [folder / "data" / name for name in DATA_FILES]
    with suppress(InputError, KeyError):
        data_names.append(read_json(folder / "tables/run.json")["data"]["name"])
        found += [folder / "tables/run.json", folder / "predictions/.complete"]
    if not found and not any(folder.glob(".requests/*-*.json")):
        return []
    found += folder.glob("logs/**/*.log")
    for path in (*folder.glob("tables/**/*.csv"), *folder.glob("figures/*.csv")):
        # Every table of ours ends with a column that names the data.
        header, *rows = _rows(path) or [[""]]
        if header[-1] == "dataset" and all(any(n in r[-1] for n in data_names) for r in rows):
            found += [path.with_suffix(kind) for kind in (".csv", ".md", ".tex", ".png", ".pdf")]
    report = folder / "report.html"
    if report.is_file() and b"<title>mimicdp: " in report.read_bytes()[:2000]:
        found.append(report)
    return [path for path in found if path.exists()]


def _rows(path: Path) -> list[list[str]]:
    with suppress(OSError, ValueError, csv.Error), path.open(encoding="utf-8", newline="") as file:
        return [row for row in csv.reader(file) if row]
    return []
