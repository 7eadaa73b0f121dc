"""A source's raw files -> rows to be scored. They need no labels, splits or smallest size."""

from collections.abc import Sequence
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Self

import numpy as np
import pandas as pd

from mimicdp.config.data import DataSettings
from mimicdp.config.sources import SOURCES
from mimicdp.core.errors import InputError
from mimicdp.data.extract import HourlySeries, Workspace
from mimicdp.data.locations import data_location


@dataclass(frozen=True)
class Rows:
    """Each stay has the name and the unscaled features that it would have in training."""

    stay: np.ndarray
    patient: np.ndarray
    period_length: np.ndarray
    features: np.ndarray
    feature_names: Sequence[str]
    series: HourlySeries | None = None

    @classmethod
    def of(
        cls,
        stays: pd.DataFrame,
        features: np.ndarray,
        names: Sequence[str],
        series: HourlySeries | None = None,
    ) -> Self:
        stay, patient, hours = (
            stays[key].to_numpy() for key in ("stay", "patient", "period_length")
        )
        return cls(stay, patient, hours, features, names, series)


def read_rows(settings: DataSettings, workspace: Workspace) -> Rows:
    """Read data_dir as the source would for its task. The source's record must have `rows`."""
    if not (path := data_location(settings)).exists():
        raise InputError(f"{path} does not exist.")
    return resolve_name(SOURCES[settings.source].rows)(settings, workspace)
