"""The numbers in the tables, recomputed independently, and the commands around the workflow."""

import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from opacus.accountants import RDPAccountant
from projects import Project
from sklearn.metrics import roc_auc_score

import mimicdp
from mimicdp.cli import main
from mimicdp.commands.init import TEMPLATE

pytestmark = pytest.mark.filterwarnings("ignore:Optimal order")


def epsilon_of(trials, seeds=1):
    accountant = RDPAccountant()
    accountant.history = [(t.noise_multiplier, t.sample_rate, t.steps * seeds) for t in trials]
    return accountant.get_epsilon(1e-5)


def test_each_trials_epsilon_and_the_studys_total_are_those_of_opacus(finished):
    costs = finished.table("tuning_cost").set_index("study").epsilon_composed
    for study, trials in finished.table("trials").groupby("study"):
        for trial in trials.itertuples():
            assert trial.epsilon_spent == pytest.approx(epsilon_of([trial]))
            assert trial.epsilon_spent <= 2
        assert costs[study] == pytest.approx(epsilon_of(trials.itertuples(), seeds=2))


def test_the_best_trial_is_chosen_on_validation(finished):
    trials = finished.table("trials").groupby("study")
    bias = finished.table("selection_bias").set_index("study").bias
    for point in finished.table("studies").itertuples():
        own = trials.get_group(point.study)
        chosen = own.loc[own.val_auc.idxmax()]
        assert point.selection_score == pytest.approx(chosen.val_auc)
        assert (point.trial, point.test_auc) == (chosen.trial, chosen.test_auc)
        assert bias[point.study] == pytest.approx(own.test_auc.max() - chosen.test_auc)


def test_the_auc_table_follows_from_the_prediction_file(finished):
    predictions = pd.read_csv(finished.results / "predictions/mlp_eps2.csv")
    assert list(predictions) == ["stay", "period_length", "pred_1", "pred_2", "label_1", "label_2"]
    labels, scores = predictions.filter(like="label"), predictions.filter(like="pred")
    auc, studies = finished.table("auc").set_index("task"), finished.table("studies")
    for average in ("macro", "weighted"):  # micro is of the raw scores
        assert auc.auc[average] == pytest.approx(roc_auc_score(labels, scores, average=average))
    assert ((auc.low < auc.auc) & (auc.auc < auc.high)).all()
    assert auc.seed_mean["macro"] == pytest.approx(studies.test_auc[studies.val_auc.idxmax()])
    assert auc.auc["macro"] > 0.7


def test_what_derives_from_single_patients_is_for_its_owner_only(finished):
    for name in ("data", "studies", "predictions"):
        assert (finished.results / name).stat().st_mode & 0o077 == 0


def test_a_users_predictions_join_by_stay_name(project):
    theirs = pd.read_csv(project.results / "predictions/mlp_eps2.csv", dtype={"stay": str})
    theirs.sample(frac=1, random_state=0).to_csv(project.folder / "theirs.csv", index=False)
    project.edit(predictions={"theirs": "theirs.csv"})
    assert "study_bundle" not in project.run("tables")
    auc = project.table("auc").pivot(index="task", columns="model", values="auc").drop("micro")
    assert auc.theirs.tolist() == pytest.approx(auc.mlp_eps2.tolist())


def test_an_exported_model_scores_raw_features_as_the_workflow_did(project, monkeypatch):
    monkeypatch.chdir(project.folder)
    study = project.table("auc").study[0]
    assert main(["export", study, "model.npz"]) == 0
    assert main(["export", study, "model.npz"]) == 1
    model = mimicdp.load_model("model.npz")
    features = pd.read_parquet(project.results / "data/features.parquet").query("split == 'test'")
    expected = pd.read_csv(project.results / "predictions/mlp_eps2.csv").filter(like="pred")
    scores = model.predict(features[features.columns[::-1]])
    assert list(scores) == ["sick", "dead"]
    assert scores.to_numpy() == pytest.approx(expected.to_numpy(), abs=1e-6)
    assert 0 < model.privacy["research_epsilon"] <= 2
    with pytest.raises(mimicdp.InputError, match="lacks 1 of the model's columns"):
        model.predict(features.drop(columns=model.features[0]))


