"""A project that release 1 (0138e91) made, ran and exported a model from, on invented rows.

release1.tar.gz must never be made again: it stands for what users hold.
"""

import shutil
import tarfile
from pathlib import Path

import pandas as pd
import pytest
from projects import Project

import mimicdp
from mimicdp.cli import main

CONFIG = ("--configfile", "config/mine.yaml")
TABLES = "trials studies selection_bias auc tuning_cost membership search audit gradient_norms"


@pytest.fixture
def released(tmp_path):
    with tarfile.open(Path(__file__).with_name("release1.tar.gz")) as archive:
        archive.extractall(tmp_path, filter="data")
    project = Project(tmp_path / "project")
    project.config = project.folder / "config/mine.yaml"
    return project


def stored(project):
    patterns = ("studies/*/journal.log", "studies/*/model*.npz", "analyses/*/*.parquet")
    paths = (path for pattern in patterns for path in project.results.glob(pattern))
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in paths}


def test_it_trains_nothing_again_gives_the_same_tables_and_takes_one_more_epsilon(released):
    before, tables = stored(released), {name: released.table(name) for name in TABLES.split()}
    shutil.rmtree(released.results / "tables")
    ran = released.run("tables", "figure_width", *CONFIG)
    assert not ran.keys() & {"study", "study_bundle", "analysis", "logistic_regression"}
    assert stored(released) == before
    for name, table in tables.items():
        pd.testing.assert_frame_equal(released.table(name)[table.columns], table, atol=1e-6)
    assert released.run("tables", "figure_width", *CONFIG) == {}
    assert released.run("-n", *CONFIG).keys() >= {"all", "report_page", "figure_audit"}

    journals = released.journals()
    released.run("figure_width", *CONFIG, "--config", "epsilons=[2,5]")
    assert before.items() <= stored(released).items()
    assert len(released.journals()) == len(journals) + 2
    assert set(pd.read_csv(released.results / "figures/width.csv").epsilon) == {2, 5}


def test_its_model_predicts_the_same_and_can_be_exported_again(released, monkeypatch):
    monkeypatch.chdir(released.folder)
    study = released.table("auc").set_index("model").study["mlp_eps2"].iloc[0]
    assert main(["export", study, "again.npz", *CONFIG]) == 0
    features = pd.read_parquet(released.results / "data/features.parquet").query("split == 'test'")
    expected = pd.read_csv(released.results / "predictions/mlp_eps2.csv").filter(like="pred")
    for file in ("model.npz", "again.npz"):
        model = mimicdp.load_model(file)
        assert model.predict(features).to_numpy() == pytest.approx(expected.to_numpy(), abs=1e-6)
        assert (model.labels, model.data) == (["sick", "dead"], "Synthetic stays")
        assert model.privacy["epsilon"] is None and 0 < model.privacy["research_epsilon"] <= 2
