"""Which stays the benchmark keeps, and what it calls them."""

import logging

import numpy as np
import pandas as pd

from mimicdp.data import groups
from mimicdp.data.extract import Funnel
from mimicdp.data.mimic.resources import Resources

logger = logging.getLogger(__name__)

ADULT_YEARS = 18
# los has four decimals, which is to within 4.32 s.
LOS_TOLERANCE_SECONDS = 10


def select_cohort(frames: dict[str, pd.DataFrame], funnel: Funnel) -> pd.DataFrame:
    """The named stays, numbered from 0. Later filters leave gaps in their episode numbers."""
    stays = frames["ICUSTAYS"]
    funnel.record("ICU stays", len(stays))
    _check_lengths(stays)
    stays = funnel.keep(stays, "no transfer between wards or units", _stayed_in_place(stays))
    stays = _with_admission_and_patient(stays, frames, funnel)
    stays = funnel.keep(
        stays, "one stay in the admission", ~stays.duplicated("hadm_id", keep=False)
    )
    stays = funnel.keep(stays, f"aged {ADULT_YEARS} or over", _age(stays) >= ADULT_YEARS)
    stays = stays.sort_values(["subject_id", "intime", "outtime", "icustay_id"], ignore_index=True)
    episode = (stays.groupby("subject_id").cumcount() + 1).astype(str)
    stays["stay"] = stays["subject_id"].astype(str) + "_episode" + episode + "_timeseries.csv"
    return stays


def splits(stays: pd.DataFrame, resources: Resources) -> np.ndarray:
    held_out = [resources.test_patients, resources.val_patients]
    return np.select([stays["subject_id"].isin(ids) for ids in held_out], ["test", "val"], "train")


def died_in_hospital(stays: pd.DataFrame) -> pd.Series:
    admission = stays["admittime"], stays["dischtime"]
    return stays["dod"].between(*admission) | stays["deathtime"].between(*admission)


def subgroups(stays: pd.DataFrame) -> dict[str, np.ndarray]:
    return groups.known(
        sex=groups.sex(stays["gender"]),
        age=groups.age_bands(_age(stays)),
        ethnicity=groups.ethnicity(stays["ethnicity"]),
        care_unit=groups.named(stays["first_careunit"]),
    )


def _seconds(later: pd.Series, earlier: pd.Series) -> np.ndarray:
    # In microseconds, as the 300 years of a shifted birth date overflow nanoseconds.
    span = later.to_numpy("datetime64[us]") - earlier.to_numpy("datetime64[us]")
    return span / np.timedelta64(1, "s")


def _stayed_in_place(stays: pd.DataFrame) -> pd.Series:
    same_unit = stays["first_careunit"] == stays["last_careunit"]
    same_ward = stays["first_wardid"] == stays["last_wardid"]
    return same_unit & same_ward & stays["first_careunit"].notna()


def _age(stays: pd.DataFrame) -> pd.Series:
    years = _seconds(stays["intime"], stays["dob"]) / (365 * 86_400)
    return pd.Series(np.where(years < 0, 90, years), stays.index)


def _with_admission_and_patient(
    stays: pd.DataFrame, frames: dict[str, pd.DataFrame], funnel: Funnel
) -> pd.DataFrame:
    joined = stays.merge(frames["ADMISSIONS"], on=["subject_id", "hadm_id"])
    joined = joined.merge(frames["PATIENTS"], on="subject_id")
    funnel.record("listed in ADMISSIONS and PATIENTS", len(joined))
    if unmatched := len(stays) - len(joined):
        logger.warning(
            "%d stays have no row in ADMISSIONS or PATIENTS; one may be incomplete.", unmatched
        )
    return joined


def _check_lengths(stays: pd.DataFrame) -> None:
    error = np.abs(_seconds(stays["outtime"], stays["intime"]) - stays["los"] * 86_400)
    if count := int((error > LOS_TOLERANCE_SECONDS).sum()):
        logger.warning(
            "In ICUSTAYS, los differs from outtime - intime for %d stays; "
            "an export may have rounded the times or los.",
            count,
        )
