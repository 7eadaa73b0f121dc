"""A user's files survive whatever the workflow does, and a job of an earlier run replaces none."""

import os
import shutil
import signal

import pytest
from projects import Project, snapshot

from mimicdp.core.errors import InputError
from mimicdp.core.files import write_text
from mimicdp.evaluation import tables
from mimicdp.workflow.planner import Planner
from mimicdp.workflow.requests import fulfilling
from mimicdp.workflow.results_folder import ResultsFolder

THEIRS = "model,dataset\nmine,ward 7\n"


def put(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(mode=0o755, parents=True, exist_ok=True)
        (folder / name).write_text(THEIRS)


def test_files_in_the_way_are_named_and_nothing_is_touched(tmp_path):
    project = Project.create(tmp_path, results_dir="out")
    names = ["data/cohort.csv", "logs/report.log", "predictions/mlp_eps2.csv", "tables/auc.tex"]
    put(project.results, *names)
    before = snapshot(project.results)
    assert f"did not write {', '.join(f'out/{name}' for name in names)}," in project.refusal()
    assert snapshot(project.results) == before


def test_an_edited_table_is_the_users(project):
    put(project.results, "tables/auc.tex")
    assert "tables/auc.tex as it is now" in project.refusal("tables", "--forceall")
    assert (project.results / "tables/auc.tex").read_text() == THEIRS


def test_a_report_removes_only_our_stale_files_beside_a_users(tmp_path):
    experiments = {"mine": {"factor": "width", "values": [4]}}
    project = Project.create(tmp_path, results_dir=".", run=["mine"], experiments=experiments)
    theirs = ["data/raw.csv", "predictions/notes.csv", "figures/mine.edited.pptx"]
    put(tmp_path, *theirs)
    project.run("figure_mine")
    put(tmp_path, edited := "figures/mine.pdf")
    # Baselines alone leave every table of studies empty.
    project.edit(run=["logistic_regression"], experiments=None)
    project.edit(experiments={})
    project.run()
    assert "The report is report.html" in project.output
    assert set(project.table("auc").model) == {"logistic_regression"}
    assert {path.name for path in tmp_path.glob("figures/mine*")} == {
        "mine.edited.pptx",
        "mine.pdf",
    }
    assert not any(tmp_path.glob("tables/experiments/mine/*"))
    assert all((tmp_path / name).read_text() == THEIRS for name in (*theirs, edited))
    assert (tmp_path / "data").stat().st_mode & 0o777 == 0o755

    put(tmp_path, "report.html")
    project.run("--delete-all-output")
    assert "report.html is kept" in project.output
    assert (tmp_path / "report.html").read_text() == THEIRS
    assert not (tmp_path / "tables/auc.csv").exists()


def test_a_folder_copied_without_its_dotfiles_opens_and_loses_nothing(project):
    for path in [*project.results.rglob(".*")]:
        shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
    for path in [*project.results.glob("figures/width.*")]:
        shutil.copy(path, path.with_stem("submitted_fig1"))
    put(project.results, "figures/width.csv")
    submitted, journals = snapshot(project.results, "figures/submitted*"), project.journals()
    assert "figure_width" in project.run("figure_width")
    ResultsFolder(project.settings, []).remove_stale({"width"})  # as after a report
    assert snapshot(project.results, "figures/submitted*") == submitted
    assert len(submitted) == 3
    assert project.journals() == journals
    (copies,) = project.results.glob("earlier-files-*")
    assert copies.name in project.output
    assert (copies / "figures/width.csv").read_text() == THEIRS
    assert copies.stat().st_mode & 0o077 == 0


def test_a_projects_own_rule_may_write_beside_the_results(project):
    rule = "rule mine:\n    output: RESULTS / 'figures/mine.txt'\n    shell: 'date >{output:q}'\n"
    with (project.folder / "Snakefile").open("a") as snakefile:
        snakefile.write(rule)
    assert project.run("mine") == project.run("mine", "--force") == {"mine": 1}


def test_a_killed_run_leaves_no_claim_on_what_it_did_not_write(project, monkeypatch):
    plan = Planner.data_request
    with monkeypatch.context() as patch:
        patch.setattr(
            Planner, "data_request", lambda self: (plan(self), os.kill(os.getpid(), signal.SIGKILL))
        )
        project.refusal()
    put(project.results, "report.html")
    assert "did not write" in project.refusal()
    assert (project.results / "report.html").read_text() == THEIRS


def test_a_file_that_appears_during_the_run_is_kept(project, monkeypatch):
    write_tables = tables.write_tables
    monkeypatch.setattr(
        tables, "write_tables", lambda *all: (write_tables(*all), put(folder, "figures/width.pdf"))
    )
    folder = project.results
    project.edit(trials=2)
    assert "did not write" in project.refusal("figure_width")
    assert (folder / "figures/width.pdf").read_text() == THEIRS


@pytest.mark.parametrize("trials", [2, 3], ids=["other config", "same config"])
def test_a_job_that_outlived_its_run_does_not_replace_a_newer_runs_tables(project, trials):
    name = "tables/experiments/width/trials.csv"
    (request,) = project.results.glob(".mimicdp/requests/tables_of_width/*.json")
    with (
        pytest.raises(InputError, match="newer run"),
        fulfilling(str(request), project.results) as (_, out),
    ):
        project.edit(trials=trials)
        project.run("tables_of_width")
        newer = (project.results / name).read_text()
        write_text(out / name, "stale")
    assert (project.results / name).read_text() == newer
    assert project.plan("tables_of_width") == {}
