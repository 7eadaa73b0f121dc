"""What every source hands over to be stored."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from mimicdp.config.data import TableSettings
from mimicdp.core.errors import InputError

SPLITS = ("train", "val", "test")
HELD_OUT_SHARE = 0.15


@dataclass(frozen=True)
class Workspace:
    """A private scratch folder, and the share of the machine that the build may use."""

    folder: Path
    threads: int
    memory_mb: int


@dataclass
class Funnel:
    """How many stays each filter removed."""

    origin: Path
    steps: list[tuple[str, int, int]] = field(default_factory=list)

    def record(self, step: str, remaining: int) -> None:
        before = self.steps[-1][2] if self.steps else remaining
        self.steps.append((step, before - remaining, remaining))
        if not remaining:
            cause = f"the filter '{step}' removed the last {before:,}" if before else "it has no"
            raise InputError(
                f"The cohort from {self.origin} is empty: {cause} stays. "
                "Check that the files are complete and belong together."
            )

    def keep(self, stays: pd.DataFrame, step: str, kept: pd.Series | np.ndarray) -> pd.DataFrame:
        self.record(step, int(kept.sum()))
        return stays[kept]


@dataclass(frozen=True)
class HourlySeries:
    """The last value of each variable in each hour. `stay` holds row numbers of the stays."""

    stay: np.ndarray
    hour: np.ndarray
    values: np.ndarray
    variables: Sequence[str]


@dataclass(frozen=True)
class Extract:
    """A data set, in any row order. `stays` has stay, patient, split and period_length."""

    name: str
    stays: pd.DataFrame
    features: np.ndarray
    feature_names: Sequence[str]
    labels: np.ndarray
    label_names: Sequence[str]
    funnel: Funnel
    dropped: Counter[str] = field(default_factory=Counter)
    series: HourlySeries | None = None
    kind: Literal["multilabel", "multiclass"] = "multilabel"
    image_shape: tuple[int, int, int] | None = None
    synthetic: bool = False
    # Text columns by which results are broken down, a row per stay. They are not in the data's id.
    groups: dict[str, np.ndarray] = field(default_factory=dict)
    table: TableSettings = field(default_factory=TableSettings)  # how a table's cells were read


def has_both_classes(labels: np.ndarray) -> np.ndarray:
    return (labels == 0).any(axis=0) & (labels == 1).any(axis=0)


def stay_table(
    stay: object, split: object, *, patient: object = None, period_length: object = 0.0
) -> pd.DataFrame:
    patient = stay if patient is None else patient
    columns = {"stay": stay, "patient": patient, "split": split, "period_length": period_length}
    table = pd.DataFrame(columns).reset_index(drop=True)
    return table.astype({"stay": str, "patient": str, "split": str, "period_length": float})


def split_by_patient(patient: np.ndarray) -> np.ndarray:
    """Ordering by a hash of the id makes the split independent of the order of the rows."""
    row_patient, ids = pd.factorize(patient)
    hashes = [hashlib.sha256(name.encode()).hexdigest() for name in ids]
    place = (np.argsort(np.argsort(hashes)) + 0.5) / len(ids)
    split = np.digitize(place, [1 - 2 * HELD_OUT_SHARE, 1 - HELD_OUT_SHARE])
    return np.array(SPLITS)[split[row_patient]]
