"""Diabetes 130-US Hospitals: 101,766 encounters, labelled with 25 common diagnoses."""

import logging
from pathlib import Path

import numpy as np
import pandas as pd

from mimicdp.config.data import DataSettings
from mimicdp.core.columns import Column
from mimicdp.core.errors import InputError
from mimicdp.data import groups
from mimicdp.data.cohort import Cohort, Funnel, Purpose, no_labels, stay_table
from mimicdp.data.locations import data_location, find_table
from mimicdp.data.reading import cells, columns
from mimicdp.data.reading.sheet import Sheet, read_required
from mimicdp.data.splits import split_by_rank
from mimicdp.data.workspace import Workspace

logger = logging.getLogger(__name__)

ENCOUNTERS = 101_766
# The most frequent three-digit ICD-9 codes of the published file, most frequent first.
LABELS = {
    "250": "Diabetes mellitus",
    "428": "Heart failure",
    "276": "Fluid and electrolyte disorders",
    "414": "Chronic ischaemic heart disease",
    "401": "Essential hypertension",
    "427": "Cardiac dysrhythmias",
    "599": "Urinary tract disorders",
    "496": "Chronic airway obstruction",
    "403": "Hypertensive kidney disease",
    "486": "Pneumonia",
    "786": "Respiratory and chest symptoms",
    "780": "General symptoms",
    "491": "Chronic bronchitis",
    "410": "Acute myocardial infarction",
    "682": "Cellulitis and abscess",
    "584": "Acute kidney failure",
    "585": "Chronic kidney disease",
    "707": "Chronic skin ulcer",
    "518": "Other lung diseases",
    "411": "Other acute ischaemic heart disease",
    "285": "Other anaemias",
    "425": "Cardiomyopathy",
    "996": "Complications of procedures",
    "493": "Asthma",
    "715": "Osteoarthrosis",
}
IDS = ("encounter_id", "patient_nbr")
DIAGNOSES = ("diag_1", "diag_2", "diag_3")
COUNTS = (
    "time_in_hospital", "num_lab_procedures", "num_procedures", "num_medications",
    "number_outpatient", "number_emergency", "number_inpatient", "number_diagnoses",
)  # fmt: skip
_DOSES = "down no steady up"
# The categories with at least 100 rows in the published file. As they are fixed here, a patient's
# features do not depend on who else is in the file. `readmitted` is known only after the encounter.
CATEGORIES = {
    "race": "africanamerican asian caucasian hispanic other",
    "gender": "female male",
    "age": " ".join(f"[{low}-{low + 10})" for low in range(0, 100, 10)),
    "weight": "[100-125) [125-150) [50-75) [75-100)",
    "admission_type_id": "1 2 3 5 6 8",
    "discharge_disposition_id": "1 11 13 14 18 2 22 23 25 28 3 4 5 6 7 8",
    "admission_source_id": "1 17 2 20 3 4 5 6 7 9",
    "payer_code": "bc ch cm cp dm hm mc md og po sp un wc",
    "medical_specialty": """cardiology emergency/trauma endocrinology family/generalpractice
        gastroenterology hematology/oncology internalmedicine nephrology neurology
        obstetricsandgynecology oncology orthopedics orthopedics-reconstructive otolaryngology
        pediatrics pediatrics-endocrinology physicalmedicineandrehabilitation podiatry psychiatry
        psychology pulmonology radiologist surgery-cardiovascular/thoracic surgery-general
        surgery-neuro surgery-thoracic surgery-vascular urology""",
    "max_glu_serum": ">200 >300 none norm",
    "a1cresult": ">7 >8 none norm",
    "metformin": _DOSES,
    "repaglinide": "no steady up",
    "nateglinide": "no steady",
    "chlorpropamide": "no",
    "glimepiride": _DOSES,
    "acetohexamide": "no",
    "glipizide": _DOSES,
    "glyburide": _DOSES,
    "tolbutamide": "no",
    "pioglitazone": _DOSES,
    "rosiglitazone": "no steady up",
    "acarbose": "no steady",
    **dict.fromkeys(["miglitol", "troglitazone", "tolazamide", "examide", "citoglipton"], "no"),
    "insulin": _DOSES,
    "glyburide-metformin": "no steady",
    "glipizide-metformin": "no",
    "glimepiride-pioglitazone": "no",
    "metformin-rosiglitazone": "no",
    "metformin-pioglitazone": "no",
    "change": "ch no",
    "diabetesmed": "no yes",
}
INDICATORS = [
    Column.indicator(name, each) for name in CATEGORIES for each in CATEGORIES[name].split()
]
# The file gives ages in decades.
AGE_LIMITS = (50, 70, 80)


