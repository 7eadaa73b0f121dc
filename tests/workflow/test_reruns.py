"""Only the studies that an edit invalidates are trained again."""

import re
import shutil

import pandas as pd
import pytest
import yaml
from matplotlib.image import imread
from projects import TRAINING, snapshot, stays

from mimicdp.config.loading import read_yaml
from mimicdp.workflow import project as rules
from mimicdp.workflow import requests

TARGETS = ("tables", "figure_width")


def test_a_second_run_does_nothing(project):
    assert project.run(*TARGETS) == {}


@pytest.mark.parametrize(
    ("change", "studies"),
    [
        ({"epsilons": [2, 5]}, 2),
        ({"experiments": {"width": {"values": [4, 8, 16]}}}, 1),
        ({"defaults": {"clipping_bound": {"high": 3}}}, 2),
        ({"seeds": [0, 1, 2]}, 2),
        ({"delta": 1e-6}, 2),
    ],
    ids=str,
)
def test_an_edit_plans_only_its_studies_then_tables_and_figures(project, change, studies):
    project.edit(**change)
    planned = project.plan(*TARGETS)
    assert f"To train: width, {studies} of" in project.output
    assert planned["extract"] == 0
    assert planned["study_bundle"] == planned["study_tables"] == planned["figure_width"] == 1


def test_removing_an_epsilon_and_going_back_update_a_figure_without_snakemakes_records(project):
    project.edit(epsilons=[2, 5])
    project.run("figure_width")
    before = project.journals()
    for epsilons in ([5], [2, 5]):
        shutil.rmtree(project.folder / ".snakemake")
        project.edit(epsilons=epsilons)
        assert project.run("figure_width").keys() == {"tables_of_width", "figure_width"}
        assert set(pd.read_csv(project.results / "figures/width.csv").epsilon) == {*epsilons}
    assert project.journals() == before


def test_another_epsilon_bootstraps_only_its_own_models_and_gives_a_fresh_runs_tables(project):
    cache = project.results / ".mimicdp/cache"

    def cached():
        return {path: path.stat().st_mtime_ns for path in cache.rglob("*.npz")}

    def tables():
        names = ("auc", "metrics", "privacy_utility", "claim_conditions")
        names += ("trials", "studies", "selection_bias", "tuning_cost")
        return [(project.results / f"tables/{name}.csv").read_text() for name in names]

    before = cached()
    project.edit(epsilons=[2, 5])
    project.run("tables")
    assert before.items() < cached().items()
    with_cache = tables()
    shutil.rmtree(cache)
    rules = ("score_tables", "model_tables", "study_tables", "tuning_tables")
    project.run("tables", "--forcerun", *rules)
    assert tables() == with_cache
    assert before.keys() < cached().keys()


def test_raising_trials_adds_to_the_journals_and_lowering_uses_the_first(project):
    before, first = project.journals(), project.table("trials")
    project.edit(trials=5)
    project.run("studies")
    for study, journal in project.journals().items():
        assert journal.startswith(before[study])
        assert journal.count(b"\n") == before[study].count(b"\n") + 2
    project.edit(trials=2)
    assert not project.run("tables").keys() & TRAINING
    pd.testing.assert_frame_equal(
        project.table("trials"), first[first.trial < 2].reset_index(drop=True)
    )


def test_other_data_gets_studies_of_its_own_and_the_old_ones_stay(project):
    before = project.journals()
    stays(seed=1).to_csv(project.folder / "stays.csv", index=False)
    project.run("studies")
    assert len(project.journals()) == 4
    assert before.items() <= project.journals().items()
    stays().to_csv(project.folder / "stays.csv", index=False)
    assert not project.run("studies").keys() & TRAINING


def reorder_keys_and_comment(project):
    config = dict(reversed(read_yaml(project.config).items())) | {
        "epsilons": [2.0],
        "seeds": [1, 0],
    }
    project.config.write_text("# a comment\n" + yaml.safe_dump(config, sort_keys=False))


def move_results(project):
    project.results.rename(project.folder / "moved")
    project.edit(results_dir="moved")


def touch_everything(project):
    for path in sorted(project.folder.rglob("*"), reverse=True):
        path.touch()


HARMLESS = {
    "keys": reorder_keys_and_comment,
    "device": lambda project: project.edit(device="cpu"),
    "moved": move_results,
    "touched": touch_everything,
    "rebuilt": lambda project: shutil.rmtree(project.results / "data"),
    "metadata": lambda project: shutil.rmtree(project.folder / ".snakemake"),
}


@pytest.mark.parametrize("edit", HARMLESS)
def test_a_harmless_edit_starts_no_study(project, edit):
    before = project.journals()
    HARMLESS[edit](project)
    ran = project.run("studies", "--cores", "1")
    assert not ran.keys() & TRAINING
    assert ran["extract"] == (edit in ("touched", "rebuilt"))
    assert project.journals() == before


