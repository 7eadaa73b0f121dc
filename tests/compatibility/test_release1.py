"""A project that release 1 (0138e91) made, ran and exported a model from, on invented rows.

release1.tar.gz must never be made again: it stands for what users hold.
"""

from pathlib import Path

import pandas as pd
import pytest
from projects import TRAINING, Project
from scipy.special import expit, logit

import mimicdp
from mimicdp.cli import main

CONFIG = ("--configfile", "config/mine.yaml")
TABLES = "trials studies selection_bias auc tuning_cost membership search audit gradient_norms"


@pytest.fixture
def released(tmp_path):
    project = Project.unpack(Path(__file__).with_name("release1.tar.gz"), tmp_path)
    project.config = project.folder / "config/mine.yaml"
    return project


def upgrade(project):
    """The step that CHANGELOG.md gives."""
    for name in ("Snakefile", "profiles/default/config.yaml", "slurm/config.yaml"):
        (project.folder / name).unlink()
    assert main(["init", str(project.folder)]) == 0


def test_it_trains_nothing_again_gives_the_same_tables_and_takes_one_more_epsilon(released):
    before, tables = released.trained(), {name: released.table(name) for name in TABLES.split()}
    tables["auc"] = tables["auc"].drop(columns=["low", "high"])  # now over resampled patients
    upgrade(released)
    ran = released.run("tables", "figure_width", *CONFIG)
    assert "score_tables" in ran
    assert not ran.keys() & TRAINING
    assert released.trained() == before
    for name, table in tables.items():
        pd.testing.assert_frame_equal(released.table(name)[table.columns], table, atol=1e-6)
    assert released.plan("tables", "figure_width", *CONFIG) == {}
    assert released.plan(*CONFIG).keys() >= {"all", "report_page", "figure_audit"}

    journals = released.journals()
    released.run("figure_width", *CONFIG, "--config", "epsilons=[2,5]")
    assert before.items() <= released.trained().items()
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
        calibrated = expit(model.calibration.apply(logit(expected.to_numpy())))
        assert model.predict(features).to_numpy() == pytest.approx(calibrated, abs=1e-5)
        assert (calibrated == pytest.approx(expected.to_numpy())) == (file == "model.npz")
        assert (model.labels, model.data) == (["sick", "dead"], "Synthetic stays")
        assert model.privacy["epsilon"] is None and 0 < model.privacy["research_epsilon"] <= 2
