"""Users' files survive, and no leftover passes for another config's data."""

import logging
import threading

import pandas as pd
import pytest
from projects import Project, stays

from mimicdp.core import progress
from mimicdp.core.errors import InputError
from mimicdp.core.locks import exclusive
from mimicdp.core.ownership import OwnedFiles
from mimicdp.workflow.results_folder import ResultsFolder
from mimicdp.workflow.terminal import dropped_flags


def snapshot(folder):
    return {p: (p.stat().st_mode, p.is_file() and p.read_bytes()) for p in folder.rglob("*")}


@pytest.mark.parametrize(
    "name", ["data/cohort.csv", "tables/auc.tex", "predictions/mlp_eps2.csv", "logs/report.log"]
)
def test_a_users_file_in_the_way_is_named_and_nothing_is_touched(finished, tmp_path, name):
    (tmp_path / name).parent.mkdir()
    (tmp_path / name).write_text("model,dataset\nmine,ward 7\n")
    before, settings = snapshot(tmp_path), finished.settings
    products = [
        tmp_path / each for each in ("data/cohort.csv", "tables/auc.tex", "logs/report.log")
    ]
    folder = ResultsFolder(settings.model_copy(update={"results_dir": tmp_path}), products)
    with pytest.raises(InputError, match=f"did not write .*{name}"):
        folder.take()
    assert snapshot(tmp_path) == before


def test_results_beside_a_users_files_replace_and_remove_only_their_own(tmp_path):
    mine = {"mine": {"factor": "width", "values": [4]}, "width": {"values": [4]}}
    project = Project.create(tmp_path, results_dir=".", run=["mine"], experiments=mine)
    theirs = ["data/cohort.csv", "predictions/notes.csv", "figures/mine.edited.pptx"]
    for path in (tmp_path / name for name in theirs):
        path.parent.mkdir(mode=0o755)
        path.write_text("theirs")
    assert "did not write data/cohort.csv" in project.refusal("--cores", "2")
    (tmp_path / "data/cohort.csv").rename(tmp_path / "data/raw.csv")
    project.run("figure_mine")
    project.edit(run=["width"])
    project.run()
    assert "The report is report.html" in project.output
    assert [path.name for path in tmp_path.glob("figures/mine*")] == ["mine.edited.pptx"]
    for name in ("data/raw.csv", *theirs[1:]):
        assert (tmp_path / name).read_text() == "theirs"
    assert (tmp_path / "data").stat().st_mode & 0o777 == 0o755


def test_a_name_that_was_claimed_but_never_written_is_given_up(tmp_path):
    ledger = OwnedFiles(tmp_path)
    ledger.claim(["old.csv", "report.html"])
    (tmp_path / "old.csv").write_text("ours")
    ledger.settle()
    (tmp_path / "report.html").write_text("theirs")
    with pytest.raises(InputError, match=r"report\.html"):
        OwnedFiles(tmp_path).replace_all(["report.html"])
    OwnedFiles(tmp_path).replace_all(["new.csv"])
    assert [path.name for path in tmp_path.glob("[a-z]*")] == ["report.html"]


def test_a_second_workflow_on_the_folder_is_refused(project):
    with exclusive(project.results / ".mimicdp/workflow.lock", ""):
        assert "Another workflow is running" in project.refusal("features")


def test_a_half_built_data_set_never_passes_for_another(project):
    source, features = project.folder / "stays.csv", project.results / "data/features.parquet"
    stays().head(300).to_csv(source, index=False)
    project.run("features", "--until", "extract")
    stays().head(400).to_csv(source, index=False)
    project.run("features", "--notemp")
    assert len(pd.read_parquet(features)) == 400
    assert project.run("features", "--notemp") == {}


def test_unwise_settings_are_warned_of_before_any_job(project):
    project.edit(epsilons=[0.005, 2], delta=0.003, defaults={"noise_multiplier": 2})
    lines = (project.plan("studies") and project.output).splitlines()
    warnings = [line for line in lines if line.startswith("Warning")]
    assert any("delta is 0.003" in line and "350 training rows" in line for line in warnings)
    assert any("epsilon 0.005 allows no training step" in line for line in warnings)
    assert not any("epsilon 2 " in line for line in warnings)


def test_a_flag_that_drops_an_earlier_one_is_warned_of():
    assert dropped_flags(["--configfile", "a", "b", "--config", "x=1"]) == []
    (warning,) = dropped_flags(["--configfile", "a", "--configfile=b"])
    assert warning.startswith("--configfile is given more than once")


def test_a_private_searchs_log_tells_neither_times_nor_counts(project):
    settings = {"epochs": 3, "batch_size": 32}
    project.edit(run=["private_tuning"], experiments={"private_tuning": {"settings": settings}})
    earlier = {*project.results.glob("logs/studies/*")}
    project.run("studies")
    (log,) = {*project.results.glob("logs/studies/*")} - earlier
    assert "Done." in log.read_text()
    assert not any(character.isdigit() for character in log.read_text())


def test_the_log_goes_on_during_one_long_step(monkeypatch, caplog):
    monkeypatch.setattr(progress, "SECONDS_BETWEEN_LINES", 0.01)
    logged = threading.Event()
    monkeypatch.setattr(progress.logger, "filters", [lambda _: logged.set() or True])
    with caplog.at_level(logging.INFO), progress.progress("study", 9, "trial", done=4):
        with progress.heartbeat():
            assert logged.wait(30)
        progress.logger.info("after")
    assert "study: 4 of 9 trials" in caplog.text