def test_a_pickle_or_a_later_format_is_not_loaded(tmp_path):
    np.savez(tmp_path / "pickle.npz", format_version=1, description=np.array([{}]))
    np.savez(tmp_path / "later.npz", format_version=99)
    with pytest.raises(mimicdp.InputError, match="not a saved model"):
        mimicdp.load_model(tmp_path / "pickle.npz")
    with pytest.raises(mimicdp.InputError, match="format version 99"):
        mimicdp.load_model(tmp_path / "later.npz")


def test_status_estimate_and_partial_on_a_half_finished_run(project, monkeypatch, capsys):
    monkeypatch.chdir(project.folder)
    half = ["--config", "epsilons=[2,5]"]
    assert main(["status", *half]) == main(["estimate", *half]) == main(["partial", *half]) == 0
    lines = [line.split() for line in capsys.readouterr().out.splitlines() if line[:5] == "width"]
    assert lines[0][1:4] == ["2/4", "6/12", f"{project.table('studies').val_auc.max():.4f}"]
    assert lines[1][1] == "6"
    partial = pd.read_csv(project.results / "partial/tables/studies.csv")
    assert partial.epsilon.tolist() == [2, 2]
    assert "partial: 2 of 4 studies" in partial.dataset[0]
    assert "partial: 2 of 4 studies" in (project.results / "partial/report.html").read_text()


def test_init_overwrites_nothing(project):
    edited = project.config.read_text()
    (project.folder / "Snakefile").unlink()
    assert main(["init", str(project.folder)]) == 0
    assert project.config.read_text() == edited
    assert (project.folder / "Snakefile").exists()


def test_git_takes_a_new_projects_config_and_none_of_its_data(project):
    shutil.move(project.results, project.folder / "results")
    subprocess.run(["git", "init", "--quiet"], cwd=project.folder, check=True)
    command = ["git", "ls-files", "--others", "--exclude-standard"]
    listed = subprocess.check_output(command, cwd=project.folder, text=True).splitlines()
    kept = {".gitignore", "Snakefile", "config", "profiles", "slurm"}
    assert {name.split("/")[0] for name in listed} == kept


def test_planning_imports_no_heavy_library():
    # Snakemake loads its Slurm plugin on every run, and that imports pandas.
    code = """
import sys, mimicdp.workflow.project, mimicdp.workflow.schedule
print("pandas" in sys.modules)
import mimicdp.workflow.planner
print(*{"torch", "seaborn", "optuna", "duckdb"} & {*sys.modules})
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


def test_a_wheel_runs_a_users_own_experiment_without_the_checkout(tmp_path):
    """The new environment borrows this one's dependencies, but not its mimicdp."""
    pip = [sys.executable, "-m", "pip", "--quiet"]
    subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, TEMPLATE], check=True)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "env"], check=True)
    python, (site,) = tmp_path / "env/bin/python", (tmp_path / "env/lib").glob("*/site-packages")
    subprocess.run(
        [*pip, "--python", python, "install", "--no-deps", *tmp_path.glob("*.whl")], check=True
    )
    (site / "borrowed.pth").write_text(np.__path__[0].removesuffix("numpy"))
    mine = {"factor": "optimizer", "values": ["adam", "sgd"]}
    project = Project.create(tmp_path / "edited", run=["mine"], experiments={"mine": mine})
    subprocess.run([tmp_path / "env/bin/mimicdp", "init", tmp_path / "new"], check=True)
    for name in ("config/config.yaml", "stays.csv"):
        shutil.copy(project.folder / name, tmp_path / "new" / name)
    project = Project(tmp_path / "new")
    project.python = python
    rules = [python, "-c", "from mimicdp import WORKFLOW; print(WORKFLOW)"]
    assert subprocess.check_output(rules, text=True).startswith(str(site))
    project.snakemake("--cores", "2")
    assert (project.results / "figures/mine.pdf").exists()
    assert (project.results / "report.html").exists()
    assert (project.folder / "slurm/config.yaml").exists()
