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


def test_the_card_has_the_configs_words_as_text_and_the_private_accuracy(project, seeded_noise):
    table = stays().assign(part=np.resize(["train", "test"], 500))
    table.to_csv("stays.csv", index=False)
    words = {"title": "Sepsis <i>risk</i>", "intended_use": "Triage & audit", "version": "2.1"}
    project.edit(table={"split": "part"}, release=words)
    assert main(["release", "m.npz", "--epsilon", "8"]) == 0
    model, card = mimicdp.load_model("m.npz"), (project.folder / "m.card.html").read_text()
    for text in ("<h1>Sepsis &lt;i&gt;risk", "Triage &amp; audit", "version 2.1", "<polyline"):
        assert text in card
    test, found = table[table["part"] == "test"], model.accuracy["sick"]
    assert found["low"] < roc_auc_score(test["sick"], model.predict(test)["sick"]) < found["high"]
    assert found["low"] > 0.6 and f"{found['low']:.3f} to {found['high']:.3f}" in card
    spent = pd.DataFrame(model.privacy["ledger"]).groupby("patients").rho.sum()
    assert spent.index.tolist() == ["held-out", "training"] and spent.max() <= model.privacy["rho"]


def test_without_held_out_patients_the_card_says_that_accuracy_was_not_measured(
    project, seeded_noise
):
    project.edit(release={"test_share": 0, "model": "linear"})
    assert main(["release", "a.npz", "--epsilon", "1"]) == 0
    mimicdp.fit(stays(), ["sick", "dead"], 1).save("b.npz")
    for name, kind in {"a": "A logistic regression", "b": "An additive model"}.items():
        card = (project.folder / f"{name}.card.html").read_text()
        assert "Accuracy was not measured." in card and kind in card
        assert mimicdp.load_model(f"{name}.npz").accuracy is None


@pytest.mark.parametrize("spelling", ["{}", "{}.0", " {} "])
def test_no_patient_is_both_trained_on_and_held_out(project, spelling):
    people = np.random.default_rng(0).integers(1000, 1150, 500)
    written = [spelling.format(each) if row % 2 else each for row, each in enumerate(people)]
    stays().assign(person=written).to_csv("stays.csv", index=False)
    project.edit(table={"patient": "person"})
    parts = read_training_and_test(project.settings, Workspace(project.folder, 1, 2000))
    training, test = (set(each.stays["patient"].astype(float)) for each in parts)
    assert training and test and not training & test and training | test == set(people)


def test_releases_add_up_across_results_folders(project, capsys):
    main(["release", "a.npz", "--epsilon", "1"])
    assert "1 release (see release_log/), with a total epsilon of 1 at" in capsys.readouterr().out
    main(["release", "b.npz", "--epsilon", "2", "--config", "results_dir=elsewhere"])
    total = re.search(r"2 releases.* of ([\d.]+) at delta 1e-05 per row", capsys.readouterr().out)
    accountant = dp_accounting.rdp.RdpAccountant()
    for name in ("a.npz", "b.npz"):
        ledger = pd.DataFrame(mimicdp.load_model(name).privacy["ledger"])
        accountant.compose(dp_accounting.ZCDpEvent(ledger.groupby("patients").rho.sum().max()))
    assert 0 <= float(total[1]) - accountant.get_epsilon(1e-5) < 0.0011
    card = " ".join((project.folder / "b.card.html").read_text().split())
    assert f"is epsilon {total[1]} at delta 1e-05 per row, over 2 releases" in card
    assert "version 2" in card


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
