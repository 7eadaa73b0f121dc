"""Equality with what the original benchmark computes."""

import numpy as np
import pandas as pd
import pytest

from mimicdp.config.data import DataSettings
from mimicdp.data.build import read_cohort
from mimicdp.data.workspace import Workspace

FOLDERS = {"demo": "mimic-iii-demo", "edge-cases": "edge-cases"}


def assert_matches(found, expected_folder, prefix=""):
    order = found.stays["stay"]
    features = pd.read_csv(expected_folder / f"{prefix}features.csv.gz", index_col="stay")
    labels = pd.read_csv(expected_folder / f"{prefix}labels.csv", index_col="stay")
    assert sorted(order) == sorted(features.index)
    features = features.loc[order]
    assert list(found.stays["split"]) == list(features["split"])
    assert found.feature_names == [name for name in features if "|" in name]
    np.testing.assert_allclose(found.features, features[found.feature_names], rtol=1e-6, atol=1e-9)
    np.testing.assert_array_equal(found.labels, labels.loc[order])
    if not prefix:
        assert found.label_names == list(labels)
        np.testing.assert_array_equal(found.stays["period_length"], features["period_length"])


@pytest.mark.parametrize("task", ["phenotyping", "mortality"])
@pytest.mark.parametrize("case", FOLDERS)
def test_raw_tables_give_the_benchmarks_features(reference, tmp_path, case, task):
    settings = DataSettings(
        task=task,
        data_dir=reference / FOLDERS[case],
        resources_dir=reference / "benchmark-resources",
    )
    found = read_cohort(settings, Workspace(tmp_path, 1, 2000))
    assert_matches(found, reference / "expected" / case, "mortality_" * (task == "mortality"))
    assert (found.name == "MIMIC-III demo") == (case == "demo")
    if case == "demo":
        assert [remaining for *_, remaining in found.funnel.steps][:5] == [136, 126, 126, 115, 114]
        assert sum(found.dropped[name] for name in ("Glucose", "pH", "Oxygen saturation")) == 165
