import subprocess
import sys

import dp_accounting
import numpy as np
import pandas as pd
import pytest
from scipy import special
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import mimicdp
from mimicdp import InputError


def patients(rows=6000, seed=0):
    """A table of awkward columns, and the standard scores from which its label was drawn."""
    generator = np.random.default_rng(seed)
    z = generator.normal(size=(rows, 7))
    flag, count = z[:, 4] > 1.3, generator.poisson(0.15, rows)
    table = pd.DataFrame(
        {
            "tiny": z[:, 0] * 1e-20,
            "huge": z[:, 1] * 1e20 - 3e20,
            "pH": z[:, 2] * 0.05 + 7.4,
            "offset": z[:, 3] + 1e5,
            "flag": flag,
            "count": count,
            "ward": np.where(z[:, 6] > 0, "Cardiac", "<b>surgical</b>"),
            "constant": 3,
            "empty": np.nan,
        }
    )
    z[:, 4:] = np.column_stack([flag * 3, count * 2.5, (z[:, 6] > 0) * 2])
    return table.assign(died=generator.random(rows) < special.expit(0.7 * z.sum(axis=1) - 3.5)), z


@pytest.fixture(scope="module")
def model():
    return mimicdp.fit(patients()[0], labels=["died"], epsilon=1, categories=["ward"])


def test_columns_of_any_scale_come_near_scikit_learn_on_ideal_ones(seeded_noise):
    (table, z), (new, new_z) = patients(), patients(seed=1)
    ideal = LogisticRegression().fit(z, table["died"]).decision_function(new_z)
    model = mimicdp.fit(table, "died", 1, categories={"ward": ["cardiac"]})
    risks = model.predict(new)["died"]
    assert roc_auc_score(new["died"], risks) > roc_auc_score(new["died"], ideal) - 0.01
    assert risks.mean() == pytest.approx(new["died"].mean(), rel=0.1)


def test_a_rare_label_and_one_that_is_often_unknown_are_calibrated(seeded_noise):
    table, z = patients(20_000)
    chance = np.random.default_rng(2).random((2, len(z)))
    table["rare"] = chance[0] < special.expit(z[:, 0] - 4.5)
    given = table.assign(died=table["died"].astype(float).mask(chance[1] < 0.5))
    risks = mimicdp.fit(given, ["died", "rare"], 2, ignore="ward").predict(table)
    assert risks.mean().tolist() == pytest.approx(table[["died", "rare"]].mean().tolist(), rel=0.15)


def test_dp_accounting_recomposes_the_ledger_to_the_stated_epsilon(model):
    ledger, accountant = model.privacy["ledger"], dp_accounting.rdp.RdpAccountant()
    for entry in ledger:
        accountant.compose(dp_accounting.ZCDpEvent(entry["rho"]))
        each = (entry["sensitivity"] / entry["noise"]) ** 2 / 2
        assert entry["rho"] == pytest.approx(entry["queries"] * each)
    delta = model.privacy["delta"] - sum(entry["delta"] for entry in ledger)
    assert 0.99 < accountant.get_epsilon(delta) <= model.privacy["epsilon"] == 1
    assert {entry["look"].partition(":")[0] for entry in ledger} >= {
        *("categories", "number of patients", "prevalences", "scales"),
        *("means", "row norm", "gradients", "calibration"),
    }


