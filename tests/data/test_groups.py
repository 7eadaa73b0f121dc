"""The subgroups that MIMIC-III brings, and the data ids of release 1, which they must not move."""

import numpy as np
import pandas as pd
import pytest

from mimicdp.core.errors import InputError
from mimicdp.data import groups
from mimicdp.data.dataset import load_dataset


def test_age_bands_include_their_lower_limit():
    found = groups.age_bands(pd.Series([0, 44.99, 45, 64.99, 65, 80, 300, np.nan]))
    assert list(found) == [
        "under 45", "under 45", "45-64", "45-64", "65-79", "80 and over", "80 and over", None
    ]  # fmt: skip


def test_ethnicities():
    cases = {
        "WHITE - BRAZILIAN": "white",
        "BLACK/CAPE VERDEAN": "black",
        "HISPANIC OR LATINO": "hispanic",
        "ASIAN - CHINESE": "asian",
        "MULTI RACE ETHNICITY": "other",
        "UNKNOWN/NOT SPECIFIED": None,
        "PATIENT DECLINED TO ANSWER": None,
        None: None,
    }
    assert list(groups.ethnicity(pd.Series(list(cases)))) == list(cases.values())


@pytest.mark.parametrize(
    ("task", "ids"),
    [
        ("phenotyping", ("994ce7e58bcedabf", "ae24708c2ff8fc61")),
        ("mortality", ("221bab6e73cc474c", "176e4307b00aac5e")),
    ],
)
def test_the_demo_has_its_groups_and_the_ids_of_release_1(reference, built, task, ids):
    folder = reference / "mimic-iii-demo"
    result = built(data_dir=folder, resources_dir=reference / "benchmark-resources", task=task)
    assert (result.id, result.series_id) == ids
    patients = pd.read_csv(folder / "PATIENTS.csv.gz", dtype=str).set_index("subject_id")
    stays = result.read("stays").join(patients, on="patient")
    assert list(stays["group|sex"].str[0].str.upper()) == list(stays["gender"])
    # The birth dates of those over 89 are shifted by centuries.
    assert set(stays["group|age"][stays["dob"] < "2000"]) == {"80 and over"}
    assert set(stays["group|care_unit"]) <= {"MICU", "SICU", "CCU", "TSICU", "CSRU"}
    assert stays["group|ethnicity"].mode()[0] == "white"


def test_a_synthetic_hospital_has_the_ids_of_release_1(built):
    result = built(source="synthetic", synthetic={"patients": 100, "rows_per_patient": 100})
    assert (result.id, result.series_id) == ("02ea03f7a1b86d5f", "3ffcd655cfd5340b")
    assert list(result.read("stays"))[3:] == ["group|sex", "group|age", "group|care_unit"]


def test_tables_without_the_columns_are_still_read(hospital, clean):
    hospital.edit("PATIENTS", lambda table: table.drop(columns="GENDER"))
    result = hospital.build()
    assert result.id == clean.result.id
    assert "group|sex" not in result.read("stays")


def test_a_source_s_own_subgroups_are_chosen_by_name(hospital, clean):
    result = hospital.build(subgroups=["sex"])
    assert (result.id, list(load_dataset(result.folder).groups)) == (clean.result.id, ["sex"])
    with pytest.raises(InputError, match=r"no 'gender'\. It has .*sex"):
        hospital.build(subgroups=["gender"])