def test_a_plot_option_redraws_only_figures_without_snakemakes_records(project):
    shutil.rmtree(project.folder / ".snakemake")
    image = project.results / "figures/width.png"
    before = imread(image).shape[1]
    project.edit(plot={"dpi": 100})
    assert project.plan(*TARGETS).keys() == {"figure_width"}
    assert project.run(str(image.relative_to(project.folder))).keys() == {"figure_width"}
    assert imread(image).shape[1] == before / 2


def test_a_change_anywhere_in_the_package_renews_tables_and_figures_only(project, monkeypatch):
    package = shutil.copytree(requests.PACKAGE, project.folder / "package")
    monkeypatch.setattr(requests, "PACKAGE", package)
    assert project.plan(*TARGETS) == {}
    with (package / "data/dataset.py").open("a") as module:
        module.write("# a fix\n")
    planned = project.plan(*TARGETS).keys()
    assert planned >= {"score_tables", "study_tables", "figure_width"}
    assert not planned & {"extract", *TRAINING}
    monkeypatch.setattr(rules, "FEATURES_REVISION", rules.FEATURES_REVISION + 1)
    assert "extract" in project.plan(*TARGETS)


def test_a_dry_run_changes_nothing(project):
    next(project.results.glob("studies/*/n3.json")).unlink()
    project.edit(plot={"dpi": 100}, run=["width", "logistic_regression"])
    before = snapshot(project.results)
    assert project.plan().keys() >= {"study_bundle", "figure_width", "report_page"}
    for listing in ("--summary", "--dag", "--list-rules", "--unlock"):
        project.run(listing)
    assert snapshot(project.results) == before


@pytest.mark.parametrize("values", [[4], [4, 8]], ids=["study", "bundle"])
def test_lost_files_are_noticed_and_restored_by_the_studys_job(project, values):
    project.edit(final_seeds=2, experiments={"width": {"values": values}})
    earlier = project.journals().keys()
    project.run("studies")
    folder = project.results / "studies" / min(project.journals().keys() - earlier)
    final = next(folder.glob("model*-final1.npz"))
    weights = [final, folder / final.name.replace("-final1", ""), folder / "scaling.npz"]
    files = [*weights, folder / "inputs.json", folder / "settings.json"]
    contents = [path.read_bytes() for path in files]
    for path in (*files, folder / "journal.log"):
        whole = path.read_bytes()
        path.write_bytes(whole[: len(whole) // 2])
        assert project.to_train("studies") == 1, path
        path.write_bytes(whole)
    for path in files:
        path.unlink()
    assert project.run("studies").keys() & TRAINING == {
        "study" if values == [4] else "study_bundle"
    }
    assert [path.read_bytes() for path in files] == contents
    assert project.plan("studies") == {}


def test_the_lost_weights_of_an_earlier_best_are_noticed_once_it_is_the_best(project):
    folder = max(project.results.glob("studies/*"), key=lambda each: len([*each.glob("model*")]))
    (folder / "model0.npz").unlink()
    assert project.to_train("studies") == 0
    project.edit(trials=1)
    assert project.to_train("studies") == 1


def test_tables_never_stand_for_another_version_of_an_own_model(project, monkeypatch):
    def define(bias):
        code = f"def build(inputs, outputs): return nn.Linear(inputs, outputs, bias={bias})"
        (project.folder / "mine.py").write_text(f"from torch import nn\n{code}\n")

    own = {"factor": "model", "values": ["mine:build"], "private": False}
    project.edit(run=["own"], experiments={"own": own}, trials=1, seeds=[0])
    for bias in (True, False):
        define(bias)
        project.run("tables_of_own")
    define(True)
    shutil.rmtree(project.folder / ".snakemake")
    assert project.plan("tables_of_own") == {"tables_of_own": 1}
    monkeypatch.setattr("mimicdp.evaluation.tables.write_tables", lambda *_: define(False))
    assert "file changed during the run" in project.refusal("tables_of_own")


def test_a_raised_revision_invalidates_unless_the_old_one_is_kept(project, monkeypatch):
    monkeypatch.setattr("mimicdp.config.settings.TRAINING_REVISION", "v0123456789")
    assert project.to_train("studies") == 2
    project.edit(code_version=re.search(r"set code_version: (\w+)", project.output)[1])
    assert project.plan("studies") == {}


def test_broken_input_leaves_the_earlier_results_whole(project):
    features = (project.results / "data/features.parquet").read_bytes()
    (project.folder / "stays.csv").write_text("<!DOCTYPE html><html>Please log in</html>")
    assert "stays.csv" in project.refusal("tables")
    assert (project.results / "data/features.parquet").read_bytes() == features
    assert len(project.table("studies")) == 2


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"epsilonz": [1]}, "did you mean 'epsilons'"),
        ({"source": "mimic3", "data_dir": None}, "(?s)access.*data_dir.*presets/quick.yaml"),
    ],
)
def test_a_bad_config_stops_before_any_job(project, change, message):
    project.edit(**change)
    output = project.refusal()
    assert re.search(message, output)
    assert "Error in rule" not in output
