"""Where MIMIC-IV differs from MIMIC-III, on a few invented patients."""

import shutil

import numpy as np
import pandas as pd
import pytest

from mimicdp.config.data import DataSettings
from mimicdp.config.sources import CCS_ICD10
from mimicdp.core.errors import InputError
from mimicdp.data.build import read_cohort
from mimicdp.data.locations import downloads
from mimicdp.data.mimic import published
from mimicdp.data.mimic.editions import MIMIC_IV
from mimicdp.data.mimic.resources import read_resources
from mimicdp.data.workspace import Workspace

# Patient -> the version and code of their one diagnosis, and how its phenotype's name begins.
DIAGNOSES = {
    1: (9, "V420", "Chronic kidney disease"),
    2: (10, "V420", None),
    3: (10, "I4811", "Cardiac dysrhythmias"),
    4: (10, "N1832", "Chronic kidney disease"),
    5: (10, "E8720", "Fluid and electrolyte"),
    6: (10, "J1282", "Pneumonia"),
    7: (10, "U071", None),
    8: (9, "0389", "Septicemia"),
    9: (10, "I10", "Essential hypertension"),
}
TEENAGER, GROWN_UP, TRANSFERRED = 10, 11, 12
# Patient 1's events, as hour, item, value and unit.
CHART = [
    (1, 223951, "Normal <3 Seconds", ""),
    (2, 224308, "Abnormal >3 Seconds", ""),
    (1, 220739, "None", ""),
    (1, 223900, "No Response-ETT", ""),
    (1, 223901, "No response", ""),
    (2, 220739, "Spontaneously", ""),
    (2, 223900, "Oriented", ""),
    (2, 223901, "Obeys Commands", ""),
    (3, 220739, "To Pain", ""),
    (3, 223900, "Confused", ""),
    (1, 226707, "70", "Inch"),
    (1, 227242, "61", "mmHg"),
    (1, 226329, "37.5", "°C"),
]
LABORATORY = [
    (1, 50931, "___", 90),
    (2, 52027, "", 100),
    (3, 52569, "140", 1),
    (4, 50931, "___", ""),
]


def tables():
    ids = pd.DataFrame({"subject_id": range(1, 13), "hadm_id": range(101, 113)})
    patient, start = ids["subject_id"], "2150-01-01 00:00:00"
    codes = [each[:2] for each in DIAGNOSES.values()] + [(9, "4019")] * 3
    codes = pd.DataFrame(codes, columns=["icd_version", "icd_code"])

    def events(rows, *columns):
        table = pd.DataFrame(rows, columns=["hour", "itemid", "value", *columns])
        times = pd.Timestamp(start) + pd.to_timedelta(table.pop("hour"), "h")
        return table.assign(charttime=times, subject_id=1, hadm_id=101)

    pulses = ids.assign(charttime=pd.Timestamp(start), itemid=220045, value="80", valueuom="bpm")
    return {
        "hosp/patients": ids[["subject_id"]].assign(
            anchor_age=np.where(patient.isin([TEENAGER, GROWN_UP]), 16, 60),
            anchor_year=np.where(patient == GROWN_UP, 2148, 2149),
            dod="2150-01-02",
        ),
        "hosp/admissions": ids.assign(admittime=start, hospital_expire_flag=(patient == 2) * 1),
        "hosp/diagnoses_icd": pd.concat(
            [ids.join(codes), ids[:1].join(codes[8:9].set_axis([0]).assign(icd_version=9))]
        ),
        "hosp/d_icd_diagnoses": codes.drop_duplicates(),
        "hosp/labevents": events(LABORATORY, "valuenum").assign(valueuom="mg/dL"),
        "icu/chartevents": pd.concat([events(CHART, "valueuom"), pulses]).assign(stay_id=""),
        "icu/icustays": ids.assign(
            stay_id=patient + 1000,
            first_careunit="MICU",
            last_careunit=np.where(patient == TRANSFERRED, "SICU", "MICU"),
            intime=start,
            outtime="2150-01-04 00:00:00",
            los=3,
        ),
    }


def read(folder, resources, named, task="phenotyping"):
    for name, table in named.items():
        (path := folder / f"{name}.csv").parent.mkdir(exist_ok=True)
        table.to_csv(path, index=False)
    settings = DataSettings(source="mimic4", task=task, data_dir=folder, resources_dir=resources)
    return read_cohort(settings, Workspace(folder, 1, 2000))


@pytest.fixture(scope="module")
def found(tmp_path_factory, mimic4_resources):
    return read(tmp_path_factory.mktemp("invented"), mimic4_resources, tables())


def test_transfers_and_ages(found):
    assert list(found.stays["patient"].astype(int)) == [*DIAGNOSES, GROWN_UP]


@pytest.mark.parametrize("patient", DIAGNOSES)
def test_codes(found, patient):
    expected = DIAGNOSES[patient][2]
    names = np.array(found.label_names)[found.labels[patient - 1] == 1]
    assert [name.startswith(expected) for name in names] == [True] * bool(expected)


def test_unused_codes_are_counted(found):
    assert found.dropped["ICD-10 diagnoses in no phenotype"] == 2
    assert found.dropped["ICD-9 diagnoses in no phenotype"] == 0
    assert found.dropped["Diagnoses not in the dictionary"] == 1


