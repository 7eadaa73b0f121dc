"""From a user's file to a saved model, and from that to scores for another file."""

import numpy as np
import pandas as pd
import pytest
from projects import Project, stays

import mimicdp
from mimicdp.cli import main
from mimicdp.config.expansion import trials_needed
from mimicdp.data.build import build
from mimicdp.data.synthetic.source import generate
from mimicdp.evaluation.results import Results
from mimicdp.search.job import complete_task

GERMAN = {"sep": ";", "decimal": ",", "index": False}
ROLES = {"id": "Visit", "categorical": ["ward", "icd"], "missing": ["?", -999]}


def visits():
    table = stays().assign(Visit=[f"{number:04}" for number in range(500)])
    table.loc[::7, "a"] = -999
    return table.assign(ward=["NA", "Cardiac", "?", "a=b"] * 125, icd=["250", "250.0"] * 250)


def exported(project):
    """Train the config's one study in this process, and export it."""
    settings = project.settings
    if settings.source != "table":
        settings = settings.model_copy(update={"data_dir": None})
    build(settings, project.results / "data", threads=1, memory_mb=1000)
    ((study, point),) = trials_needed(Results(settings, partial=True).planned).items()
    complete_task(point.task, project.results, "cpu")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(project.folder)
        assert main(["export", study, "model.npz"]) == 0
    return project.folder / "model.npz"


def create(folder, **changes):
    one = {"trials": 1, "seeds": [0], "experiments": {"width": {"values": [4]}}}
    return Project.create(folder, **{**one, **changes})


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    project = create(tmp_path_factory.mktemp("scoring"), table=ROLES, delta=0.01)
    visits().to_csv(project.folder / "stays.csv", **GERMAN)
    path = exported(project)
    features = pd.read_parquet(project.results / "data/features.parquet")
    return path, mimicdp.load_model(path).predict(features)


def predict(model, source, *flags):
    output = source.with_name("scores.csv")
    status = main(["predict", str(model), str(source), str(output), *flags])
    assert output.exists() == (status == 0)
    return pd.read_csv(output, dtype={"Visit": str}) if status == 0 else None


def test_a_file_without_labels_scores_as_its_stored_features(model, tmp_path, capsys):
    path, expected = model
    new = visits().drop(columns=["sick", "dead"]).assign(note="x").iloc[::-1, ::-1]
    new.to_csv(tmp_path / "new.csv", **GERMAN)
    scores = predict(path, tmp_path / "new.csv")
    assert list(scores) == ["Visit", "sick", "dead"]
    assert list(scores.Visit) == list(new.Visit)
    np.testing.assert_allclose(scores[["sick", "dead"]], expected[::-1], atol=1e-6)
    assert (tmp_path / "scores.csv").stat().st_mode & 0o077 == 0
    assert "Warning" not in capsys.readouterr().err
    assert main(["predict", str(path), str(tmp_path / "new.csv"), str(tmp_path / "new.csv")]) == 1
    assert "exists already" in capsys.readouterr().err


def test_raw_rows_in_python(model):
    path, expected = model
    found = mimicdp.load_model(path).predict(visits()[5:9])
    pd.testing.assert_frame_equal(found, expected[5:9], atol=1e-6)


def test_a_series_or_a_dict_is_scored_as_a_table_is(model):
    loaded, expected, rows = mimicdp.load_model(model[0]), model[1], visits()
    for given in (rows.iloc[5], rows.iloc[5].to_dict(), rows[5:6].to_dict("list")):
        np.testing.assert_allclose(loaded.predict(given), expected[5:6], atol=1e-6)
    for given in (rows.to_numpy(), [1, 2], None, {"a": [1], "b": [1, 2]}, rows["a"]):
        with pytest.raises(mimicdp.InputError):
            loaded.predict(given)


def test_an_export_states_no_epsilon_and_is_kept_private(tmp_path, capsys):
    path = exported(create(tmp_path))
    privacy = mimicdp.load_model(path).privacy
    assert privacy["epsilon"] is None and 0 < privacy["research_epsilon"] <= 2
    assert "use `mimicdp release`" in capsys.readouterr().out
    assert path.stat().st_mode & 0o077 == 0 and not list(tmp_path.glob("*.html"))


