"""The administrative tables and resource files of the invented hospital."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import yaml

from mimicdp.config.sources import DEFINITIONS, ITEM_MAP
from mimicdp.data.mimic.published import MARKER, PREVALENCE
from mimicdp.data.synthetic.events import OTHER_ITEMS
from mimicdp.data.synthetic.patients import CODES, DAY, HOUR, Stays
from mimicdp.data.synthetic.signs import SIGNS

AFTERCARE_CODE, UNLISTED_CODE = "V5861", "V9999"
HELD_OUT_SHARE = 0.15
_GROUP_OF_CODE = {**dict(zip(CODES, PREVALENCE, strict=True)), AFTERCARE_CODE: "Aftercare"}


def draw_records(rng: np.random.Generator, stays: Stays) -> dict[str, pa.Table]:
    ids = {"SUBJECT_ID": stays.patient, "HADM_ID": stays.admission}
    discharge = stays.intime + stays.seconds + rng.integers(HOUR, 9 * DAY, len(stays))
    admissions = {
        "ADMITTIME": _times(stays.intime - rng.integers(0, DAY, len(stays))),
        "DISCHTIME": _times(discharge),
        "DEATHTIME": _times(discharge, stays.died),
    }
    return {
        "PATIENTS": _patients(rng, stays, discharge),
        "ADMISSIONS": pa.table(ids | admissions),
        "ICUSTAYS": pa.table(ids | _icu_columns(rng, stays)),
        "DIAGNOSES_ICD": _diagnoses(rng, stays),
    }


def code_dictionary() -> pa.Table:
    return pa.table({"ICD9_CODE": [*_GROUP_OF_CODE], "LONG_TITLE": [*_GROUP_OF_CODE.values()]})


def write_resources(rng: np.random.Generator, patients: np.ndarray, folder: Path) -> None:
    (folder / MARKER).write_text("mimicdp invented every patient in this folder.\n")
    _item_map().to_csv(folder / f"{ITEM_MAP}.csv", index=False)
    groups = {
        name: {"use_in_benchmark": name in PREVALENCE, "type": "unknown", "id": n, "codes": [code]}
        for n, (code, name) in enumerate(_GROUP_OF_CODE.items(), 1)
    }
    (folder / DEFINITIONS).write_text(yaml.safe_dump(groups))
    rank = rng.permutation(len(patients)) / len(patients)
    test, val = rank < HELD_OUT_SHARE, rank < 2 * HELD_OUT_SHARE
    for name, rows in [("testset", np.c_[patients, test]), ("valset", np.c_[patients, val][~test])]:
        pd.DataFrame(rows).to_csv(folder / f"{name}.csv", header=False, index=False)


def _times(seconds: np.ndarray, known: np.ndarray | None = None) -> pa.Array:
    return pa.array(seconds.astype("datetime64[s]"), mask=None if known is None else ~known)


def _patients(rng: np.random.Generator, stays: Stays, discharge: np.ndarray) -> pa.Table:
    patients, first, visits = np.unique(stays.patient, return_index=True, return_counts=True)
    last = first + visits - 1
    age = rng.integers(16, 95, len(patients))
    # As in MIMIC-III, the very old appear to be 300.
    birthday = stays.intime[first] // DAY - np.where(age > 89, 300, age) * 365 - 100
    return pa.table(
        {
            "SUBJECT_ID": patients,
            "GENDER": rng.choice(["F", "M"], len(patients)),
            "DOB": _times(birthday * DAY),
            "DOD": _times(discharge[last] // DAY * DAY, stays.died[last]),
        }
    )


def _icu_columns(rng: np.random.Generator, stays: Stays) -> dict[str, np.ndarray | pa.Array]:
    unit = rng.choice(["MICU", "SICU", "CCU"], len(stays))
    ward = rng.integers(1, 50, len(stays))
    return {
        "ICUSTAY_ID": stays.icustay,
        "DBSOURCE": np.where(stays.metavision, "metavision", "carevue"),
        "FIRST_CAREUNIT": unit,
        "LAST_CAREUNIT": unit,
        "FIRST_WARDID": ward,
        "LAST_WARDID": ward + (rng.random(len(stays)) < 0.04),
        "INTIME": _times(stays.intime),
        "OUTTIME": _times(stays.intime + stays.seconds),
        "LOS": np.round(stays.seconds / DAY, 4),
    }


def _diagnoses(rng: np.random.Generator, stays: Stays) -> pa.Table:
    others = rng.random((len(stays), 2)) < [0.9, 0.1]
    stay, code = np.nonzero(np.column_stack([stays.phenotypes, others]))
    return pa.table(
        {
            "SUBJECT_ID": stays.patient[stay],
            "HADM_ID": stays.admission[stay],
            "SEQ_NUM": np.arange(len(stay)) - np.searchsorted(stay, stay) + 1,
            "ICD9_CODE": np.array([*CODES, AFTERCARE_CODE, UNLISTED_CODE])[code],
        }
    )


def _item_map() -> pd.DataFrame:
    ready = {
        (sign.variable, "ready", charting.item, f"Item {charting.item}", 1)
        for sign in SIGNS
        for charting in (sign.carevue, sign.metavision)
        if charting is not None
    }
    unselected = [("Other", "verify", item, f"Item {item}", 1) for item in OTHER_ITEMS.values()]
    columns = ["LEVEL2", "STATUS", "ITEMID", "MIMIC LABEL", "COUNT"]
    return pd.DataFrame(sorted(ready) + unselected, columns=columns)
