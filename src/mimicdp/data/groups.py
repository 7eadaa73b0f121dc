"""The subgroups that the clinical sources bring: text for each stay, and None where unknown."""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np
import pandas as pd

AGE_LIMITS = (45, 65, 80)
_SEXES = {"f": "female", "m": "male", "female": "female", "male": "male"}
# The first word of an entry such as "ASIAN - CHINESE" -> its group. Any other word is "other".
_ETHNICITIES = {
    **dict.fromkeys(["white", "caucasian"], "white"),
    **dict.fromkeys(["black", "africanamerican"], "black"),
    "hispanic": "hispanic",
    "asian": "asian",
    # "UNKNOWN", "UNABLE TO OBTAIN" and "PATIENT DECLINED TO ANSWER".
    **dict.fromkeys(["unknown", "unable", "patient"], None),
}


def named(values: pd.Series, names: Mapping | None = None) -> np.ndarray:
    text = values if names is None else values.map(names)
    return text.astype(object).where(text.notna(), None).to_numpy()


def sex(text: pd.Series) -> np.ndarray:
    return named(text.astype("string").str.lower(), _SEXES)


def age_bands(years: pd.Series, limits: tuple[int, ...] = AGE_LIMITS) -> np.ndarray:
    middle = [f"{low}-{high - 1}" for low, high in pairwise(limits)]
    bands = [f"under {limits[0]}", *middle, f"{limits[-1]} and over"]
    return named(pd.cut(years, [0, *limits, np.inf], right=False, labels=bands))


def ethnicity(text: pd.Series) -> np.ndarray:
    word = text.astype("string").str.lower().str.extract(r"^([a-z]+)")[0]
    return named(word, {each: _ETHNICITIES.get(each, "other") for each in word.dropna().unique()})


def known(**groups: np.ndarray) -> dict[str, np.ndarray]:
    """Leave out a column that the files do not have."""
    return {name: column for name, column in groups.items() if pd.notna(column).any()}
