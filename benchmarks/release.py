"""A release beside its non-private twin, DP-EBM and diffprivlib: test AUC-ROC on the same rows.

    python -m benchmarks.release FOLDER

FOLDER holds physionet2012/ and diabetes130/. The first run installs the two rivals into an
environment of their own, as diffprivlib needs an older scikit-learn.
"""

import argparse
import json
import logging
import subprocess
import sys
import tempfile
import venv
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split

import mimicdp
from mimicdp.config.data import DataSettings
from mimicdp.data import build
from mimicdp.data.locations import find_table
from mimicdp.data.sources.diabetes130 import CATEGORIES, COUNTS, DIAGNOSES
from mimicdp.data.workspace import Workspace

RIVALS = ("diffprivlib==0.6.6", "scikit-learn==1.7.2", "interpret-core==0.7.8", "pandas")
EPSILONS = (1, 4)
NO_PRIVACY = 1e6  # the twin is the same code, with noise of a hundredth of a patient
PATIENTS = 30_000  # of Diabetes-130, as DP-EBM is slow


@dataclass(frozen=True)
class Task:
    name: str
    train: pd.DataFrame  # the label is "y"
    test: pd.DataFrame
    categorical: tuple[str, ...] = ()
    for_rivals: tuple[str, ...] = ()  # fewer columns, where all would drown them in noise


def physionet(folder: Path) -> Task:
    settings = DataSettings(source="physionet2012", data_dir=folder / "physionet2012")
    with tempfile.TemporaryDirectory() as scratch:
        found = build.read_cohort(settings, Workspace(Path(scratch), 1, 2000))
    table = pd.DataFrame(found.features, columns=found.feature_names).assign(y=found.labels[:, 0])
    test = (found.stays["split"] == "test").to_numpy()
    means = tuple(name for name in table if name.endswith(("|all|mean", "|value")))
    return Task("PhysioNet 2012 (development data)", table[~test], table[test], for_rivals=means)


def unseen_tasks(folder: Path) -> Iterator[Task]:
    """None of these had a part in the release's settings."""
    path = find_table(folder / "diabetes130", "diabetic_data")
    rows = pd.read_csv(path, keep_default_na=False, low_memory=False).rename(columns=str.lower)
    # The rivals protect a row, so each patient has one.
    rows = rows.drop_duplicates("patient_nbr").sample(PATIENTS, random_state=0)
    features, heart_failure = rows[[*COUNTS, *CATEGORIES]], rows[list(DIAGNOSES)].eq("428")
    yield split("Diabetes-130: readmission in 30 days", features, rows["readmitted"] == "<30")
    yield split("Diabetes-130: heart failure", features, heart_failure.any(axis=1))
    cancer, digits = datasets.load_breast_cancer(as_frame=True), datasets.load_digits(as_frame=True)
    yield split("Wisconsin breast cancer", cancer.data, cancer.target)
    yield split("Handwritten digits: odd", digits.data, digits.target % 2)


def split(name: str, features: pd.DataFrame, label: pd.Series) -> Task:
    table = features.assign(y=label.astype(int))
    train, test = train_test_split(table, test_size=1 / 3, random_state=0)
    return Task(name, train, test, tuple(column for column in features if column in CATEGORIES))


def release(task: Task, epsilon: float) -> tuple[float, float]:
    """The AUC, and the mean risk over the prevalence. Categories are selected privately."""
    model = mimicdp.fit(task.train, "y", epsilon, categories=task.categorical)
    risks = model.predict(task.test)["y"]
    return roc_auc_score(task.test["y"], risks), risks.mean() / task.test["y"].mean()


def rivals(task: Task, python: Path, runs: int) -> dict[str, dict[str, list[float]]]:
    with tempfile.TemporaryDirectory() as folder:
        for name, rows in (("train", task.train), ("test", task.test)):
            rows = rows[[*task.for_rivals, "y"]] if task.for_rivals else rows
            rows.to_csv(Path(folder, f"{name}.csv"), index=False)
        job = {
            "folder": folder,
            "categorical": task.categorical,
            "epsilons": EPSILONS,
            "runs": runs,
        }
        command = [python, Path(__file__).with_name("release_rivals.py"), json.dumps(job)]
        return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def rivals_python(folder: Path) -> Path:
    python = folder / "bin" / "python"
    if not python.exists():
        venv.create(folder, with_pip=True)
    subprocess.run([python, "-m", "pip", "install", "-q", *RIVALS], stdout=sys.stderr, check=True)
    return python


def compare(task: Task, python: Path, runs: int, rival_runs: int) -> Iterator[dict[str, object]]:
    twin, others = release(task, NO_PRIVACY)[0], rivals(task, python, rival_runs)
    for epsilon in EPSILONS:
        aucs, ratios = zip(*(release(task, epsilon) for _ in range(runs)), strict=True)
        yield {
            "Task": task.name,
            "Training rows": f"{len(task.train):,}",
            "Twin": f"{twin:.3f}",
            "Epsilon": epsilon,
            "Release": spread(aucs),
            "Mean risk / prevalence": f"{min(ratios):.2f} to {max(ratios):.2f}",
            **{name: spread(found[str(epsilon)]) for name, found in others.items()},
        }


def spread(values: object) -> str:
    return f"{np.mean(values):.3f} ± {np.std(values, ddof=1):.3f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--environment", type=Path, default=Path("build/rivals"))
    parser.add_argument("--runs", type=int, default=8)
    parser.add_argument("--rival-runs", type=int, default=4)
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    python, rows = rivals_python(arguments.environment), []
    for task in (physionet(arguments.folder), *unseen_tasks(arguments.folder)):
        print(task.name, file=sys.stderr)
        rows += compare(task, python, arguments.runs, arguments.rival_runs)
    print(pd.DataFrame(rows).to_markdown(index=False, disable_numparse=True))


if __name__ == "__main__":
    main()
