import pandas as pd
import pytest
from evaluation.test_metrics import REFERENCE


def test_every_metric_follows_from_the_prediction_file(finished):
    file = pd.read_csv(finished.results / "predictions/mlp_eps2.csv")
    table = finished.table("metrics").set_index(["model", "metric"]).sort_index()
    for metric, scorer in REFERENCE.items():
        expected = [scorer(file[f"label_{n}"], file[f"pred_{n}"]) for n in (1, 2)]
        values = table.value["mlp_eps2", metric].astype(float).tolist()
        assert values == pytest.approx([*expected, sum(expected) / 2])
    seed_mean = finished.table("auc").set_index("task").seed_mean["macro"]
    assert finished.table("privacy_utility").auc[0] == pytest.approx(seed_mean)