def read(settings: DataSettings, workspace: Workspace, purpose: Purpose) -> Cohort:
    """Read a file with the published columns. Only its labels need the diagnoses."""
    path, diagnoses = _find(data_location(settings)), DIAGNOSES if purpose.labelled else ()
    sheet = read_required(path, [*IDS, *diagnoses, *COUNTS, *CATEGORIES])
    stay, patient = columns.read_unique_ids(sheet, IDS[0]), columns.read_ids(sheet, IDS[1])
    counts = columns.read_numbers(sheet, COUNTS)
    sheet.check()
    categories = _categories(sheet)
    indicators = [categories[each.variable] == each.category for each in INDICATORS]
    features = np.vstack([counts.T, *indicators], dtype=np.float32)
    funnel = Funnel(path)
    funnel.record("encounters", len(stay))
    if purpose.columns is not None:
        _warn_of_unseen(categories)
    elif len(stay) != ENCOUNTERS:
        logger.warning("The published file has %d encounters, and this %d.", ENCOUNTERS, len(stay))
    return Cohort(
        "Diabetes-130" if len(stay) == ENCOUNTERS else "Diabetes-130 (partial or altered)",
        stay_table(stay, split_by_rank(patient), patient=patient),
        features.T,
        [*map(Column.numeric, COUNTS), *INDICATORS],
        _labels(sheet) if purpose.labelled else no_labels(len(stay)),
        [f"{name} ({code})" for code, name in LABELS.items() if purpose.labelled],
        funnel,
        groups=_subgroups(categories),
        ids=dict(zip(IDS, (stay, patient), strict=True)),
        identified_by="patient",
        declares_test=False,
    )


def _warn_of_unseen(categories: pd.DataFrame) -> None:
    unseen = categories.notna() & ~categories.isin({k: v.split() for k, v in CATEGORIES.items()})
    if counts := [f"{name} ({count:,})" for name, count in unseen.sum().items() if count]:
        logger.warning(
            "Cells with a category that the model does not know are scored as if empty: %s.",
            ", ".join(counts),
        )


def _find(location: Path) -> Path:
    if not (path := find_table(location, "diabetic_data") if location.is_dir() else location):
        raise InputError(f"{location} has no diabetic_data.csv. Unzip the archive into it.")
    return path


def _categories(sheet: Sheet) -> pd.DataFrame:
    words = {name: columns.read_categories(sheet.text(name)) for name in CATEGORIES}
    found = pd.DataFrame(
        {name: each.map(columns.category_name, na_action="ignore") for name, each in words.items()}
    ).astype(object)
    # "None" says that a test was not made. A copy saved by pandas has an empty cell there.
    return found.mask(found == "?").fillna({"max_glu_serum": "none", "a1cresult": "none"})


def _labels(sheet: Sheet) -> np.ndarray:
    codes = [
        cells.trimmed(sheet.text(name)).to_pandas().str.split(r"[.,]").str[0] for name in DIAGNOSES
    ]
    diagnoses = pd.concat(codes, axis=1)
    return np.column_stack([diagnoses.eq(code).any(axis=1) for code in LABELS]).astype(np.int8)


def _subgroups(categories: pd.DataFrame) -> dict[str, np.ndarray]:
    decade = categories["age"].astype("string").str.extract(r"(\d+)")[0].astype(float)
    return groups.known(
        sex=groups.sex(categories["gender"]),
        age=groups.age_bands(decade, AGE_LIMITS),
        ethnicity=groups.ethnicity(categories["race"]),
    )
