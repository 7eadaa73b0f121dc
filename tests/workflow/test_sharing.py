"""One study of a user's table: what its shareable files hold, and what its exports are."""

import re
import shutil

import numpy as np
import pandas as pd
import pytest
from projects import TINY, Project, stays
from sklearn.metrics import roc_auc_score

import mimicdp
from mimicdp.cli import main
from mimicdp.config.loading import read_yaml
from mimicdp.core.files import read_json, write_json
from mimicdp.evaluation.models import Predictor
from mimicdp.evaluation.results import Results
from mimicdp.report.figures.catalogue import FIGURES

MARKED = {"patient_id": "P77777", "ward": "Zanzibar", "diagnosis": "Kuru", "a": 86753.09}
MARKED |= {"code": "7734.0"}  # it is common without its zero, which the reader remarks on
PRIVATE = {"data", "studies", "analyses", "trainings", "predictions", ".mimicdp"}
SAME = {"factor": "width", "values": [8]}
EXPERIMENTS = {
    "short": SAME | {"trials": 1},
    "long": SAME | {"trials": 4},
    # As a linear model it suits this data best. It never meets its limit.
    "timed": {"values": [{"name": "timed", "max_seconds": 60, "depth": 1}], "trials": 3},
    "plain": SAME | {"private": False, "trials": 2},
}


def visits():
    """Patients of two visits each, and one of 24 who alone has a ward, a diagnosis and a value.

    One visit of another patient has a diagnosis of its own too.
    """
    table = pd.concat([stays(0), stays(1)], ignore_index=True)
    table = table.assign(
        patient_id=[f"P{n // 2:05}" for n in range(len(table))],
        ward=np.random.default_rng(0).choice(["East", "West"], len(table)),
        diagnosis=np.random.default_rng(1).choice(["Sepsis", "Stroke", "Trauma"], len(table)),
        code=np.random.default_rng(2).choice(["7734", "401", "V45"], len(table)),
    )
    table.loc[0, "diagnosis"] = "Scrapie"
    table["split"] = np.array(["train", "train", "train", "val", "test"])[table.index // 2 % 5]
    return pd.concat([table, table[:24].assign(**MARKED, split="test")], ignore_index=True)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("sharing"))
    visits().to_csv(project.folder / "stays.csv", index=False)
    assert main(["init", str(project.folder), "--table", str(project.folder / "stays.csv")]) == 0
    written = read_yaml(project.config)
    project.config.write_text("{}")
    project.edit(**TINY | {"table": written["table"], "experiments": EXPERIMENTS, "trials": None})
    project.edit(
        table={"labels": ["sick", "dead"], "patient": "patient_id", "split": "split"},
        subgroups=["ward", "diagnosis"],
        run=[*EXPERIMENTS, "logistic_regression"],
        defaults={"clipping_bound": 0.05, "epochs": 8, "activation": {"choices": ["relu", "tanh"]}},
        logistic_regression={"feature_limit": 2},
        select_metric="brier",
        final_seeds=1,
        search_seed=2,
        plot={"dpi": 50},
    )
    with pytest.MonkeyPatch.context() as patch:
        for name in FIGURES.keys() - {"subgroups", "calibration"}:  # figures are slow to draw
            patch.delitem(FIGURES, name)
        project.run()
    return project


def test_no_shareable_file_names_the_marked_patient(study):
    files = [path.relative_to(study.results) for path in study.results.rglob("*") if path.is_file()]
    shared = {
        str(path): (study.results / path).read_text().lower()
        for path in files
        if path.parts[0] not in PRIVATE and path.suffix not in (".png", ".pdf")
    }
    assert {"report.html", "tables/run.json", "figures/subgroups.csv", "logs/report.log"} < {
        *shared
    }
    assert "east" in shared["tables/subgroups.csv"]
    marks = ["p77777", "zanzibar", "kuru", "scrapie", "7734.0", "86753", "86,753", "8.675e"]
    page = shared["report.html"].split('"')
    shared["report.html"] = " ".join(part for part in page if not part.startswith("data:image"))
    found = [(name, m) for name, text in shared.items() for m in marks if quotes(m, text)]
    assert found == []
    assert study.table("subgroups").note.str.startswith("1 group withheld").sum() == 2