@pytest.mark.parametrize(
    ("variable", "low", "high", "count"),
    [
        ("Capillary refill rate", 0, 1, 2),
        ("Glascow coma scale eye opening", 0, 4, 3),
        ("Glascow coma scale total", 3, 15, 2),
        ("Glucose", 90, 140, 3),
        ("Height", 178, 178, 1),
        ("Diastolic blood pressure", 61, 61, 1),
        ("Temperature", 37.5, 37.5, 1),
    ],
)
def test_values(found, variable, low, high, count):
    first = dict(zip(found.feature_names, found.features[0], strict=True))
    assert [first[f"{variable}|all|{name}"] for name in ("min", "max", "len")] == [low, high, count]


@pytest.mark.parametrize("place", ["core/", ""])
def test_version_1s_folders_and_a_flat_folder(found, tmp_path, mimic4_resources, place):
    moved = {name.replace("hosp/", place): table for name, table in tables().items()}
    np.testing.assert_array_equal(read(tmp_path, mimic4_resources, moved).features, found.features)


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("hosp/diagnoses_icd", {"icd_version": 11}, "icd_version must be 9 or 10"),
        ("hosp/diagnoses_icd", {"icd_code": "I48.11"}, "points"),
        ("hosp/admissions", {"hospital_expire_flag": ""}, "hospital_expire_flag.*0 or 1"),
        ("icu/icustays", {"stay_id": 1}, "'stay_id'.*duplicate"),
        ("icu/chartevents", {"stay_id": "x"}, "column stay_id.*whole number"),
    ],
)
def test_wrong_content(tmp_path, mimic4_resources, name, change, cause):
    changed = tables()
    changed[name] = changed[name].assign(**change)
    with pytest.raises(InputError, match=f"{name}.csv.*{cause}"):
        read(tmp_path, mimic4_resources, changed)


def test_the_icd10_groups_in_both_forms(tmp_path, mimic4_resources):
    folder = shutil.copytree(mimic4_resources, tmp_path / "resources")
    listed = pd.read_csv(path := folder / "phenotypes_icd10.csv")
    listed[:1000].to_csv(path, index=False)
    with pytest.raises(InputError, match=r"phenotypes_icd10\.csv has no code for"):
        read_resources(folder, MIMIC_IV)
    path.unlink()
    with pytest.raises(InputError, match=r"has no phenotypes_icd10\.csv"):
        read_resources(folder, MIMIC_IV)
    rows = [("ICD-10-CM CODE", "CCS CATEGORY"), ("A150", 1), *listed.to_numpy()[:, :2]]
    (folder / CCS_ICD10).write_text("".join(f"'{a}','{b}',\"Its, name\"\r\n" for a, b in rows))
    expected = dict(zip(listed["icd10"], listed["phenotype"], strict=True))
    assert read_resources(folder, MIMIC_IV).phenotypes.of_icd10 == expected


def test_death_is_the_flag_and_needs_no_icd10_groups(tmp_path, mimic4_resources):
    folder = shutil.copytree(mimic4_resources, tmp_path / "resources")
    (folder / "phenotypes_icd10.csv").unlink()
    found = read(tmp_path, folder, tables(), "mortality")
    assert list(found.stays["patient"][found.labels[:, 0] == 1]) == ["2"]
    for task, needed in [("mortality", False), ("phenotyping", True)]:
        names = [each.path.name for each in downloads(DataSettings(source="mimic4", task=task))]
        assert (CCS_ICD10 in names) == needed


def test_laboratory_ids_are_checked_against_the_dictionary(
    tmp_path, mimic4_resources, reference, caplog
):
    items = pd.read_csv(reference / "mimic-iv-demo/hosp/d_labitems.csv.gz")
    read(tmp_path, mimic4_resources, tables() | {"hosp/d_labitems": items[items.itemid != 52027]})
    assert "lacks item 52027 (Glucose)" in caplog.text
    items.loc[items.itemid == 50820, "label"] = "Phenytoin"
    with pytest.raises(InputError, match=r"item 50820 is 'Phenytoin', where pH is expected"):
        read(tmp_path, mimic4_resources, tables() | {"hosp/d_labitems": items})


def test_a_version_is_named_and_a_cut_table_is_warned_of(caplog):
    tables = ["PATIENTS rows", "ICUSTAYS rows", "LABEVENTS rows", "CHARTEVENTS rows"]
    counts = dict(zip(tables, [364_627, 94_458, 158_374_764, 432_997_491], strict=True))
    assert published.mimic_iv_name(counts, np.ones(9)) == "MIMIC-IV 3.1"
    assert not caplog.text
    counts["LABEVENTS rows"] -= 1
    assert published.mimic_iv_name(counts, np.ones(9)) == "MIMIC-IV (partial or altered)"
    assert "158,374,763 LABEVENTS rows instead of 158,374,764" in caplog.text


def test_an_unknown_version_with_a_cut_chart_is_warned_of(caplog):
    counts, heart_rates = {"PATIENTS rows": 1000, "ICD-10 codes": 1967}, np.ones(1000)
    assert published.mimic_iv_name(counts, heart_rates) == "MIMIC-IV (unknown version)"
    assert "neither version 2.2 nor 3.1" in caplog.text
    heart_rates[900:] = 0
    assert published.mimic_iv_name(counts, heart_rates) == "MIMIC-IV (partial or altered)"
    assert "10% of the stays have no heart rate" in caplog.text
