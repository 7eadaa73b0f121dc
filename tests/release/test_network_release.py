"""A network goes through the same commands, card and log as any other release."""

import re
import sys
from dataclasses import replace
from pathlib import Path

import dp_accounting as dp
import numpy as np
import pandas as pd
import pytest
from projects import Project, stays
from sklearn.metrics import roc_auc_score

import mimicdp
from mimicdp.cli import main
from mimicdp.config.release import ReleaseSettings
from mimicdp.core.columns import Column
from mimicdp.data.cohort import Cohort, Funnel, HourlySeries, stay_table
from mimicdp.model.release import release
from mimicdp.privacy.budget import Budget
from mimicdp.privacy.sampled import MECHANISM

SOURCE = """from torch import nn

def build(inputs, outputs, hidden=4):
    return nn.Sequential(nn.Linear(inputs, hidden), nn.Dropout(0.1), nn.Linear(hidden, outputs))
"""


@pytest.fixture
def project(tmp_path, monkeypatch):
    project = Project.create(tmp_path / "project")
    monkeypatch.chdir(project.folder)
    monkeypatch.setattr(sys, "path", list(sys.path))
    stays().to_csv("stays.csv", index=False)
    Path("my_network.py").write_text(SOURCE)
    yield project
    sys.modules.pop("my_network", None)


def event_of(model):
    """What the file says was done, rebuilt for dp-accounting."""
    events = []
    for entry in (each for each in model.privacy["ledger"] if each["patients"] == "training"):
        step = dp.GaussianDpEvent(entry["noise"] / entry["sensitivity"])
        if entry["mechanism"] == MECHANISM:
            step = dp.PoissonSampledDpEvent(entry["sample_rate"], step)
        events.append(dp.SelfComposedDpEvent(step, entry["queries"]))
    return dp.ComposedDpEvent(events)


@pytest.mark.parametrize("name", ["mlp", "my_network:build"])
def test_it_is_released_scored_evaluated_and_logged(project, capsys, name):
    plain = project.config.read_text()
    project.edit(release={"settings": {"epochs": 10, "batch_size": 100}})
    assert main(["release", "network.npz", "--epsilon", "8", "--model", name]) == 0
    build = ["--build", name] * (":" in name)
    assert main(["predict", "network.npz", "stays.csv", "risks.csv", *build]) == 0
    assert main(["evaluate", "network.npz", "stays.csv", *build]) == 0
    model = mimicdp.load_model(
        "network.npz", build=sys.modules["my_network"].build if build else None
    )
    risks = pd.read_csv("risks.csv")[model.labels].to_numpy()
    assert risks == pytest.approx(model.predict(stays()).to_numpy(), abs=1e-5)
    assert "neural network" in Path("network.card.html").read_text()
    assert 6 < dp.rdp.RdpAccountant(range(2, 64)).compose(event_of(model)).get_epsilon(1e-5) <= 8

    project.config.write_text(plain)
    capsys.readouterr()
    assert main(["release", "additive.npz", "--epsilon", "2"]) == 0
    both = [event_of(model), dp.ZCDpEvent(mimicdp.load_model("additive.npz").privacy["rho"])]
    least = dp.rdp.RdpAccountant(range(2, 64)).compose(dp.ComposedDpEvent(both)).get_epsilon(1e-5)
    total = re.search(r"2 releases.*total epsilon of ([\d.]+)", capsys.readouterr().out)
    assert max(least, 8) < float(total[1]) < 10


def test_a_refused_network_spends_and_leaves_nothing(project, capsys):
    before = set(Path().iterdir())
    assert main(["release", "network.npz", "--epsilon", "1", "--model", "lstm"]) == 1
    assert "hourly series" in capsys.readouterr().err
    assert set(Path().iterdir()) == before


def test_an_lstm_learns_from_the_order_of_the_hours_and_scores_them_again(tmp_path):
    """A patient has two stays. The label is whether the pulse rose, which no mean can tell."""
    generator, hours = np.random.default_rng(0), np.arange(4)
    rose = generator.random(2000) < 0.5
    pulse = 80 + np.outer(2 * rose - 1, hours - 1.5) * 6 + generator.normal(0, 8, (2000, 4))
    series = HourlySeries(
        np.arange(2000).repeat(4), np.tile(hours, 2000), pulse.reshape(-1, 1), ["pulse"]
    )
    table = stay_table(np.arange(2000), "train", patient=np.arange(2000) // 2)
    means = pulse.mean(1, keepdims=True), [Column.in_window("pulse", "all", "mean")]
    cohort = Cohort("invented", table, *means, rose[:, None] * 1.0, ["rose"], Funnel(tmp_path))
    cohort, test = replace(cohort, series=series, identified_by="patient"), np.arange(2000) >= 1800
    options = ReleaseSettings(model="lstm", settings={"width": 8, "epochs": 5, "dropout": 0.1})
    model, risks = release(cohort.only(~test), Budget(8, 1e-5), options, cohort.only(test))
    assert roc_auc_score(rose[test], risks) > 0.85
    model.save(tmp_path / "lstm.npz")
    rows = pd.DataFrame({"stay": series.stay, "hour": series.hour, "pulse": pulse.ravel()})
    again = mimicdp.load_model(tmp_path / "lstm.npz").predict(rows[rows["stay"] >= 1800])
    assert again.to_numpy() == pytest.approx(risks, abs=1e-5)
