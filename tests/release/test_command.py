import re

import dp_accounting
import numpy as np
import pandas as pd
import pytest
from projects import Project, stays
from sklearn.metrics import roc_auc_score

import mimicdp
from mimicdp.cli import main
from mimicdp.commands.release import read_training_and_test
from mimicdp.config.loading import load_settings
from mimicdp.config.release import ReleaseSettings
from mimicdp.data.workspace import Workspace
from mimicdp.model.release import release
from mimicdp.privacy.budget import Budget


@pytest.fixture
def project(tmp_path, monkeypatch):
    project = Project.create(tmp_path / "project")
    monkeypatch.chdir(project.folder)
    return project


def test_the_test_score_is_shown_and_is_that_of_the_declared_rows(project, capsys):
    table = stays().assign(part=np.resize(["train", "val", "test"], 500))
    table.to_csv("stays.csv", index=False)
    project.edit(table={"split": "part"})
    assert main(["release", "out/model.npz", "--epsilon", "1000"]) == 0
    shown, model = capsys.readouterr().out, mimicdp.load_model("out/model.npz")
    test = table[table["part"] == "test"]
    auc = roc_auc_score(test[model.labels], model.predict(test))
    assert f"Test AUC-ROC {auc:.3f}" in shown and "not covered" in shown and auc > 0.75
    assert model.counts["patients"] == pytest.approx(500 - len(test), abs=3)
    assert main(["predict", "out/model.npz", "stays.csv", "risks.csv"]) == 0
    risks = pd.read_csv("risks.csv")[model.labels].to_numpy()
    assert risks == pytest.approx(model.predict(table).to_numpy(), abs=1e-5)


def test_releases_add_up_across_results_folders(project, capsys):
    main(["release", "a.npz", "--epsilon", "1"])
    assert "1 release (see release_log/), with a total epsilon of 1 at" in capsys.readouterr().out
    main(["release", "b.npz", "--epsilon", "2", "--config", "results_dir=elsewhere"])
    total = re.search(r"2 releases.* of ([\d.]+) at delta 1e-05 per row", capsys.readouterr().out)
    accountant = dp_accounting.rdp.RdpAccountant()
    for name in ("a.npz", "b.npz"):
        for entry in mimicdp.load_model(name).privacy["ledger"]:
            accountant.compose(dp_accounting.ZCDpEvent(entry["rho"]))
    assert 0 <= float(total[1]) - accountant.get_epsilon(1e-5) < 0.0011


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["stays.csv", "--epsilon", "1"], "stays.csv exists"),
        (["stays.csv/model.npz", "--epsilon", "1"], "stays.csv"),
        (["m.npz", "--epsilon", "nan"], "epsilon must"),
        (["m.npz", "--epsilon", "1", "--config", "release={categories: {a: [1]}}"], "categorical"),
    ],
)
def test_a_refused_release_writes_and_spends_nothing(project, capsys, arguments, message):
    before = set(project.folder.rglob("*"))
    assert main(["release", *arguments]) == 1
    assert message in capsys.readouterr().err
    assert set(project.folder.rglob("*")) == before


def test_a_damaged_log_is_not_counted_as_nothing(project, capsys):
    main(["release", "a.npz", "--epsilon", "1"])
    (entry,) = (project.folder / "release_log").iterdir()
    entry.write_text("{")
    assert main(["release", "b.npz", "--epsilon", "1"]) == 1
    assert entry.name in capsys.readouterr().err and not (project.folder / "b.npz").exists()


def test_physionet_2012(project, reference, seeded_noise):
    source = {"source": "physionet2012", "data_dir": reference / "physionet2012"}
    training, test = read_training_and_test(
        load_settings([project.config], source), Workspace(project.folder, 1, 2000)
    )
    model, _ = release(training, Budget(4, 1e-5), ReleaseSettings())
    risks = model.predict(pd.DataFrame(test.features, columns=test.feature_names))
    assert (len(training.labels), len(test.labels)) == (8000, 4000)
    assert roc_auc_score(test.labels, risks) > 0.845
    assert risks.mean(axis=None) == pytest.approx(test.labels.mean(), rel=0.2)
    assert model.privacy["unit"].startswith("one row") and "development data" in model.data
