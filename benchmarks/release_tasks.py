"""The tasks of the release benchmark, each with its training and test rows."""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import special
from sklearn import datasets
from sklearn.model_selection import train_test_split

import mimicdp
from mimicdp.config.data import DataSettings
from mimicdp.data import build
from mimicdp.data.cohort import Cohort
from mimicdp.data.locations import find_table
from mimicdp.data.private.preparation import prepare
from mimicdp.data.sources.diabetes130 import CATEGORIES, COUNTS, DIAGNOSES
from mimicdp.data.workspace import Workspace
from mimicdp.privacy.budget import Budget
from mimicdp.training.additive.recipe import train

DELTA = 1e-5
DEVELOPMENT = " (development data)"
PATIENTS = 30_000  # of Diabetes-130's single labels, as DP-EBM is slow


@dataclass(frozen=True)
class Task:
    name: str
    train: pd.DataFrame  # features only
    test: pd.DataFrame
    train_labels: np.ndarray  # rows x labels
    test_labels: np.ndarray
    release: Callable[[float], np.ndarray]  # from an epsilon to the test rows' risks
    categorical: tuple[str, ...] = ()
    for_rivals: tuple[str, ...] = ()  # fewer columns, where all would drown them in noise


def physionet(folder: Path) -> Task:
    task = _from_source("PhysioNet 2012", folder, "physionet2012", ["train", "val"])
    means = tuple(name for name in task.train if name.endswith(("|all|mean", "|value")))
    return replace(task, for_rivals=means)


def diabetes(folder: Path) -> Task:
    return _from_source("Diabetes-130, 25 labels, per patient", folder, "diabetes130", ["train"])


def adult(folder: Path) -> Task:
    rows = pd.read_csv(folder / "adult" / "adult.data.gz", header=None, skipinitialspace=True)
    features = rows.iloc[:, :-1].replace("?", "unknown").add_prefix("column ")
    return _from_table("Adult" + DEVELOPMENT, features, rows[14] == ">50K", 0.6, declared=True)


def california(folder: Path) -> Task:
    rows = pd.read_csv(folder / "california" / "housing.csv.gz")
    name, dear = "California housing, over $180,000", rows.pop("median_house_value") > 180_000
    return _from_table(name + DEVELOPMENT, rows, dear, 0.6, declared=True)


def readmission(folder: Path) -> Task:
    features, rows = _first_encounters(folder)
    return _from_table(
        "Diabetes-130: readmission in 30 days", features, rows["readmitted"] == "<30"
    )


def heart_failure(folder: Path) -> Task:
    features, rows = _first_encounters(folder)
    label = rows[list(DIAGNOSES)].eq("428").any(axis=1)
    return _from_table("Diabetes-130: heart failure", features, label)


def breast_cancer(folder: Path) -> Task:
    found = datasets.load_breast_cancer(as_frame=True)
    return _from_table("Wisconsin breast cancer", found.data, found.target)


def digits(folder: Path) -> Task:
    found = datasets.load_digits(as_frame=True)
    return _from_table("Handwritten digits: odd", found.data, found.target % 2)


TASKS = {
    each.__name__: each
    for each in (
        diabetes,
        physionet,
        adult,
        california,
        readmission,
        heart_failure,
        breast_cancer,
        digits,
    )
}


def _first_encounters(folder: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The rivals protect a row, so each patient has one."""
    path = find_table(folder / "diabetes130", "diabetic_data")
    rows = pd.read_csv(path, keep_default_na=False, low_memory=False).rename(columns=str.lower)
    rows = rows.drop_duplicates("patient_nbr").sample(PATIENTS, random_state=0)
    return rows[[*COUNTS, *CATEGORIES]].astype(dict.fromkeys(CATEGORIES, str)), rows


def _from_table(
    name: str,
    features: pd.DataFrame,
    label: pd.Series,
    share: float | None = None,
    declared: bool = False,
) -> Task:
    """A third of the rows test, and `share` or the rest train. Categories are selected privately
    unless they are `declared`.
    """
    table = features.assign(y=label.astype(int))
    training, test = train_test_split(table, test_size=1 / 3, train_size=share, random_state=0)
    text = features.select_dtypes(exclude="number")
    categories = {name: text[name].unique() if declared else None for name in text}

    def release(epsilon: float) -> np.ndarray:
        model = mimicdp.fit(
            training, "y", epsilon, delta=DELTA, categories=categories, confirmed=list(features)
        )
        return model.predict(test).to_numpy()

    parts = [each.drop(columns="y") for each in (training, test)]
    return Task(
        name, *parts, training[["y"]].to_numpy(), test[["y"]].to_numpy(), release, tuple(text)
    )


def _from_source(name: str, folder: Path, source: str, splits: list[str]) -> Task:
    settings = DataSettings(source=source, data_dir=folder / source)
    with tempfile.TemporaryDirectory() as scratch:
        cohort = build.read_cohort(settings, Workspace(Path(scratch), 1, 2000))
    split = cohort.stays["split"]
    training, test = (cohort.only(split.isin(each).to_numpy()) for each in (splits, ["test"]))
    tables = [pd.DataFrame(each.features, columns=each.feature_names) for each in (training, test)]
    release = partial(_release_cohort, training, test)
    return Task(name + DEVELOPMENT, *tables, training.labels, test.labels, release)


def _release_cohort(training: Cohort, test: Cohort, epsilon: float) -> np.ndarray:
    ledger = Budget(epsilon, DELTA).ledger()
    prepared = prepare(training, {}, ledger)
    return special.expit(train(prepared, ledger).logits(prepared.transform, test))
