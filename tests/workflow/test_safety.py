"""What the workflow refuses or warns of, and what its logs give away."""

import logging
import re
import threading

import pandas as pd
import pytest
from projects import stays

from mimicdp.core import progress
from mimicdp.core.locks import exclusive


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
    project.plan("studies")
    lines = project.output.splitlines()
    warnings = [line for line in lines if line.startswith("Warning")]
    assert any("delta is 0.003" in line and "350 training rows" in line for line in warnings)
    assert any("epsilon 0.005 allows no training step" in line for line in warnings)
    assert not any("epsilon 2 " in line for line in warnings)


@pytest.mark.parametrize(
    "flags",
    [
        "--configfile config/config.yaml --configfiles=config/config.yaml",
        "--config privacy_unit=patient -Ctrials=2",
    ],
)
def test_a_flag_that_would_drop_an_earlier_one_is_refused(project, flags):
    assert f"{flags.split()[0]} is given more than once" in project.refusal(*flags.split())


def test_a_model_that_the_data_cannot_feed_is_left_out_or_refused(project):
    models = {"factor": "model", "values": ["mlp", "lstm"], "settings": {"width": 4}}
    project.edit(run=["models"], experiments={"models": models})
    project.plan("tables")
    assert "Warning: model: lstm is left out of models" in project.output
    project.edit(experiments={"models": {"values": ["lstm"]}})
    assert "Error: Nothing remains to run. model: lstm" in project.refusal()


def test_the_cause_of_a_refused_input_stays_out_of_the_shareable_log(project):
    stays().assign(sick="Erdheim-Chester").to_csv(project.folder / "stays.csv", index=False)
    (cause,) = re.findall("^Error: (stays.csv.*)", project.refusal("features"), re.MULTILINE)
    log = (project.results / "logs/extract.log").read_text()
    assert "Failed." in log
    assert cause not in log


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
