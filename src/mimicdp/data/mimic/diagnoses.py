"""ICD-9 codes -> phenotype labels."""

from pathlib import Path

import numpy as np
import pandas as pd

from mimicdp.data.mimic.resources import Resources
from mimicdp.errors import InputError


def check_codes(path: Path, column: pd.Series, resources: Resources) -> None:
    """Refuse codes that were read as numbers on their way here: 0389 and 389 are two diseases."""
    codes = set(column.dropna())
    known = resources.group_of_code.keys()
    stripped = any(code.isdigit() and len(code) < 3 for code in codes) or (
        not any(code.startswith("0") for code in codes)
        and any(known & {"0" + code, "00" + code} for code in codes - known)
    )
    if stripped:
        raise InputError(
            f"{path}: the codes in icd9_code have lost their leading zeros, as happens in a "
            "spreadsheet. Use the original file, or export that column as text."
        )
    if any(not code.isalnum() or code != code.upper() for code in codes):
        raise InputError(
            f"{path}: icd9_code has codes with points or other marks, or in lower case. They must "
            "be text as in the original file, with leading zeros, such as 0389 or V5861."
        )


def phenotype_labels(
    stays: pd.DataFrame, frames: dict[str, pd.DataFrame], resources: Resources
) -> tuple[np.ndarray, np.ndarray]:
    """Stays x phenotypes, and which stays have a diagnosis in the dictionary at all."""
    found = frames["DIAGNOSES_ICD"].dropna()
    found = found[found["icd9_code"].isin(frames["D_ICD_DIAGNOSES"]["icd9_code"])]
    found = found.merge(stays[["subject_id", "hadm_id"]].reset_index(names="row"))
    groups = found["icd9_code"].map(resources.group_of_code)
    if ungrouped := int(groups.isna().sum()):
        raise InputError(
            f"{ungrouped:,} diagnoses have a code that is in D_ICD_DIAGNOSES but in no group of "
            "the phenotype definitions in resources_dir. That file may be truncated; copy it again."
        )
    label = pd.Index(resources.phenotypes).get_indexer(groups)
    labels = np.zeros((len(stays), len(resources.phenotypes)), np.int8)
    labels[found["row"].to_numpy()[label >= 0], label[label >= 0]] = 1
    return labels, stays.index.isin(found["row"])
