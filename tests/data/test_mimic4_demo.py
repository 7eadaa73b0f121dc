"""MIMIC-IV's demo, against plain joins of its tables."""

import hashlib

import numpy as np
import pandas as pd
import pytest
import yaml

from mimicdp.config.data import DataSettings
from mimicdp.data.build import build, read_cohort
from mimicdp.data.dataset import load_dataset
from mimicdp.data.mimic.published import PREVALENCE
from mimicdp.data.workspace import Workspace


@pytest.fixture(scope="module")
def keys(reference, mimic4_resources):
    folder = reference / "mimic-iv-demo"
    return {"source": "mimic4", "data_dir": folder, "resources_dir": mimic4_resources}


@pytest.fixture(scope="module")
def data(keys, tmp_path_factory):
    build(DataSettings(**keys), folder := tmp_path_factory.mktemp("iv"), threads=2, memory_mb=2000)
    return load_dataset(folder)


@pytest.fixture(scope="module")
def read(keys):
    return lambda name, **options: pd.read_csv(keys["data_dir"] / f"{name}.csv.gz", **options)


@pytest.fixture(scope="module")
def stays(read):
    stays = read("icu/icustays", parse_dates=["intime"]).query("first_careunit == last_careunit")
    stays = stays.drop_duplicates("hadm_id", keep=False).sort_values("intime")
    episode = stays.groupby("subject_id").cumcount() + 1
    names = [
        f"{p}_episode{n}_timeseries.csv" for p, n in zip(stays.subject_id, episode, strict=True)
    ]
    return stays.set_axis(names).sort_index()


def test_the_cohort(data, stays):
    assert (len(stays), stays["subject_id"].nunique()) == (112, 91)
    assert list(data.stays) == list(stays.index)
    assert (data.info.name, data.info.warnings) == ("MIMIC-IV demo", ())
    assert list(data.groups) == ["sex", "age", "ethnicity", "care_unit"]
    assert list(data.groups["care_unit"]) == list(stays["first_careunit"])
    # Finished studies are keyed on the id.
    assert data.info.id == "39401b29fcd3b997"


def test_the_features_are_mimic_iiis_and_none_is_empty(data, reference):
    names = pd.read_csv(reference / "expected/demo/features.csv.gz", nrows=0).filter(like="|")
    assert data.features == list(names)
    assert not np.isnan(data.raw).all(axis=0).any()


def test_labels_equal_a_plain_join(data, stays, read, mimic4_resources):
    text = (mimic4_resources / "hcup_ccs_2015_definitions.yaml").read_text()
    groups = yaml.load(text, yaml.CBaseLoader)
    icd10 = pd.read_csv(mimic4_resources / "phenotypes_icd10.csv")
    codes = pd.DataFrame(
        [(9, code, name) for name in PREVALENCE for code in groups[name]["codes"]]
        + [(10, code, name) for code, name in icd10[["icd10", "phenotype"]].to_numpy()],
        columns=["icd_version", "icd_code", "phenotype"],
    )
    joined = read("hosp/diagnoses_icd", dtype={"icd_code": str}).merge(codes)
    expected = pd.crosstab(joined["hadm_id"], joined["phenotype"]) > 0
    expected = expected.reindex(index=stays["hadm_id"], columns=[*PREVALENCE], fill_value=False)
    assert list(data.info.labels) == list(PREVALENCE)
    np.testing.assert_array_equal(data.labels, expected)


def test_coma_totals_equal_the_sum_of_the_charted_numbers(data, stays, read):
    events = read("icu/chartevents", usecols=["stay_id", "charttime", "itemid", "valuenum"])
    parts = events[events["itemid"].isin([220739, 223900, 223901])]
    totals = parts.pivot_table("valuenum", ["stay_id", "charttime"], "itemid").dropna().sum(axis=1)
    totals = totals.reset_index(name="total").merge(stays)
    days = (pd.to_datetime(totals["charttime"]) - totals["intime"]) / pd.Timedelta(days=1)
    inside = totals[days.between(0, totals["los"] + 1e-9)].groupby("stay_id")["total"]
    expected = inside.agg(["min", "mean", "size"]).reindex(stays["stay_id"])
    names = [f"Glascow coma scale total|all|{name}" for name in ("min", "mean", "len")]
    np.testing.assert_allclose(data.raw[:, list(map(data.features.index, names))], expected, 1e-6)


def test_a_patients_own_hash_decides_the_split(data):
    first_bytes = [hashlib.sha256(name.encode()).digest()[:4] for name in data.patients]
    place = [int.from_bytes(each) / 2**32 for each in first_bytes]
    expected = pd.cut(place, [0, 0.7, 0.85, 1], labels=["train", "val", "test"])
    assert list(data.split) == list(expected)


def test_mortality(keys, stays, read, tmp_path):
    found = read_cohort(DataSettings(task="mortality", **keys), Workspace(tmp_path, 1, 2000))
    flags = read("hosp/admissions", index_col="hadm_id")["hospital_expire_flag"]
    expected = stays.query("los >= 2")["hadm_id"].map(flags)
    assert len(expected) == 54
    assert dict(zip(found.stays["stay"], found.labels[:, 0], strict=True)) == expected.to_dict()
