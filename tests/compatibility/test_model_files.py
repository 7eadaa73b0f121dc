"""The models and the log of releases that 28ea032 wrote, from invented rows.

release2.tar.gz must never be made again: it stands for what users hold.
"""

import re
import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import mimicdp
from mimicdp.cli import main

BUILD = {"own": ["--build", "my_models:build"]}


@pytest.fixture
def project(tmp_path, monkeypatch):
    with tarfile.open(Path(__file__).with_name("release2.tar.gz")) as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path / "project")


@pytest.mark.parametrize("name", ["mlp", "own", "released"])
def test_each_model_scores_as_it_did(project, name):
    assert main(["predict", f"{name}.npz", "stays.csv", "now.csv", *BUILD.get(name, [])]) == 0
    now, then = pd.read_csv("now.csv"), pd.read_csv(f"expected/{name}.csv")
    pd.testing.assert_frame_equal(now[then.columns], then, atol=1e-6)
    assert list(now) == ["visit_id", "died", "patient_id"]


def test_an_earlier_export_states_no_epsilon_and_a_release_keeps_its_own(project):
    export, release = map(mimicdp.load_model, ("mlp.npz", "released.npz"))
    assert export.privacy["epsilon"] is None
    assert export.privacy["research_epsilon"] == pytest.approx(3.991, abs=1e-3)
    assert release.privacy["epsilon"] == 4
    with np.load("released.npz") as stored:
        assert release.scaling["scale"].to_numpy() == pytest.approx(stored["scale"])
        assert (release.coefficients.to_numpy() == stored["coefficients"]).all()
    release.save("again.npz")
    rows = pd.read_csv("stays.csv")
    assert mimicdp.load_model("again.npz").predict(rows).equals(release.predict(rows))


def test_the_function_of_an_earlier_export_is_checked_by_name(project, capsys):
    Path("other.py").write_text(Path("my_models.py").read_text().replace("GELU", "Tanh"))
    assert main(["predict", "own.npz", "stays.csv", "now.csv", "--build", "other:build"]) == 1
    assert "another name than my_models:build" in capsys.readouterr().err


def test_an_earlier_release_still_counts_in_the_total(project, capsys):
    assert main(["release", "second.npz", "--epsilon", "4"]) == 0
    total = re.search(r"2 releases.* total epsilon of ([\d.]+)", capsys.readouterr().out)
    assert 5.5 < float(total[1]) < 6.5
