"""A target runs what it needs and no more, whether studies share a job or not."""

import os
from types import SimpleNamespace

import pandas as pd
import pytest
from projects import Project

from mimicdp.config.description import read_description
from mimicdp.config.expansion import expand
from mimicdp.evaluation.formats import read_csv
from mimicdp.search import bundle
from mimicdp.workflow.schedule import JobSchedule

DEPTH = {"depth": {"values": [1, 2], "settings": {"width": 4, "batch_size": {"high": 64}}}}


def study_ids(project, experiment):
    points = expand(project.settings, read_description(project.results / "data"))
    return [point.study.id for point in points if point.experiment == experiment]


def test_a_figure_trains_only_its_studies_and_the_terminal_is_brief(tmp_path):
    run = ["width", "depth", "logistic_regression"]
    project = Project.create(tmp_path / "project", run=run, experiments=DEPTH)
    ran = project.run("figure_depth")
    assert ran == dict.fromkeys(
        ["extract", "dataset", "study_bundle", "tables_of_depth", "figure_depth"], 1
    )
    assert project.journals().keys() == {*study_ids(project, "depth")}
    assert "To train: depth, 2 of 2 studies" in project.output
    assert "width" not in project.output
    assert len(project.output) < 1500


def test_a_failed_study_holds_back_only_what_depends_on_it(project):
    project.edit(run=["width", "depth"], experiments=DEPTH, epsilons=[5], studies_per_gpu=2)
    broken, sound = study_ids(project, "depth")
    journal = project.results / "studies" / broken / "journal.log"
    journal.mkdir(parents=True)
    output = project.refusal("figure_depth", "figure_width", "--cores", "2")
    assert any(line.startswith("Error:") and broken in line for line in output.splitlines())
    assert set(pd.read_csv(project.results / "figures/width.csv").epsilon) == {5}
    assert not (project.results / "figures/depth.png").exists()
    assert (project.results / "studies" / sound / "n3.json").exists()

    journal.rmdir()
    project.run("study_tables", "tables_of_depth")
    parts = [project.results / "tables/experiments" / name for name in ("width", "depth")]
    joined = pd.concat([read_csv(part / "studies.csv") for part in parts], ignore_index=True)
    pd.testing.assert_frame_equal(project.table("studies"), joined, check_dtype=False)


@pytest.mark.parametrize(
    ("trials", "studies_per_gpu", "sizes"),
    [(3, 1, [6]), (200, 1, [2, 2, 2]), (5000, 1, []), (5000, 4, [4, 2])],
)
def test_short_studies_share_a_job_and_long_ones_only_a_gpu(
    finished, trials, studies_per_gpu, sizes
):
    changes = {"trials": trials, "studies_per_gpu": studies_per_gpu, "epsilons": (1, 2, 3)}
    settings = finished.settings.model_copy(update=changes)
    schedule = JobSchedule(settings, read_description(finished.results / "data"))
    assert [len(tasks) for tasks in schedule.bundles.values()] == sizes
    assert len(schedule.jobs("width")) == (len(sizes) or 6)


def test_on_macos_a_jobs_studies_take_turns_without_a_fork(project, monkeypatch):
    project.edit(trials=4)
    schedule = JobSchedule(project.settings, read_description(project.results / "data"))
    monkeypatch.setattr(bundle, "sys", SimpleNamespace(platform="darwin"))
    monkeypatch.delattr(os, "fork")
    bundle.complete_bundle([*schedule.studies.values()], project.results, "cpu", workers=2)
    assert len([*project.results.glob("studies/*/n4.json")]) == 2


def test_a_warm_start_waits_for_its_pilot_and_more_final_seeds_train_no_trial(project):
    project.edit(warm_start=True, pilot_trials=4, final_seeds=2)
    assert project.run("studies") == {"pilot": 1, "study_bundle": 1, "studies": 1}
    before = project.journals()
    assert project.run("studies") == {}
    project.edit(final_seeds=3)
    assert project.run("tables_of_width").keys() == {"study_bundle", "tables_of_width"}
    assert project.journals() == before
    assert set(read_csv(project.results / "tables/experiments/width/studies.csv").seeds) == {3}


def test_a_model_that_mixes_rows_is_refused_before_any_study(project):
    (project.folder / "mine.py").write_text(
        "from torch import nn\n"
        "def build(inputs, outputs):\n"
        "    return nn.Sequential(nn.Linear(inputs, outputs), nn.Softmax(dim=0))\n"
    )
    before = project.journals()
    project.edit(run=["own"], experiments={"own": {"factor": "model", "values": ["mine:build"]}})
    output = project.refusal("studies")
    assert "Error in rule model_check" in output
    assert any(line.startswith("Error:") and "mine:build" in line for line in output.splitlines())
    assert project.journals() == before
