"""A released MLP beside the additive model: test AUC-ROC, through `mimicdp.fit`.

python -m benchmarks.networks FOLDER    # it holds physionet2012/, adult/ and california/
"""

import argparse
import logging
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import special
from sklearn.metrics import roc_auc_score

import mimicdp
from benchmarks.release_tasks import TASKS, Task


def interaction() -> Task:
    """The outcome depends on the product of two of 20 columns, and on neither alone."""
    generator = np.random.default_rng(1)
    x = pd.DataFrame(generator.normal(size=(15_000, 20))).add_prefix("x")
    y = (generator.random(len(x)) < special.expit(3 * x.x0 * x.x1)).to_numpy(int)[:, None]
    parts = x[:10_000], x[10_000:], y[:10_000], y[10_000:]
    return Task("A pure interaction (synthetic)", *parts, release=None)


def released(task: Task, epsilon: float, model: str) -> tuple[float, float]:
    """The AUC, and the mean risk over the prevalence. Categories are declared."""
    rows = pd.concat([task.train, task.test])
    categories = {name: rows[name].unique() for name in task.categorical}
    table, labels = task.train.assign(y=task.train_labels[:, 0]), task.test_labels[:, 0]
    # The tasks' columns are meant as they are, outliers included.
    options = {"categories": categories, "model": model, "confirmed": list(task.train)}
    risks = mimicdp.fit(table, "y", epsilon, **options).predict(task.test)["y"]
    return roc_auc_score(labels, risks), risks.mean() / labels.mean()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--runs", type=int, default=5)
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    real = [
        (TASKS[name](arguments.folder), (1, 4)) for name in ("physionet", "adult", "california")
    ]
    for task, epsilons in [*real, (interaction(), (2,))]:
        for epsilon in epsilons:
            found = np.array([released(task, epsilon, "mlp") for _ in range(arguments.runs)]).T
            print(
                f"{task.name}, epsilon {epsilon}: MLP {found[0].mean():.3f} ± "
                f"{found[0].std(ddof=1):.3f}, with mean risk / prevalence {found[1].min():.2f} to "
                f"{found[1].max():.2f}; additive {released(task, epsilon, 'additive')[0]:.3f}",
                flush=True,
            )


if __name__ == "__main__":
    main()
