"""Diabetes 130-US Hospitals: 101,766 encounters, labelled with 25 common diagnoses."""

import numpy as np
import pandas as pd
import pyarrow as pa

from mimicdp.config.data import DataSettings
from mimicdp.data.extract import Extract, Funnel, Workspace, split_by_patient, stay_table
from mimicdp.data.locations import data_location, find_table
from mimicdp.data.reading import cells
from mimicdp.data.reading.layout import open_table
from mimicdp.data.reading.query import read_text
from mimicdp.errors import InputError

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
DIAGNOSES = ("diag_1", "diag_2", "diag_3")
COUNTS = """time_in_hospital num_lab_procedures num_procedures num_medications number_outpatient
number_emergency number_inpatient number_diagnoses"""
# `readmitted` is left out, as it is known only after the encounter.
CATEGORIES = """race gender age weight admission_type_id discharge_disposition_id
admission_source_id payer_code medical_specialty max_glu_serum a1cresult metformin repaglinide
nateglinide chlorpropamide glimepiride acetohexamide glipizide glyburide tolbutamide pioglitazone
rosiglitazone acarbose miglitol troglitazone tolazamide examide citoglipton insulin
glyburide-metformin glipizide-metformin glimepiride-pioglitazone metformin-rosiglitazone
metformin-pioglitazone change diabetesmed"""
FEWEST_ROWS = 100  # a rarer category gets no column


def extract(settings: DataSettings, workspace: Workspace) -> Extract:
    folder = data_location(settings)
    path = find_table(folder, "diabetic_data")
    if path is None:
        raise InputError(f"{folder} has no diabetic_data.csv. Unzip the archive into it.")
    counts, categories = COUNTS.split(), CATEGORIES.split()
    columns = ["encounter_id", "patient_nbr", *DIAGNOSES, *counts, *categories]
    table = open_table(path, columns)
    text = read_text(table, columns)
    stay, patient = (cells.read_names(table, text, name) for name in columns[:2])
    cells.refuse_repeats(table, "encounter_id", stay)
    numbers = pd.DataFrame(cells.read_numbers(table, text, counts), columns=counts)
    features = pd.concat([numbers, *(_indicators(text, name) for name in categories)], axis=1)
    funnel = Funnel(path)
    funnel.record("encounters", text.num_rows)
    return Extract(
        "Diabetes-130",
        stay_table(stay, split_by_patient(patient), patient=patient),
        features.to_numpy(np.float32),
        list(features.columns),
        _labels(text),
        [f"{name} ({code})" for code, name in LABELS.items()],
        funnel,
    )


def _indicators(text: pa.Table, name: str) -> pd.DataFrame:
    values = cells.read_categories(text[name]).to_pandas()
    columns = pd.get_dummies(values.mask(values == "?"), prefix=name, prefix_sep="=")
    return columns.loc[:, columns.sum() >= FEWEST_ROWS]


def _labels(text: pa.Table) -> np.ndarray:
    codes = [cells.trimmed(text[name]).to_pandas().str.split(r"[.,]").str[0] for name in DIAGNOSES]
    diagnoses = pd.concat(codes, axis=1)
    return np.column_stack([diagnoses.eq(code).any(axis=1) for code in LABELS]).astype(np.int8)
