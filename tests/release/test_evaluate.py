"""`mimicdp evaluate`, on a second hospital's file."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import special
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

import mimicdp
from mimicdp.cli import main


def hospital(seed, patients=600):
    generator = np.random.default_rng(seed)
    age, lactate = generator.normal(62, 14, patients), generator.lognormal(0.5, 0.5, patients)
    died = generator.random(patients) < special.expit((age - 62) / 14 + lactate - 3)
    sex = generator.choice(["f", "m"], patients)
    columns = {"age": age, "lactate": lactate, "sex": sex, "died": died.astype(int)}
    return pd.DataFrame({"person": np.arange(patients), **columns})


@pytest.fixture
def model(tmp_path, monkeypatch, seeded_noise):
    monkeypatch.chdir(tmp_path)
    model = mimicdp.fit(hospital(0), "died", 8, patient="person", categories={"sex": ["f", "m"]})
    model.save("m.npz")
    return model


def evaluate(rows, name, *flags):
    rows.to_csv(f"{name}.csv", index=False)
    assert main(["evaluate", "m.npz", f"{name}.csv", *flags]) == 0
    table = pd.read_csv(f"m-on-{name}.csv", dtype={"column": str, "group": str}).fillna(
        {"column": "", "group": ""}
    )
    page = Path(f"m-on-{name}.html").read_text()
    return table.set_index(["column", "group", "metric"]).sort_index(), page


def test_the_figures_are_those_of_scikit_learn(model):
    rows = hospital(1)
    table, page = evaluate(rows, "other")
    for place, part in {("", ""): rows, ("sex", "f"): rows[rows.sex == "f"]}.items():
        risk, found = model.predict(part)["died"], table.loc[place]
        refit = LogisticRegression(C=1e9, tol=1e-9).fit(special.logit(risk).to_frame(), part.died)
        expected = {
            "auroc": metrics.roc_auc_score(part.died, risk),
            "auprc": metrics.average_precision_score(part.died, risk),
            "brier": metrics.brier_score_loss(part.died, risk),
            "mean_risk": risk.mean(),
            "calibration_slope": refit.coef_.item(),
        }
        assert found.value[list(expected)].to_dict() == pytest.approx(expected, abs=1e-3)
        assert ((found.low < found.value) & (found.value < found.high)).all()
        assert f"{expected['auroc']:.3f} <span" in page
    assert "none was found" in page and "age" in table.index


def test_copies_of_a_patients_row_do_not_narrow_the_intervals(model):
    once, _ = evaluate(hospital(1), "once", "--subgroups")
    often, _ = evaluate(hospital(1).loc[np.arange(600).repeat(4)], "often", "--subgroups")
    assert often[["low", "high"]].to_numpy() == pytest.approx(once[["low", "high"]], abs=1e-3)


def test_another_unit_is_named_and_a_rare_group_is_not(model, capsys):
    rows = hospital(1).assign(ward=["<b>east</b>"] * 599 + ["Marked"])
    table, page = evaluate(rows.assign(lactate=rows.lactate * 9), "other", "--subgroups", "ward")
    assert "'lactate' is unlike training's" in capsys.readouterr().err
    assert "<code>lactate</code> is much higher" in page and "<code>age" not in page
    assert "&lt;b&gt;east" in page and "marked" not in (page + table.to_csv()).lower()


def test_a_second_model_stands_beside_the_first(model):
    mimicdp.fit(hospital(0), "died", 8, ignore=["person", "sex", "lactate"]).save("age.npz")
    table, _ = evaluate(hospital(1), "other", "--beside", "age.npz", "--subgroups")
    aucs = table.loc["", "", "auroc"].set_index("model").value
    assert aucs["m.npz"] > aucs["age.npz"] > 0.6


def test_python_can_confirm_a_value_that_looks_like_a_code(model):
    rows = hospital(1).assign(lactate=np.resize([1, 2, 999], 600))
    with pytest.raises(mimicdp.InputError, match="confirmed="):
        model.predict(rows)
    risks = model.predict(rows, confirmed="lactate")["died"]
    assert risks[2::3].mean() > risks[::3].mean()


@pytest.mark.parametrize(
    ("rows", "flags", "message"),
    [
        (hospital(1).drop(columns="died"), [], "no column named 'died'"),
        (hospital(1).assign(died=0), [], "No label has both classes"),
        (hospital(1), ["--subgroups", "ward"], "'ward'"),
        (hospital(1), ["--split", "test"], "no test split"),
        (hospital(1), ["--output", "other.csv"], "other.csv exists"),
        (hospital(1).assign(age=np.resize([60, 70, -999], 600)), [], "'age' holds a code"),
    ],
)
def test_a_refusal_writes_nothing(model, tmp_path, capsys, rows, flags, message):
    rows.to_csv("other.csv", index=False)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert main(["evaluate", "m.npz", "other.csv", *flags]) == 1
    assert message in capsys.readouterr().err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
