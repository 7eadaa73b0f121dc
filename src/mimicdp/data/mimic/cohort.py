"""Which stays the benchmark keeps, and what it calls them."""

import logging

import numpy as np
import pandas as pd

from mimicdp.config.data import Task
from mimicdp.data import groups
from mimicdp.data.cohort import Funnel
from mimicdp.data.mimic.editions import Edition, seconds_between
from mimicdp.data.mimic.published import MORTALITY_HOURS
from mimicdp.data.mimic.resources import Resources
from mimicdp.data.splits import split_by_hash
from mimicdp.data.windows import MARGIN_HOURS

logger = logging.getLogger(__name__)

ADULT_YEARS = 18
# los has four decimals, which is to within 4.32 s.
LOS_TOLERANCE_SECONDS = 10


def select_cohort(
    frames: dict[str, pd.DataFrame], edition: Edition, task: Task, funnel: Funnel
) -> pd.DataFrame:
    """The named stays, numbered from 0. Later filters leave gaps in their episode numbers."""
    stays = frames["ICUSTAYS"]
    funnel.record("ICU stays", len(stays))
    _check_lengths(stays)
    stays = funnel.keep(
        stays, "no transfer between wards or units", _stayed_in_place(stays, edition)
    )
    stays = _with_admission_and_patient(stays, frames, funnel)
    stays = funnel.keep(
        stays, "one stay in the admission", ~stays.duplicated("hadm_id", keep=False)
    )
    stays = stays.assign(age=edition.age(stays))
    stays = funnel.keep(stays, f"aged {ADULT_YEARS} or over", stays["age"] >= ADULT_YEARS)
    stays = stays.sort_values(["subject_id", "intime", "outtime", "icustay_id"], ignore_index=True)
    episode = (stays.groupby("subject_id").cumcount() + 1).astype(str)
    stays["stay"] = stays["subject_id"].astype(str) + "_episode" + episode + "_timeseries.csv"
    stays["period_length"] = MORTALITY_HOURS if task == "mortality" else 24 * stays["los"]
    return stays


def long_enough(stays: pd.DataFrame, task: Task, funnel: Funnel) -> np.ndarray:
    kept = stays["los"].notna().to_numpy()
    funnel.record("length of stay known", int(kept.sum()))
    if task == "mortality":
        kept = (24 * stays["los"] >= MORTALITY_HOURS - MARGIN_HOURS).to_numpy()
        funnel.record("stayed 48 hours", int(kept.sum()))
    return kept


def splits(stays: pd.DataFrame, resources: Resources) -> np.ndarray:
    if resources.held_out is None:
        return split_by_hash(stays["subject_id"])
    listed = [stays["subject_id"].isin(ids) for ids in resources.held_out.values()]
    return np.select(listed, list(resources.held_out), "train")


def subgroups(stays: pd.DataFrame) -> dict[str, np.ndarray]:
    text = stays.reindex(columns=["gender", "ethnicity"])
    return groups.known(
        sex=groups.sex(text["gender"]),
        age=groups.age_bands(stays["age"]),
        ethnicity=groups.ethnicity(text["ethnicity"]),
        care_unit=groups.named(stays["first_careunit"]),
    )


def _stayed_in_place(stays: pd.DataFrame, edition: Edition) -> np.ndarray:
    same = [stays[f"first_{place}"] == stays[f"last_{place}"] for place in edition.places]
    return np.logical_and.reduce([*same, stays["first_careunit"].notna()])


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
    error = np.abs(seconds_between(stays["intime"], stays["outtime"]) - stays["los"] * 86_400)
    if count := int((error > LOS_TOLERANCE_SECONDS).sum()):
        logger.warning(
            "In ICUSTAYS, los differs from outtime - intime for %d stays; "
            "an export may have rounded the times or los.",
            count,
        )
