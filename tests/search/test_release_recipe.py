"""The release's recipe as an analysis of the workflow."""

from pathlib import Path

import pandas as pd
import pytest
from helpers import write_dataset
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from mimicdp.config.expansion import list_analyses
from mimicdp.config.loading import MAIN_CONFIG, load_settings
from mimicdp.data.dataset import load_dataset
from mimicdp.evaluation import score_tables
from mimicdp.evaluation.results import Results
from mimicdp.search.analyses.job import complete_analysis

MAIN = Path(__file__).parents[2] / MAIN_CONFIG


def run(folder):
    data_id = write_dataset(folder / "data", rows=2000)
    config = {"run": ["release_recipe"], "epsilons": [0.2, 20], "release_recipe": {"seeds": 2}}
    settings = load_settings([MAIN], config | {"results_dir": folder, "bootstrap": 50})
    for task in list_analyses(settings, data_id, []):
        complete_analysis(task, folder, "cpu")
    return Results(settings)


def test_it_repeats_and_stands_in_the_tables_at_each_epsilon(tmp_path):
    results = run(tmp_path / "first")
    table = results.analysis_tables["release_recipe"]
    pd.testing.assert_frame_equal(table, run(tmp_path / "again").analysis_tables["release_recipe"])
    assert table.test_auc.is_unique  # each seed has its own noise

    data = load_dataset(results.folder / "data")
    fits = (LogisticRegression().fit(data.x("train"), label) for label in data.y("train").T)
    scores = pd.DataFrame([each.decision_function(data.x("test")) for each in fits]).T
    auc = score_tables.build(results, results.folder)["auc"].query("task == 'macro'")
    strict, loose = auc.set_index("model").seed_mean[
        ["release_recipe_eps0.2", "release_recipe_eps20"]
    ]
    assert loose == pytest.approx(roc_auc_score(data.y("test"), scores), abs=0.01)
    assert strict < loose - 0.01
