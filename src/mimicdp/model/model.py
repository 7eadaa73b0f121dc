"""A trained model, whether from research or from a release."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy import special

from mimicdp.config.description import Reading
from mimicdp.core.arrays import array_bytes
from mimicdp.core.calibration import Calibration
from mimicdp.core.columns import names_of
from mimicdp.core.files import create_all
from mimicdp.data.cohort import Cohort
from mimicdp.data.transform import Transform
from mimicdp.model.card import model_card
from mimicdp.model.destination import card_path, check_destination
from mimicdp.model.new_rows import as_frame, read_frame
from mimicdp.training.additive.predictor import Additive

if TYPE_CHECKING:
    from mimicdp.model.network import Network

# The fields that a model's file holds as they are, in JSON.
DESCRIBED = ("labels", "privacy", "data", "synthetic", "counts", "about")


@dataclass(frozen=True, eq=False)
class Model:
    """Scores new rows. It may be shared only if `privacy["epsilon"]` is not None."""

    transform: Transform = field(repr=False)
    predictor: "Additive | Network" = field(repr=False)
    calibration: Calibration = field(repr=False)
    labels: list[str]
    privacy: dict[str, Any] = field(repr=False)
    data: str
    synthetic: bool
    reading: Reading = field(repr=False)
    # Of a release, the noisy "patients" and "prevalence" by label.
    counts: dict[str, Any] = field(default_factory=dict, repr=False)
    # Where it came from: a research model's study, or what a release's card says besides.
    about: dict[str, Any] = field(default_factory=dict, repr=False)

    @property
    def features(self) -> list[str]:
        return names_of(self.transform.columns)

    @property
    def is_released(self) -> bool:
        return self.privacy["epsilon"] is not None

    @property
    def accuracy(self) -> dict[str, dict[str, Any]] | None:
        """Each label's private AUC and calibration curve, if a release measured them."""
        return self.about.get("accuracy")

    @property
    def scaling(self) -> pd.DataFrame:
        """How each feature becomes a score. The scale of a feature that is left out is infinite."""
        each = self.transform
        scale = np.divide(1, each.factor, np.full(len(each.factor), np.inf), where=each.factor != 0)
        parts = {"logarithmic": each.logarithmic, "centre": each.centre, "scale": scale}
        return pd.DataFrame(parts | {"limit": each.limit}, index=self.features)

    @property
    def coefficients(self) -> pd.DataFrame:
        """Features x labels: the change in log odds for one unit of a feature's score.

        In an additive model, each variable's curve comes on top of this straight line.
        """
        values = self._additive.coefficients * self.calibration.slope
        return pd.DataFrame(values, index=self.features, columns=self.labels)

    @property
    def intercepts(self) -> pd.Series:
        return pd.Series(self.calibration.apply(self._additive.intercepts), index=self.labels)

    @property
    def _additive(self) -> Additive:
        if not isinstance(self.predictor, Additive):
            raise AttributeError("A neural network has no coefficients or intercepts.")
        return self.predictor

    def predict(
        self,
        rows: pd.DataFrame | pd.Series | dict[str, Any],
        *,
        confirmed: Sequence[str] | str = (),
    ) -> pd.DataFrame:
        """A risk for each row and label, from a table's raw rows or from ready features.

        A Series or a dict of single values is one row. An LSTM takes the columns of
        series.parquet, and its result is indexed by stay. `confirmed` names the columns in which
        a value such as 999 is a true one, and no code for a missing value.
        """
        cohort = read_frame(
            self, frame := as_frame(rows), [confirmed] if isinstance(confirmed, str) else confirmed
        )
        index = pd.Index(cohort.stays["stay"]) if self.predictor.hourly else frame.index
        return pd.DataFrame(self.risks(cohort), index=index, columns=self.labels)

    def risks(self, cohort: Cohort) -> np.ndarray:
        """Rows x labels, for a cohort that has this model's features."""
        if not len(cohort):
            return np.empty((0, len(self.labels)))
        logits = self.calibration.apply(self.predictor.logits(self.transform, cohort))
        return special.softmax(logits, 1) if self.predictor.multiclass else special.expit(logits)

    def save(self, path: str | Path) -> None:
        """Write the model and, for a release, its card beside it. Neither replaces a file."""
        path = Path(path)
        check_destination(path, with_card=self.is_released)
        files = {path: array_bytes(self._arrays())}
        if self.is_released:
            files[card_path(path)] = model_card(self).encode()
        create_all(files, private=not self.is_released)

    def _arrays(self) -> dict[str, Any]:
        """What the file holds. mimicdp.model.loading reads it back."""
        transform = {**vars(self.transform)}
        description = {name: getattr(self, name) for name in DESCRIBED} | {
            "columns": [asdict(column) for column in transform.pop("columns")],
            "reading": self.reading.model_dump(mode="json", exclude_defaults=True),
            "network": None if isinstance(self.predictor, Additive) else self.predictor.described(),
        }
        parts = {
            "transform": transform,
            "calibration": vars(self.calibration),
            "predictor": self.predictor.arrays(),
        }
        named = {f"{part}/{name}": parts[part][name] for part in parts for name in parts[part]}
        return {"model": json.dumps(description), **named}
