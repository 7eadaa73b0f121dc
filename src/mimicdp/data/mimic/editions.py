"""All that differs between MIMIC-III and MIMIC-IV: tables, columns, items and rules."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from mimicdp.data.mimic.variables import DIASTOLIC, GLUCOSE, REFILL, TEMPERATURE

# Table -> column -> the SQL that reads it, in which {0} is the column's name.
Columns = Mapping[str, Mapping[str, str]]
_NUMBER = "as_id({0}, '{0}')"
_ID = f"needed({_NUMBER}, '{{0}}')"
_TIME = "as_time({0}, '{0}')"
_KNOWN_TIME = f"needed({_TIME}, '{{0}}')"
_DATE = "as_date({0}, '{0}')"
TEXT = "CASE WHEN NOT is_blank({0}) THEN trim({0}) END"
_ADMISSION = {"subject_id": _ID, "hadm_id": _ID}
_STAY = {
    **_ADMISSION,
    **dict.fromkeys(["first_careunit", "last_careunit", "los"], TEXT),
    "intime": _KNOWN_TIME,
    "outtime": _TIME,
}
# A column's name in one edition -> its name in our code.
COMMON_NAMES = {"stay_id": "icustay_id", "icd9_code": "icd_code", "race": "ethnicity"}
# The columns for subgroups alone, which an export may have left out. MIMIC-IV 2.0 renamed one.
SUBGROUP_COLUMNS = {"PATIENTS": ["gender"], "ADMISSIONS": ["ethnicity", "race"]}


@dataclass(frozen=True)
class Events:
    """An event table: the column of its stay ids, if it has one, and the SQL for its values."""

    stay_id: str | None
    value: str = "value"
    more_columns: tuple[str, ...] = ()

    @property
    def columns(self) -> list[str]:
        shared = ["subject_id", "hadm_id", "charttime", "itemid", "value", "valueuom"]
        return [*shared, *filter(None, [self.stay_id]), *self.more_columns]


@dataclass(frozen=True)
class Edition:
    name: str
    source: str
    folders: tuple[str, ...]  # where tables may be, besides data_dir itself
    for_features: Columns
    for_labels: Columns
    events: Mapping[str, Events]  # smallest first, so that a shared fault shows early
    places: tuple[str, ...]  # a stay whose first and last of these differ is a transfer
    age: Callable[[pd.DataFrame], pd.Series]
    died: Callable[[pd.DataFrame], pd.Series]
    own_columns: frozenset[str]  # those that the other edition never has
    has_official_splits: bool
    has_icd10: bool = False
    sums_coma_total: bool = False
    more_items: Mapping[int, str] = field(default_factory=dict)  # beyond the benchmark's map

    def small_tables(self, *, labelled: bool) -> Columns:
        extra = self.for_labels if labelled else {}
        names = dict.fromkeys([*self.for_features, *extra])
        return {name: {**self.for_features.get(name, {}), **extra.get(name, {})} for name in names}


def seconds_between(earlier: pd.Series, later: pd.Series) -> np.ndarray:
    # In microseconds, as the 300 years of a shifted birth date overflow nanoseconds.
    span = later.to_numpy("datetime64[us]") - earlier.to_numpy("datetime64[us]")
    return span / np.timedelta64(1, "s")


def _age_from_birth_date(stays: pd.DataFrame) -> pd.Series:
    years = seconds_between(stays["dob"], stays["intime"]) / (365 * 86_400)
    return pd.Series(np.where(years < 0, 90, years), stays.index)


def _age_from_anchor(stays: pd.DataFrame) -> pd.Series:
    return stays["anchor_age"] + stays["admittime"].dt.year - stays["anchor_year"]


def _died_before_discharge(stays: pd.DataFrame) -> pd.Series:
    admission = stays["admittime"], stays["dischtime"]
    return stays["dod"].between(*admission) | stays["deathtime"].between(*admission)


MIMIC_III = Edition(
    name="MIMIC-III",
    source="mimic3",
    folders=(),
    for_features={
        "PATIENTS": {"subject_id": _ID, "dob": _DATE},
        "ADMISSIONS": _ADMISSION,
        "ICUSTAYS": {**_STAY, "icustay_id": _ID, "first_wardid": _NUMBER, "last_wardid": _NUMBER},
    },
    for_labels={
        "PATIENTS": {"dod": _DATE},
        "ADMISSIONS": dict.fromkeys(["admittime", "dischtime", "deathtime"], _TIME),
        "DIAGNOSES_ICD": {**_ADMISSION, "icd9_code": TEXT},
        "D_ICD_DIAGNOSES": {"icd9_code": TEXT},
    },
    events={
        "OUTPUTEVENTS": Events("icustay_id"),
        "LABEVENTS": Events(None),
        "CHARTEVENTS": Events("icustay_id"),
    },
    places=("careunit", "wardid"),
    age=_age_from_birth_date,
    died=_died_before_discharge,
    own_columns=frozenset({"dob", "icustay_id", "icd9_code"}),
    has_official_splits=True,
)

MIMIC_IV = Edition(
    name="MIMIC-IV",
    source="mimic4",
    folders=("hosp", "icu", "core"),
    for_features={
        "PATIENTS": {"subject_id": _ID, "anchor_age": _NUMBER, "anchor_year": _NUMBER},
        "ADMISSIONS": {**_ADMISSION, "admittime": _KNOWN_TIME},
        "ICUSTAYS": {**_STAY, "stay_id": _ID},
    },
    for_labels={
        "ADMISSIONS": {"hospital_expire_flag": TEXT},
        "DIAGNOSES_ICD": {**_ADMISSION, "icd_code": TEXT, "icd_version": _ID},
        "D_ICD_DIAGNOSES": {"icd_code": TEXT, "icd_version": _ID},
    },
    events={
        # De-identification has blanked the text of many results, and left their number.
        "LABEVENTS": Events(
            None, "if(is_blank(value) OR value = '___', valuenum, value)", ("valuenum",)
        ),
        # Capillary refill is "Normal <3 Seconds", which the benchmark knows as "Normal <3 secs".
        "CHARTEVENTS": Events("stay_id", "replace(value, '3 Seconds', '3 secs')"),
    },
    places=("careunit",),
    age=_age_from_anchor,
    died=lambda stays: stays["hospital_expire_flag"] == 1,
    own_columns=frozenset({"anchor_age", "stay_id", "icd_version"}),
    has_official_splits=False,
    has_icd10=True,
    sums_coma_total=True,
    more_items={
        223951: REFILL,  # right
        224308: REFILL,  # left
        227242: DIASTOLIC,  # manual, right
        226329: TEMPERATURE,  # of the blood
        52027: GLUCOSE,
        52569: GLUCOSE,
    },
)

EDITIONS = (MIMIC_III, MIMIC_IV)
