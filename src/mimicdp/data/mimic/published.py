"""Telling the full releases and the demos from anything else, by their known figures.

A file cut at the end of a line reads without error; only its counts give it away.
"""

import logging
from collections.abc import Mapping

import numpy as np
import pandas as pd

from mimicdp.config.data import Task
from mimicdp.data.mimic.variables import HEART_RATE

logger = logging.getLogger(__name__)

MARKER = "SYNTHETIC.txt"
SYNTHETIC_NAME = "Synthetic hospital"
MORTALITY_HOURS = 48.0
MORTALITY_LABEL = "In-hospital mortality"

# Each phenotype's share of the training stays of the full release (Harutyunyan et al., 2019).
PREVALENCE = {
    "Acute and unspecified renal failure": 0.214,
    "Acute cerebrovascular disease": 0.075,
    "Acute myocardial infarction": 0.103,
    "Cardiac dysrhythmias": 0.321,
    "Chronic kidney disease": 0.134,
    "Chronic obstructive pulmonary disease and bronchiectasis": 0.131,
    "Complications of surgical procedures or medical care": 0.207,
    "Conduction disorders": 0.072,
    "Congestive heart failure; nonhypertensive": 0.268,
    "Coronary atherosclerosis and other heart disease": 0.322,
    "Diabetes mellitus with complications": 0.095,
    "Diabetes mellitus without complication": 0.193,
    "Disorders of lipid metabolism": 0.291,
    "Essential hypertension": 0.419,
    "Fluid and electrolyte disorders": 0.269,
    "Gastrointestinal hemorrhage": 0.072,
    "Hypertension with complications and secondary hypertension": 0.133,
    "Other liver diseases": 0.089,
    "Other lower respiratory disease": 0.051,
    "Other upper respiratory disease": 0.040,
    "Pleurisy; pneumothorax; pulmonary collapse": 0.087,
    "Pneumonia (except that caused by tuberculosis or sexually transmitted disease)": 0.139,
    "Respiratory failure; insufficiency; arrest (adult)": 0.181,
    "Septicemia (except in labor)": 0.143,
    "Shock": 0.078,
}
PREVALENCE_TOLERANCE = 0.002

_SHARED = {"D_ICD_DIAGNOSES rows": 14_567, "selected items": 114}
_FULL = {"CHARTEVENTS rows": 330_712_483, "LABEVENTS rows": 27_854_055, **_SHARED}
_DEMO = {"CHARTEVENTS rows": 758_355, "LABEVENTS rows": 76_074, "DIAGNOSES_ICD rows": 1_761}
_STAY_FIGURES = ("training and validation stays", "test stays")
_FULL_STAYS = {"phenotyping": (35_621, 6_281), "mortality": (17_903, 3_236)}
_DEMO_STAYS = {"phenotyping": (95, 18), "mortality": (46, 11)}
_DEMO_PATIENTS = 100
_IV_SHARED = {"selected items": 120, "ICD-10 codes": 1_967}
_IV_DEMO = {
    "CHARTEVENTS rows": 668_862,
    "LABEVENTS rows": 107_727,
    "DIAGNOSES_ICD rows": 4_506,
    "D_ICD_DIAGNOSES rows": 109_775,
    "ICUSTAYS rows": 140,
    "ADMISSIONS rows": 275,
    "PATIENTS rows": 100,
}
# The counts are those of validate.sql in mimic-code (MIT Laboratory for Computational Physiology).
_IV_TABLES = ("PATIENTS rows", "ICUSTAYS rows", "LABEVENTS rows", "CHARTEVENTS rows")
_IV_VERSIONS = {
    "2.2": dict(zip(_IV_TABLES, (299_712, 73_181, 118_171_367, 313_645_063), strict=True)),
    "3.1": dict(zip(_IV_TABLES, (364_627, 94_458, 158_374_764, 432_997_491), strict=True)),
}
# Every stay of MIMIC-IV's demo has this variable.
CHARTED = HEART_RATE
MAX_UNCHARTED_SHARE = 0.02


def release_name(
    counts: Mapping[str, int], stays: pd.DataFrame, labels: pd.DataFrame, task: Task
) -> str:
    """The name for figures. Every difference from the nearest known release is a warning."""
    is_test = (stays["split"] == "test").to_numpy()
    found = {**counts, **dict(zip(_STAY_FIGURES, (sum(~is_test), sum(is_test)), strict=True))}
    if stays["patient"].nunique() <= _DEMO_PATIENTS:
        expected = _DEMO | _SHARED | dict(zip(_STAY_FIGURES, _DEMO_STAYS[task], strict=True))
        if _agrees(found, expected, "the demo"):
            return "MIMIC-III demo"
    else:
        expected = _FULL | dict(zip(_STAY_FIGURES, _FULL_STAYS[task], strict=True))
        same_counts = _agrees(found, expected, "the full release")
        if (task == "mortality" or _same_prevalence(labels[~is_test])) and same_counts:
            return "MIMIC-III"
    return "MIMIC-III (partial or altered)"


def mimic_iv_name(counts: Mapping[str, int], charted: np.ndarray) -> str:
    """The name for figures. A version is known by the size of any one table, and must then have
    all of its counts. `charted` is each stay's number of heart rates."""
    altered = "MIMIC-IV (partial or altered)"
    if counts["PATIENTS rows"] <= _DEMO_PATIENTS:
        return "MIMIC-IV demo" if _agrees(counts, _IV_DEMO | _IV_SHARED, "the demo") else altered
    for version, expected in _IV_VERSIONS.items():
        if any(counts.get(table) == rows for table, rows in expected.items()):
            name = f"MIMIC-IV {version}"
            return name if _agrees(counts, expected | _IV_SHARED, name) else altered
    logger.warning(
        "This is neither version %s of MIMIC-IV, so a table that was cut short cannot be told by "
        "its number of rows. Check the files against the published checksums.",
        " nor ".join(_IV_VERSIONS),
    )
    if (share := np.mean(charted == 0)) > MAX_UNCHARTED_SHARE:
        logger.warning(
            "%.0f%% of the stays have no heart rate. CHARTEVENTS may be cut short.", 100 * share
        )
        return altered
    return "MIMIC-IV (unknown version)" if _agrees(counts, _IV_SHARED, "the benchmark") else altered


def _agrees(found: Mapping[str, int], expected: Mapping[str, int], release: str) -> bool:
    differences = [
        f"{found[figure]:,} {figure} instead of {count:,}"
        for figure, count in expected.items()
        if figure in found and found[figure] != count
    ]
    if differences:
        logger.warning(
            "This is not %s as published, unless a file is cut short: it has %s.",
            release,
            "; ".join(differences),
        )
    return not differences


def _same_prevalence(labels: pd.DataFrame) -> bool:
    gaps = (labels.mean() - pd.Series(PREVALENCE)).abs().fillna(np.inf)
    if count := int((gaps > PREVALENCE_TOLERANCE).sum()):
        logger.warning(
            "The training prevalence of %d labels differs from the published one, most of all "
            "for %s.",
            count,
            gaps.idxmax(),
        )
    return not count
