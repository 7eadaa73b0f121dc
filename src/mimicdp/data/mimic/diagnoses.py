"""ICD codes -> phenotype labels."""

import logging
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

from mimicdp.core.errors import InputError
from mimicdp.data.mimic.editions import Edition
from mimicdp.data.mimic.resources import Phenotypes

logger = logging.getLogger(__name__)

# Codes newer than the ICD-10 groups that extend no listed code -> the one that they replaced.
# Pneumonia from COVID-19 was "other viral pneumonia". U071, the infection itself, has no entry:
# it says nothing of the lungs, and pneumonia or respiratory failure is coded beside it.
FORMER_CODES = {"J1282": "J1289"}
_FIX = "That file may be truncated; copy it again."


def check_codes(path: Path, frame: pd.DataFrame, phenotypes: Phenotypes, edition: Edition) -> None:
    """Refuse codes that were read as numbers on their way here: 0389 and 389 are two diseases."""
    frame, known = _with_version(frame), phenotypes.of_icd9.keys()
    column = "icd_code" if edition.has_icd10 else "icd9_code"
    if not frame["icd_version"].isin([9, 10]).all():
        raise InputError(f"{path}: icd_version must be 9 or 10. Use the original file.")
    codes = set(frame["icd_code"][frame["icd_version"] == 9])
    stripped = any(code.isdigit() and len(code) < 3 for code in codes) or (
        not any(code.startswith("0") for code in codes)
        and any(known & {"0" + code, "00" + code} for code in codes - known)
    )
    if stripped:
        raise InputError(
            f"{path}: the codes in {column} have lost their leading zeros, as happens in a "
            "spreadsheet. Use the original file, or export that column as text."
        )
    if any(not code.isalnum() or code != code.upper() for code in set(frame["icd_code"])):
        raise InputError(
            f"{path}: {column} has codes with points or other marks, or in lower case. They must "
            "be text as in the original file, with leading zeros, such as 0389 or V5861."
        )


def phenotype_labels(
    stays: pd.DataFrame, frames: dict[str, pd.DataFrame], phenotypes: Phenotypes, edition: Edition
) -> tuple[np.ndarray, np.ndarray, Counter[str]]:
    """Stays x phenotypes; which stays have a diagnosis in the dictionary; those left unused."""
    listed = _with_version(frames["DIAGNOSES_ICD"])
    listed = listed.merge(stays[["subject_id", "hadm_id"]].reset_index(names="row"))
    found = listed.merge(_with_version(frames["D_ICD_DIAGNOSES"]).drop_duplicates())
    is_icd9 = found["icd_version"] == 9
    icd10 = {code: _icd10_group(code, phenotypes) for code in set(found["icd_code"][~is_icd9])}
    groups = np.where(
        is_icd9, found["icd_code"].map(phenotypes.of_icd9), found["icd_code"].map(icd10)
    )
    _check_icd9_groups(int(pd.isna(groups[is_icd9]).sum()), edition)
    label = pd.Index(phenotypes.names).get_indexer(groups)
    labels = np.zeros((len(stays), len(phenotypes.names)), np.int8)
    labels[found["row"].to_numpy()[label >= 0], label[label >= 0]] = 1
    unused = {
        "Diagnoses not in the dictionary": len(listed) - len(found),
        "ICD-9 diagnoses in no phenotype": int((is_icd9 & (label < 0)).sum()),
        "ICD-10 diagnoses in no phenotype": int((~is_icd9 & (label < 0)).sum()),
    }
    return labels, stays.index.isin(found["row"]), Counter(unused if phenotypes.of_icd10 else {})


def _with_version(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.assign(icd_version=frame.get("icd_version", 9)).dropna()


def _icd10_group(code: str, phenotypes: Phenotypes) -> str | None:
    """A code newer than the groups is mostly a subdivision of an older one, as I4811 is of I481."""
    candidates = [code, FORMER_CODES.get(code), *(code[:n] for n in range(len(code) - 1, 2, -1))]
    return next(filter(None, map(phenotypes.of_icd10.get, filter(None, candidates))), None)


def _check_icd9_groups(ungrouped: int, edition: Edition) -> None:
    """The groups take every code of MIMIC-III's dictionary. A later dictionary may have more."""
    message = (
        f"{ungrouped:,} diagnoses have a code that is in D_ICD_DIAGNOSES but in no group of "
        f"the phenotype definitions in resources_dir. {_FIX}"
    )
    if ungrouped and not edition.has_icd10:
        raise InputError(message)
    if ungrouped:
        logger.warning(message)