def test_a_function_with_the_same_layers_and_other_outputs_is_refused(
    tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    code = (
        "from torch import nn\ndef build(inputs, outputs):\n"
        "    return nn.Sequential(nn.Linear(inputs, 4), nn.GELU(), nn.Linear(4, outputs))\n"
    )
    (tmp_path / "mine.py").write_text(code)
    own = {"own": {"factor": "model", "values": ["mine:build"]}}
    exported(create(tmp_path, run=["own"], experiments=own))
    (tmp_path / "renamed.py").write_text(code)
    (tmp_path / "mine.py").write_text(code.replace("GELU", "ReLU"))
    arguments = ["predict", "model.npz", "stays.csv", "scores.csv", "--build"]
    assert main([*arguments, "mine:build"]) == 1
    assert "gives other outputs" in capsys.readouterr().err
    assert main([*arguments, "renamed:build"]) == 0


def test_an_ambiguous_number_needs_its_decimal_mark(model, tmp_path):
    (tmp_path / "new.csv").write_text("visit;a;b;c;d;ward;icd\n=1+1;1,234;0;0;0;?;250\n")
    row = pd.DataFrame({"a": [1.234], "b": 0, "c": 0, "d": 0, "ward": None, "icd": 250})
    assert predict(model[0], tmp_path / "new.csv") is None
    scores = predict(model[0], tmp_path / "new.csv", "--decimal", ",")
    assert scores.Visit[0] == "'=1+1"
    assert scores.sick[0] == pytest.approx(mimicdp.load_model(model[0]).predict(row).sick[0])


def test_an_unseen_category_is_counted_and_scored_as_missing(model, tmp_path, capsys):
    path, expected = model
    visits().replace({"?": "Renal"}).to_csv(tmp_path / "new.csv", **GERMAN)
    np.testing.assert_allclose(predict(path, tmp_path / "new.csv").dead, expected.dead, atol=1e-6)
    assert capsys.readouterr().err.startswith("Warning: Column 'ward': 125 of the rows")


def test_a_bad_file_writes_nothing_and_names_every_problem(model, tmp_path, capsys):
    visits().drop(columns="ward").assign(b="high").to_csv(tmp_path / "new.csv", **GERMAN)
    assert predict(model[0], tmp_path / "new.csv") is None
    message = capsys.readouterr().err
    assert "lacks 1 of the model's columns: 'ward'" in message
    assert "column 'b'" in message
    assert predict(tmp_path / "new.csv", tmp_path / "new.csv") is None
    assert "not a saved model" in capsys.readouterr().err


def test_a_large_delta_is_warned_of_in_the_file(model):
    assert "not below 1 / 350" in mimicdp.load_model(model[0]).privacy["warning"]


@pytest.mark.parametrize("kind", ["mlp", "lstm"])
def test_raw_icu_tables_score_as_their_stored_features(tmp_path, kind):
    synthetic = {"patients": 40, "rows_per_patient": 60}
    settings = {"model": kind, "epochs": 1}
    experiments = {"width": {"values": [4], "private": False, "settings": settings}}
    changes = {"source": "synthetic", "data_dir": None, "synthetic": synthetic}
    project = create(tmp_path / "project", experiments=experiments, **changes)
    path = exported(project)
    generate(project.settings.synthetic, raw := tmp_path / "raw")
    (raw / "DIAGNOSES_ICD.csv").unlink()
    stored = project.results / "data" / ("series.parquet" if kind == "lstm" else "features.parquet")
    for source, output in ((raw, "raw.csv"), (stored, "stored.csv")):
        arguments = [path, source, tmp_path / output, "--resources", raw]
        assert main(["predict", *map(str, arguments)]) == 0
    found, expected = (
        pd.read_csv(tmp_path / n, index_col="stay") for n in ("raw.csv", "stored.csv")
    )
    assert expected.shape[1] == 25
    pd.testing.assert_frame_equal(found.iloc[:, :-2].loc[expected.index], expected, atol=1e-6)
    real = pd.read_csv(raw / "ICUSTAYS.csv", index_col="ICUSTAY_ID")["SUBJECT_ID"]
    assert list(found)[-2:] == ["icustay_id", "subject_id"] and found.icustay_id.is_unique
    assert list(real[found.icustay_id]) == list(found.subject_id)


def test_export_by_the_name_in_the_table(project, monkeypatch, capsys):
    monkeypatch.chdir(project.folder)
    assert main(["export", "mlp_eps2", "model.npz"]) == 0
    assert "warning" not in mimicdp.load_model("model.npz").privacy
    scores = predict("model.npz", project.folder / "stays.csv").set_index("stay")
    expected = pd.read_csv(project.results / "predictions/mlp_eps2.csv", index_col="stay")
    np.testing.assert_allclose(scores.loc[expected.index], expected.filter(like="pred"), atol=1e-6)
    assert main(["export", "mlp_eps3", "other.npz"]) == 1
    assert "Name one of mlp_eps2" in capsys.readouterr().err
