"""The invented hospital, and the files that every source ends in."""

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
from sklearn.linear_model import Ridge
from sklearn.metrics import roc_auc_score

from mimicdp.data.mimic.published import PREVALENCE


def test_models_can_learn_the_published_phenotypes(built):
    result = built(source="synthetic", synthetic={"patients": 2000})
    table = result.read("features")
    labels, train = table.filter(like="label|"), table["split"] == "train"
    np.testing.assert_allclose(labels.mean(), list(PREVALENCE.values()), atol=0.03)
    means = table.filter(like="|all|mean")
    inputs = ((means - means.mean()) / means.std()).fillna(0)
    scores = Ridge().fit(inputs[train], labels[train]).predict(inputs[~train])
    assert 0.7 < roc_auc_score(labels[~train], scores) < 0.82
    assert result.train_patients < result.rows["train"]
    assert means.isna().any().all()


def test_the_seed_decides_the_data(built, clean):
    size = {"patients": 30, "rows_per_patient": 100}
    assert built(source="synthetic", synthetic={**size, "gzip": True}).id == clean.result.id
    assert built(source="synthetic", synthetic={**size, "seed": 1}).id != clean.result.id


def test_stored_files(clean):
    result = clean.result
    assert (result.name, result.synthetic, result.features) == ("Synthetic hospital", True, 714)
    paths = list(result.folder.iterdir())
    assert [path.stat().st_mode & 0o777 for path in paths] == [0o600] * 6
    for path in result.folder.glob("*.parquet"):
        assert pq.read_schema(path).metadata[b"mimicdp_format_version"] == b"2"
    features, stays, series = map(result.read, ["features", "stays", "series"])
    assert list(features["stay"]) == list(stays["stay"]) == sorted(stays["stay"])
    assert list(map(str, features.dtypes[2:])) == ["float32"] * 714 + ["int8"] * 25
    assert features.groupby(stays["patient"])["split"].nunique().max() == 1
    assert series.set_index(["stay", "hour"]).index.is_monotonic_increasing
    # Heart rates here are hours apart, so the series has each of them.
    highest = series.groupby("stay")["Heart Rate"].max()
    np.testing.assert_array_equal(highest, features["Heart Rate|all|max"])
    cohort = pd.read_csv(result.folder / "cohort.csv")
    assert cohort["remaining"].iloc[0] - cohort["removed"].sum() == len(features)