def test_a_saved_model_predicts_alike_without_torch(model, tmp_path):
    table = patients(20)[0]
    table.to_pickle(tmp_path / "table.pickle")
    model.save(tmp_path / "model.npz")
    program = (
        "import sys, mimicdp, pandas; model = mimicdp.load_model('model.npz');"
        "model.predict(pandas.read_pickle('table.pickle')).to_pickle('risks.pickle');"
        "assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)
    assert pd.read_pickle(tmp_path / "risks.pickle").equals(model.predict(table))
    assert mimicdp.load_model(tmp_path / "model.npz").privacy == model.privacy


def test_a_linear_models_card_is_enough_to_compute_a_risk(seeded_noise, tmp_path):
    model = mimicdp.fit(patients()[0], "died", 1, categories=["ward"], model="linear")
    model.save(tmp_path / "model.npz")
    card = (tmp_path / "model.card.html").read_text(encoding="utf-8")
    assert "epsilon 1<" in card and "ward=&lt;b&gt;surgical" in card and "<b>surgical" not in card
    rows = card.partition("All coefficients")[2].split("<tr>")[2:]
    intercept, *features = ([c.partition("<")[0] for c in row.split("<td>")[1:]] for row in rows)
    row = patients(1)[0].rename(columns=str.lower)
    values = {
        **row.iloc[0],
        f"ward={row['ward'][0].lower()}".replace("<", "&lt;").replace(">", "&gt;"): 1,
    }
    logit = float(intercept[0])
    for name, *numbers in features:
        centre, scale, limit, coefficient = map(float, numbers)
        score = np.clip((float(values.get(name, 0)) - centre) / scale, -limit, limit)
        logit += coefficient * np.nan_to_num(score)
    assert special.logit(model.predict(row)["died"][0]) == pytest.approx(logit, abs=0.05)


@pytest.mark.parametrize("existing", ["model.npz", "model.card.html"])
def test_saving_replaces_nothing(model, tmp_path, existing):
    (tmp_path / existing).write_text("mine")
    with pytest.raises(InputError, match=f"{existing} exists"):
        model.save(tmp_path / "model.npz")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {existing: "mine"}


def test_a_patient_counts_once_however_many_rows_they_have(seeded_noise):
    table = patients(900)[0].assign(person=np.arange(900) // 3)
    model = mimicdp.fit(table, "died", 1000, patient="person", ignore=["ward"])
    assert model.counts["patients"] == pytest.approx(300, abs=1)
    assert "patient" in model.privacy["unit"] and "person" not in model.features


def test_a_patient_column_left_among_the_features_is_refused_unless_confirmed(seeded_noise):
    table = patients(50)[0].assign(patient_id=np.arange(50) // 2)
    with pytest.raises(InputError, match=r"'patient_id'.*patient's id") as refusal:
        mimicdp.fit(table, "died", 1, ignore="ward")
    assert "table." not in str(refusal.value)
    model = mimicdp.fit(table, "died", 1, ignore="ward", confirmed="patient_id")
    assert model.privacy["unit"].startswith("one row")


def test_a_gap_in_one_row_does_not_rename_the_codes_of_the_others(seeded_noise):
    table = patients(300)[0].assign(ward=np.arange(300) % 2 - 1)
    with_gap = table.assign(ward=table["ward"].mask(table.index == 0))  # pandas makes these floats
    for rows, categories in [
        (table, ["ward"]),
        (with_gap, ["ward"]),
        (with_gap, {"ward": [-1, 0]}),
    ]:
        assert mimicdp.fit(rows, "died", 50, categories=categories).features[-2:] == [
            "ward=-1",
            "ward=0",
        ]


@pytest.mark.parametrize("epsilon", [0.001, 1])
def test_one_row_gives_finite_risks_and_warnings(epsilon, caplog):
    table = patients(1)[0]
    model = mimicdp.fit(table, "died", epsilon, categories=["ward"])
    assert np.isfinite(model.predict(table)).all(axis=None)
    assert "noise will cost" in caplog.text and "Nothing in 'ward'" in caplog.text


@pytest.mark.parametrize(
    ("change", "message"),
    [
        *(({"epsilon": value}, "epsilon must") for value in (0, -1, np.nan, np.inf, "1", True)),
        ({"delta": 1}, "delta must"),
        ({"model": "forest"}, "not one of additive"),
        ({"settings": {"width": 8}}, "^settings is for a network"),
        ({"labels": []}, "labels must"),
        ({"labels": ["dies"]}, "no column named 'dies'"),
        ({"labels": ["constant"]}, "0 or 1"),
        ({"ignore": ()}, "'ward'.*not a number.* categories or ignore"),
        ({"ignore": (), "categories": {"ward": range(101)}}, "from 1 to 100"),
        ({"table": np.zeros((3, 3))}, "DataFrame"),
        ({"table": patients(5)[0].iloc[:0]}, "rows"),
        ({"table": patients(5)[0][["ward", "died"]]}, "at least one feature"),
    ],
)
def test_bad_arguments_are_named(change, message):
    arguments = {"table": patients(300)[0], "labels": ["died"], "epsilon": 1, "ignore": ["ward"]}
    with pytest.raises(InputError, match=message):
        mimicdp.fit(**arguments | change)
