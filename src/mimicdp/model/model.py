"""A released model and its file. Both hold public settings and noisy answers, and nothing else."""

import json
import os
import zipfile
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mimicdp.config.description import Reading
from mimicdp.core.errors import InputError
from mimicdp.core.files import atomic
from mimicdp.core.migrations import FORMAT_VERSION, upgrade
from mimicdp.data.scoring import feature_matrix
from mimicdp.model.card import model_card
from mimicdp.training.additive.inputs import Scores
from mimicdp.training.additive.recipe import Additive

_DESCRIBED = ("features", "labels", "privacy", "data", "synthetic", "counts")


@dataclass(frozen=True, eq=False)
class ReleasedModel:
    features: list[str] = field(repr=False)
    labels: list[str]
    privacy: dict[str, Any] = field(repr=False)
    data: str
    synthetic: bool
    counts: dict[str, Any]  # noisy: "patients", and "prevalence" by label
    reading: Reading = field(repr=False)
    linear: Additive = field(repr=False)

    def predict(self, table: pd.DataFrame) -> pd.DataFrame:
        """A risk per label for each row, from raw columns."""
        risks = self.linear.risks(feature_matrix(table, self.features, self.reading))
        return pd.DataFrame(risks, index=table.index, columns=self.labels)

    @property
    def coefficients(self) -> pd.DataFrame:
        """Features x labels: the change in log odds for one unit of a feature's score."""
        return pd.DataFrame(self.linear.coefficients, index=self.features, columns=self.labels)

    @property
    def intercepts(self) -> pd.Series:
        return pd.Series(self.linear.intercepts, index=self.labels)

    @property
    def scaling(self) -> pd.DataFrame:
        """How each feature becomes a score."""
        return pd.DataFrame(asdict(self.linear.scores), index=self.features)

    def save(self, path: str | Path) -> None:
        """Write the model, and its card beside it. Neither replaces an existing file."""
        path = Path(path)
        check_destination(path)
        about = {name: getattr(self, name) for name in _DESCRIBED}
        arrays = {
            "format_version": FORMAT_VERSION,
            "release": json.dumps(about | {"reading": self.reading.model_dump(mode="json")}),
            "coefficients": self.linear.coefficients,
            "intercepts": self.linear.intercepts,
            **asdict(self.linear.scores),
        }
        with atomic(card_path(path)) as card, atomic(path) as scratch, scratch.open("wb") as file:
            card.write_text(model_card(self), encoding="utf-8")
            np.savez(file, **arrays)


def card_path(path: Path) -> Path:
    return path.with_name(path.name.removesuffix(".npz") + ".card.html")


def check_destination(path: Path) -> None:
    """A release cannot be made again without spending more, so none is ever overwritten."""
    if path.exists() or (path := card_path(path)).exists():
        raise InputError(f"{path} exists already. Choose another name.")
    folder = nearest_existing(path.parent)
    if not folder.is_dir() or not os.access(folder, os.W_OK | os.X_OK):
        raise InputError(f"{folder} is not a folder that you can write to. Choose another.")


def nearest_existing(path: Path) -> Path:
    return next(each for each in (path.absolute(), *path.absolute().parents) if each.exists())


def load_release(path: Path) -> ReleasedModel:
    try:
        with np.load(path, allow_pickle=False) as stored:
            arrays = dict(stored)
        arrays = upgrade("arrays", path, arrays.pop("format_version"), arrays)
        about = json.loads(str(arrays["release"]))
        scores = Scores(*(arrays[each.name] for each in fields(Scores)))
        return ReleasedModel(
            **{name: about[name] for name in _DESCRIBED},
            reading=Reading(**about["reading"]),
            linear=Additive(scores, arrays["coefficients"], arrays["intercepts"]),
        )
    except InputError:
        raise
    except (zipfile.BadZipFile, EOFError, KeyError, TypeError, ValueError):
        raise InputError(f"{path} is damaged. Restore it from a copy.") from None
