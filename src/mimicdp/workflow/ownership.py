"""Opening the record of which files in a results folder are ours."""

import csv
import re
from contextlib import suppress
from pathlib import Path

from mimicdp.config.analyses import ANALYSES
from mimicdp.core.errors import InputError
from mimicdp.core.files import read_json
from mimicdp.core.ownership import DATA_FILES, OwnedFiles


def open_results(folder: Path) -> tuple[OwnedFiles, OwnedFiles]:
    """The ledgers of a results folder and of its predictions/, whose names a job decides.

    Release 1 kept none, so without one our files are told by their content.
    """
    results, predictions = OwnedFiles(folder), OwnedFiles(folder / "predictions")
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
