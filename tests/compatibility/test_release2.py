"""A project that release 2 (28ea032) made and ran, with warm starts and a model of its own.

release2.tar.gz must never be made again: it stands for what users hold.
"""

from pathlib import Path

import pandas as pd
from projects import TRAINING, Project, snapshot

# The other tables have intervals, which now resample patients.
TABLES = "trials studies selection_bias tuning_cost logistic_regression"


def test_it_trains_nothing_again_gives_the_same_results_and_takes_one_more_epsilon(tmp_path):
    project = Project.unpack(Path(__file__).with_name("release2.tar.gz"), tmp_path)
    before, data = project.trained(), project.features()
    tables = {name: project.table(name) for name in TABLES.split()}
    auc = project.table("auc")[["model", "task", "auc", "seed_mean", "study"]]
    report = snapshot(project.results, "tables/auc.csv")

    assert not project.run("tables", "figure_with_privacy").keys() & TRAINING
    assert project.trained() == before
    assert project.features() == data
    for name, table in {**tables, "auc": auc}.items():
        pd.testing.assert_frame_equal(project.table(name)[table.columns], table, atol=1e-6)
    (copies,) = project.results.glob("earlier-files-*")
    assert snapshot(copies, "tables/auc.csv") == report
    assert project.plan("tables", "figure_with_privacy") == {}

    project.edit(epsilons=[4, 8])
    project.plan()
    assert "To train: with_privacy, 2 of 4 studies" in project.output
    assert "To train: without_privacy" not in project.output
