"""The rows that a source hands over, whether for research, for a release or for scoring."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, NamedTuple, Protocol

import numpy as np
import pandas as pd

from mimicdp.config.description import Reading
from mimicdp.core.columns import Column, names_of
from mimicdp.core.errors import InputError


@dataclass(frozen=True)
class Purpose:
    """What the rows are read for."""

    labelled: bool = True
    # For a release: no patient may change how another's rows are read, and no column is chosen.
    private: bool = False
    # For scoring: those of the model. The rows then need no split and no smallest number.
    columns: Sequence[Column] | None = None
    # For releasing or scoring a model that reads the hourly series.
    hourly: bool = False


RESEARCH, RELEASE = Purpose(), Purpose(private=True)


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

    def only(self, kept: np.ndarray) -> "HourlySeries":
        """The series of the kept stays, numbered as they are once the others are gone."""
        rows = kept[self.stay]
        stay = (np.cumsum(kept) - 1)[self.stay[rows]]
        return HourlySeries(stay, self.hour[rows], self.values[rows], self.variables)


class Encoded(NamedTuple):
    features: np.ndarray
    columns: Sequence[Column]
    series: HourlySeries | None = None


class Vocabulary(Protocol):
    """Names of which only some become features: a column's categories, or measured variables.

    Which names occur depends on the patients, so a release chooses among them by noisy votes.
    """

    @property
    def most_names(self) -> int:
        """How many names are kept, at most."""

    @property
    def votes_per_patient(self) -> int:
        """For how many names a patient may vote, once each."""

    def votes(self, owners: np.ndarray) -> Mapping[str, int]:
        """How many patients vote for each name. A vote depends on that patient's rows alone."""

    def only(self, kept: np.ndarray) -> "Vocabulary": ...

    def encode(self, names: Sequence[str]) -> Encoded: ...


@dataclass(frozen=True)
class Cohort:
    """Rows in any order, with their unscaled features.

    `stays` has the columns stay, patient, split and period_length. Features and labels are NaN
    where they are unknown.
    """

    name: str
    stays: pd.DataFrame
    features: np.ndarray
    columns: Sequence[Column]
    labels: np.ndarray
    label_names: Sequence[str]
    funnel: Funnel
    dropped: Counter[str] = field(default_factory=Counter)
    series: HourlySeries | None = None
    kind: Literal["multilabel", "multiclass"] = "multilabel"
    image_shape: tuple[int, int, int] | None = None
    synthetic: bool = False
    # Text columns by which results are broken down. They are not in the data's id.
    groups: Mapping[str, np.ndarray] = field(default_factory=dict)
    reading: Reading = field(default_factory=Reading)
    # Features that are still to be chosen; see `encoded`.
    vocabularies: Mapping[str, Vocabulary] = field(default_factory=dict)
    # The input's own columns of stay and patient ids, which are written beside scores.
    ids: Mapping[str, np.ndarray] = field(default_factory=dict)
    # The best id that the input has. A position is no id: removing a row would shift the others'.
    identified_by: Literal["patient", "stay", "position"] = "stay"
    # Whether a row is in the test split follows from its own patient's id or file, and no other's.
    declares_test: bool = True

    def __len__(self) -> int:
        return len(self.stays)

    @property
    def feature_names(self) -> list[str]:
        return names_of(self.columns)

    @property
    def owners(self) -> np.ndarray:
        """A number for each row, from 0, that is equal for the rows of one patient."""
        if self.identified_by != "patient":
            return np.arange(len(self))
        return pd.factorize(self.stays["patient"])[0]

    def only(self, kept: np.ndarray) -> "Cohort":
        """The rows at which `kept` is true."""
        return replace(
            self,
            stays=self.stays[kept].reset_index(drop=True),
            features=self.features.T.compress(kept, axis=1).T,
            labels=self.labels[kept],
            series=self.series and self.series.only(kept),
            groups={name: column[kept] for name, column in self.groups.items()},
            vocabularies={name: each.only(kept) for name, each in self.vocabularies.items()},
            ids={name: column[kept] for name, column in self.ids.items()},
        )

    def encoded(self, chosen: Mapping[str, Sequence[str]]) -> "Cohort":
        """With the features of the names chosen from each vocabulary, after those that it has."""
        parts = [Encoded(self.features, self.columns, self.series)]
        parts += [self.vocabularies[name].encode(names) for name, names in chosen.items()]
        features = np.vstack([part.features.T for part in parts]).T if chosen else self.features
        return replace(
            self,
            features=features,
            columns=[column for part in parts for column in part.columns],
            series=next((part.series for part in parts if part.series), None),
            vocabularies={},
        )


def has_both_classes(labels: np.ndarray) -> np.ndarray:
    return (labels == 0).any(axis=0) & (labels == 1).any(axis=0)


def no_labels(rows: int) -> np.ndarray:
    return np.empty((rows, 0), np.int8)


def stay_table(
    stay: object, split: object, *, patient: object = None, period_length: object = 0.0
) -> pd.DataFrame:
    patient = stay if patient is None else patient
    columns = {"stay": stay, "patient": patient, "split": split, "period_length": period_length}
    table = pd.DataFrame(columns).reset_index(drop=True)
    return table.astype({"stay": str, "patient": str, "split": str, "period_length": float})
