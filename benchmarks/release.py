"""A release beside its noiseless twin, boosting and DP-EBM: test AUC-ROC on the same rows.

    python -m benchmarks.release FOLDER

FOLDER holds physionet2012/, diabetes130/, adult/adult.data.gz and california/housing.csv.gz. The
first run installs DP-EBM and diffprivlib into an environment of their own.
"""

import argparse
import json
import logging
import subprocess
import sys
import tempfile
import venv
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import special
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from benchmarks.release_tasks import TASKS, Task

RIVALS = ("diffprivlib==0.6.6", "scikit-learn==1.7.2", "interpret-core==0.7.8", "pandas")
EPSILONS = (1, 4)
NO_PRIVACY = 1e6  # the twin is the same code, with noise of a hundredth of a patient


def boosting(task: Task) -> float:
    """scikit-learn's boosted trees with their defaults, and no privacy."""
    rows = pd.get_dummies(pd.concat([task.train, task.test]), dtype=float)
    rows = rows.loc[:, rows.iloc[: len(task.train)].nunique() > 1].to_numpy(np.float32)
    train, test = np.split(rows, [len(task.train)])
    risks = [
        HistGradientBoostingClassifier(random_state=0).fit(train, label).predict_proba(test)[:, 1]
        for label in task.train_labels.T
    ]
    return roc_auc_score(task.test_labels, np.transpose(risks))


def rivals(task: Task, python: Path, runs: int) -> dict[str, dict[str, list[float]]]:
    """They protect a row and fit one label, so they skip a task with several."""
    if task.train_labels.shape[1] > 1:
        return {}
    parts = {"train": (task.train, task.train_labels), "test": (task.test, task.test_labels)}
    with tempfile.TemporaryDirectory() as folder:
        for name, (rows, labels) in parts.items():
            rows = rows[list(task.for_rivals or rows)].assign(y=labels[:, 0])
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


def scores(labels: np.ndarray, risks: np.ndarray) -> tuple[float, float, float]:
    """Means over the labels of the AUC, the calibration slope, and mean risk over prevalence."""
    log_odds = special.logit(risks.clip(1e-12, 1 - 1e-12))
    slopes = [
        LogisticRegression(C=1e6).fit(each[:, None], label).coef_.item()
        for each, label in zip(log_odds.T, labels.T, strict=True)
    ]
    ratios = risks.mean(axis=0) / labels.mean(axis=0)
    return roc_auc_score(labels, risks), np.mean(slopes), ratios.mean()


def compare(task: Task, arguments: argparse.Namespace) -> Iterator[dict[str, object]]:
    twin = roc_auc_score(task.test_labels, task.release(NO_PRIVACY))
    trees, others = boosting(task), {}
    if arguments.rival_runs:
        others = rivals(task, rivals_python(arguments.environment), arguments.rival_runs)
    for epsilon in EPSILONS:
        runs = [scores(task.test_labels, task.release(epsilon)) for _ in range(arguments.runs)]
        aucs, slopes, ratios = zip(*runs, strict=True)
        yield {
            "Task": task.name,
            "Training rows": f"{len(task.train):,}",
            "Epsilon": epsilon,
            "Release": spread(aucs, 4),
            "Worst run": f"{min(aucs):.3f}",
            "Slope": spread(slopes, 2),
            "Mean risk / prevalence": spread(ratios, 2),
            "Twin": f"{twin:.3f}",
            "Boosting": f"{trees:.3f}",
            **{name: spread(found[str(epsilon)], 3) for name, found in others.items()},
        }


def spread(values: Sequence[float], digits: int) -> str:
    return f"{np.mean(values):.{digits}f} ± {np.std(values, ddof=1):.{digits}f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=list(TASKS))
    parser.add_argument("--environment", type=Path, default=Path("build/rivals"))
    parser.add_argument("--runs", type=int, default=8)
    parser.add_argument("--rival-runs", type=int, default=4, help="0 leaves the rivals out")
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    rows = []
    for name in arguments.tasks:
        rows += compare(TASKS[name](arguments.folder), arguments)
        print(*rows[-len(EPSILONS) :], sep="\n", file=sys.stderr)
    print(pd.DataFrame(rows).fillna("").to_markdown(index=False, disable_numparse=True))


if __name__ == "__main__":
    main()
