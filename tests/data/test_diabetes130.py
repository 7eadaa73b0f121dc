"""Diabetes-130, against a plain computation from its CSV file."""

import hashlib

import numpy as np
import pandas as pd
import pytest

from mimicdp.config.data import DataSettings
from mimicdp.data.build import build
from mimicdp.data.dataset import load_dataset

DIAGNOSES = ["diag_1", "diag_2", "diag_3"]


@pytest.fixture(scope="module")
def raw(reference):
    path = reference / "diabetes130/diabetic_data.csv.gz"
    table = pd.read_csv(path, dtype=str, keep_default_na=False)
    return table.set_index("encounter_id").sort_index()


@pytest.fixture(scope="module")
def data(reference, tmp_path_factory):
    folder = tmp_path_factory.mktemp("diabetes")
    settings = DataSettings(source="diabetes130", data_dir=reference / "diabetes130")
    build(settings, folder, threads=1, memory_mb=2000)
    return load_dataset(folder)


@pytest.fixture
def from_table(built, tmp_path):
    def save_and_build(table):
        table.to_csv(tmp_path / "diabetic_data.csv")
        return built(source="diabetes130", data_dir=tmp_path)

    return save_and_build


def test_the_published_file(data, raw):
    assert (data.info.name, data.info.warnings) == ("Diabetes-130", ())
    assert list(data.stays) == list(raw.index)
    assert data.info.id == "07e29069fed7eb43"


def test_labels_are_the_most_frequent_codes(data, raw):
    codes = raw[DIAGNOSES].stack().str[:3]
    frequent = codes[codes != "?"].value_counts().index[:25]
    listed = [name[-4:-1] for name in data.info.labels]
    assert sorted(listed) == sorted(frequent)
    expected = pd.get_dummies(codes[codes.isin(listed)]).groupby(level=0).max()
    np.testing.assert_array_equal(
        data.labels, expected.reindex(raw.index, fill_value=False)[listed]
    )


def test_patients_are_split_by_the_rank_of_their_hash(data, raw):
    patients = sorted(set(raw["patient_nbr"]), key=lambda p: hashlib.sha256(p.encode()).digest())
    split = pd.Series("train", patients)
    split.iloc[round(0.7 * len(split)) :] = "val"
    split.iloc[round(0.85 * len(split)) :] = "test"
    assert list(data.split) == list(split[raw["patient_nbr"]])


def test_features_are_the_counts_and_the_common_categories(data, raw):
    others = raw.drop(columns=[*DIAGNOSES, "patient_nbr", "readmitted"])
    counts = others.filter(regex="^num|^time")
    flags = pd.get_dummies(others.drop(columns=counts.columns), prefix_sep="=")
    flags = flags.loc[:, (flags.sum() >= 100) & ~flags.columns.str.endswith("=?")]
    expected = counts.astype(int).join(flags).rename(columns=str.lower)
    assert sorted(data.features) == sorted(expected)
    np.testing.assert_array_equal(data.raw, expected[data.features].to_numpy(np.float32))


def test_no_feature_depends_on_a_diagnosis_or_on_other_patients(data, raw, from_table):
    few = raw[:300].assign(**{name: raw[name][300:600].to_numpy() for name in DIAGNOSES})
    result = from_table(few.assign(readmitted="NO"))
    np.testing.assert_array_equal(result.read("features")[data.features], data.raw[:300])
    assert result.name == "Diabetes-130 (partial or altered)"
    assert "101766 encounters" in result.warnings[0]


def test_a_copy_saved_by_pandas(raw, from_table):
    assert from_table(raw[:300].replace(["?", "None"], "")).id == from_table(raw[:300]).id


def test_subgroups(data, raw):
    sizes = {name: pd.Series(column).value_counts() for name, column in data.groups.items()}
    assert list(sizes) == ["sex", "age", "ethnicity"]
    np.testing.assert_array_equal(data.groups["sex"] == "female", raw["gender"] == "Female")
    assert sizes["sex"].sum() == len(raw) - (raw["gender"] == "Unknown/Invalid").sum()
    assert sizes["age"]["50-69"] == raw["age"].isin(["[50-60)", "[60-70)"]).sum()
    assert sizes["ethnicity"]["black"] == (raw["race"] == "AfricanAmerican").sum()
    assert sizes["ethnicity"].sum() == (raw["race"] != "?").sum()