def quotes(mark, text):
    return mark in text and bool(re.search(rf"(?<![\d.]){re.escape(mark)}", text))


def test_metrics_describe_both_the_calibrated_and_the_raw_risks(study):
    metrics = study.table("metrics").query("task == 'dead'").set_index(["model", "metric"])
    for model in Predictor(Results(study.settings)).models:
        file = pd.read_csv(study.results / f"predictions/{model.name}.csv")
        found = metrics.loc[model.name]
        assert found.calibrated.all()
        assert found.value["mean_risk"] == pytest.approx(file.pred_2.mean())
        assert found.raw_value["mean_risk"] == pytest.approx(model.scores[0][:, 1].mean())
        assert found.raw_value["auroc"] == pytest.approx(
            roc_auc_score(file.label_2, file.pred_2), abs=1e-3
        )


def test_the_best_model_has_the_best_selection_score_of_the_untimed_studies(study):
    studies, utility = study.table("studies"), study.table("privacy_utility").set_index("model")
    untimed = studies.query("experiment in ['short', 'long']")
    assert untimed.study.nunique() == 1
    assert utility.selection_score["mlp_eps2"] == pytest.approx(untimed.selection_score.max())
    assert (
        studies.query("experiment == 'timed'").selection_score.max() > untimed.selection_score.max()
    )
    non_private = utility[np.isinf(utility.epsilon)]
    assert non_private.best.idxmax() == non_private.selection_score.idxmax()
    assert "activation" in study.table("best_settings")


def export(project, name):
    """The test risks of the exported model, and those of predictions/."""
    path = project.folder / f"{name}.npz"
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(project.folder)
        if main(["export", name, str(path)]):
            return None
    features = pd.read_parquet(project.results / "data/features.parquet").query("split == 'test'")
    expected = pd.read_csv(project.results / f"predictions/{name}.csv").filter(like="pred")
    return mimicdp.load_model(path).predict(features).to_numpy(), expected.to_numpy()


@pytest.fixture
def copy(study, tmp_path):
    return Project(shutil.copytree(study.folder, tmp_path / "copy"))


@pytest.mark.parametrize("name", ["mlp_eps2", "mlp_non_private", "logistic_regression"])
def test_an_export_is_the_model_of_the_table_and_is_calibrated_on_validation(copy, name):
    np.testing.assert_allclose(*export(copy, name), atol=1e-5)
    rows = pd.read_parquet(copy.results / "data/features.parquet").query("split == 'val'")
    risks = mimicdp.load_model(copy.folder / f"{name}.npz").predict(rows)
    assert risks.dead.mean() == pytest.approx(rows["label|dead"].mean(), abs=0.002)


def test_the_shorter_of_two_experiments_that_share_a_study_can_be_exported(copy):
    copy.edit(run=["short"])
    copy.run("score_tables")
    copy.edit(run=["short", "long"])
    trials = copy.table("studies").set_index("experiment").trial
    assert copy.table("auc").trial[0] == trials["short"] != trials["long"]
    np.testing.assert_allclose(*export(copy, "mlp_eps2"), atol=1e-5)


def test_lost_weights_are_an_error_and_are_not_trained_again(copy, capsys):
    for path in copy.results.glob("studies/*/model*.npz"):
        path.unlink()
    assert export(copy, "mlp_eps2") is None
    assert "has lost its model's weights. Run snakemake" in capsys.readouterr().err
    assert not [*copy.results.glob("studies/*/model*.npz")]


def test_a_baseline_stored_without_validation_predictions_stays_raw_and_says_so(copy, capsys):
    (path,) = copy.results.glob("analyses/logistic_regression-*/result.json")
    write_json(path, read_json(path) | {"tables": ["logistic_regression", "logistic_predictions"]})
    baseline, *_, network = Predictor(Results(copy.settings)).models
    assert (baseline.is_calibrated, network.is_calibrated) == (False, True)
    assert (baseline.rank == 1) == (baseline.selection_auc > network.selection_auc)
    assert export(copy, "logistic_regression") is None
    assert "stored without its coefficients. Delete" in capsys.readouterr().err
