"""Raw files without labels give the rows that training had, whoever else is in them."""

import tarfile
from itertools import islice

import numpy as np
import pandas as pd
import pytest

from mimicdp.config.data import DataSettings
from mimicdp.core.errors import InputError
from mimicdp.data.build import read_cohort
from mimicdp.data.cohort import Purpose
from mimicdp.data.workspace import Workspace


def read_rows(settings, workspace):
    return read_cohort(settings, workspace, Purpose(labelled=False, columns=()))


@pytest.fixture
def run(tmp_path):
    return lambda step, **keys: step(DataSettings(**keys), Workspace(tmp_path, 1, 2000))


def assert_among(rows, trained):
    """`trained` is a Cohort that has all of the stays."""
    places = pd.Index(trained.stays["stay"]).get_indexer(rows.stays["stay"])
    assert len(places) and min(places) >= 0
    assert list(rows.feature_names) == list(trained.feature_names)
    np.testing.assert_array_equal(rows.features, trained.features[places])


def keep_patients(hospital, patients):
    for path in hospital.folder.glob("[A-Z]*.csv"):
        if path.stem != "D_ICD_DIAGNOSES":
            hospital.edit(path.stem, lambda table: table[table["SUBJECT_ID"].isin(patients)])


@pytest.mark.parametrize("task", ["phenotyping", "mortality"])
def test_one_patient_of_mimic_iii_without_outcomes(hospital, run, task):
    keys = {"task": task, "data_dir": hospital.folder}
    trained = run(read_cohort, resources_dir=hospital.folder, **keys)
    keep_patients(hospital, [trained.stays["patient"][0]])
    for name in ("DIAGNOSES_ICD", "D_ICD_DIAGNOSES", "testset", "valset"):
        hospital.path(name).unlink()
    hospital.edit("ADMISSIONS", lambda table: table[["SUBJECT_ID", "HADM_ID"]])
    hospital.edit("PATIENTS", lambda table: table.drop(columns="DOD"))
    rows = run(read_rows, source="synthetic", **keys)
    assert_among(rows, trained)
    np.testing.assert_array_equal(
        rows.series.values[rows.series.stay == 0], trained.series.values[trained.series.stay == 0]
    )


def test_stays_outside_the_cohort_are_counted(hospital, run, caplog):
    hospital.edit("ICUSTAYS", lambda t: t.assign(LAST_WARDID=t["FIRST_WARDID"].mask(t.index < 2)))
    run(read_rows, source="synthetic", data_dir=hospital.folder)
    assert "not scored: no transfer between wards or units (2)" in caplog.text


def test_removing_patients_moves_no_other_patients_row(hospital, run):
    keys = {"data_dir": hospital.folder, "resources_dir": hospital.folder}
    before = run(read_cohort, **keys)
    keep_patients(hospital, kept := before.stays["patient"].unique()[::2])
    after, rows = run(read_cohort, **keys), before.stays["patient"].isin(kept).to_numpy()
    pd.testing.assert_frame_equal(after.stays, before.stays[rows].reset_index(drop=True))
    np.testing.assert_array_equal(after.features, before.features[rows])
    np.testing.assert_array_equal(after.labels, before.labels[rows])


def test_mimic_iv_without_diagnoses(reference, mimic4_resources, run, tmp_path):
    keys = {"source": "mimic4", "resources_dir": mimic4_resources}
    (folder := tmp_path / "new").mkdir()
    for path in reference.glob("mimic-iv-demo/*/*.gz"):
        if "diagnoses" not in path.name:
            (folder / path.name).symlink_to(path)
    rows = run(read_rows, data_dir=folder, **keys)
    assert len(rows.stays["stay"]) == 112
    assert_among(rows, run(read_cohort, data_dir=reference / "mimic-iv-demo", **keys))


def test_physionet_files(reference, run, tmp_path):
    folder = tmp_path / "sets"
    for letter in "abc":
        with tarfile.open(reference / f"physionet2012/set-{letter}.tar.gz", "r|gz") as archive:
            for member in islice(filter(tarfile.TarInfo.isfile, archive), 3):
                archive.extract(member, folder, filter="data")
        ids = [path.stem for path in folder.glob(f"set-{letter}/*")]
        outcomes = pd.DataFrame({"RecordID": ids, "In-hospital_death": 0})
        outcomes.to_csv(folder / f"Outcomes-{letter}.txt", index=False)
    trained = run(read_cohort, source="physionet2012", data_dir=folder)
    for path, count in [(folder, 9), (folder / "set-b", 3), (min(folder.glob("set-c/*")), 1)]:
        rows = run(read_rows, source="physionet2012", data_dir=path)
        assert len(rows.stays["stay"]) == count
        assert_among(rows, trained)
    with pytest.raises(InputError, match="no stay's file"):
        run(read_rows, source="physionet2012", data_dir=folder / "Outcomes-a.txt")


def test_episode_files(reference, run, tmp_path):
    with tarfile.open(reference / "expected/demo/phenotyping.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    rows = run(read_rows, source="benchmark", data_dir=tmp_path / "phenotyping/test")
    assert len(rows.stays["stay"]) == 18
    assert_among(rows, run(read_cohort, source="benchmark", data_dir=tmp_path / "phenotyping"))


def test_diabetes_encounters(reference, run, tmp_path, caplog):
    path = reference / "diabetes130/diabetic_data.csv.gz"
    table = pd.read_csv(path, dtype=str, keep_default_na=False, nrows=50)
    table.loc[0, "payer_code"] = "new"
    table.to_csv(tmp_path / "diabetic_data.csv", index=False)
    new = table.drop(columns=["diag_1", "diag_2", "diag_3", "readmitted"]).iloc[:2, ::-1]
    new.to_csv(tmp_path / "new.csv", index=False)
    rows = run(read_rows, source="diabetes130", data_dir=tmp_path / "new.csv")
    assert "payer_code (1)" in caplog.text
    assert_among(rows, run(read_cohort, source="diabetes130", data_dir=tmp_path))
