"""New rows are read on their own terms, and compared with those that a model was trained on."""

import numpy as np
import pandas as pd
import pytest

import mimicdp
from mimicdp.cli import main
from mimicdp.config.loading import MAIN_CONFIG
from mimicdp.core.errors import InputError

ROWS = 600


def stays():
    rng = np.random.default_rng(0)
    age, lactate = rng.integers(18, 90, ROWS), rng.lognormal(0.5, 0.5, ROWS).round(2)
    ward = rng.choice(["médical", "surgical"], ROWS)
    died = (age / 20 + lactate + rng.logistic(size=ROWS) > 5).astype(int)
    ids = {"visit": 1000 + np.arange(ROWS), "patient_id": np.arange(ROWS) // 2}
    return pd.DataFrame({**ids, "age": age, "lactate": lactate, "ward": ward, "died": died})


NEW = stays()[:40].drop(columns="died")


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """A release of a table as a German spreadsheet saves it."""
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder := tmp_path_factory.mktemp("project"))
        stays().to_csv("stays.csv", index=False, sep=";", decimal=",", encoding="cp1252")
        assert main(["init", ".", "--table", "stays.csv"]) == 0
        MAIN_CONFIG.write_text(MAIN_CONFIG.read_text().replace("labels: []", "labels: [died]"))
        assert main(["release", "model.npz", "--epsilon", "50"]) == 0
    return folder / "model.npz"


@pytest.fixture
def predict(model, tmp_path, capsys):
    """Gives the scores, or None if the file is refused; and what the terminal showed."""

    def predict(frame, *flags, **form):
        new, scores = tmp_path / "new.csv", tmp_path / "scores.csv"
        frame.to_csv(new, **{"index": False, **form})
        scores.unlink(missing_ok=True)
        main(["predict", str(model), str(new), str(scores), *flags])
        return pd.read_csv(scores) if scores.exists() else None, capsys.readouterr().err

    return predict


@pytest.mark.parametrize("form", [{}, {"sep": "\t", "decimal": ",", "encoding": "utf-16"}])
def test_a_new_file_has_its_own_dialect(model, predict, form):
    scores, shown = predict(NEW, **form)
    np.testing.assert_allclose(scores.died, mimicdp.load_model(model).predict(NEW).died, atol=1e-6)
    assert (list(scores), shown) == (["visit", "died", "patient_id"], "")
    assert list(scores.patient_id) == list(NEW.patient_id)


def test_an_ambiguous_decimal_mark_needs_its_flag(predict):
    form = {"sep": ";", "decimal": ",", "float_format": "%.3f"}
    large = NEW.assign(lactate=NEW.lactate + 1)
    scores, shown = predict(large, **form)
    assert scores is None and "Set --decimal" in shown
    pd.testing.assert_frame_equal(predict(large, "--decimal", ",", **form)[0], predict(large)[0])


@pytest.mark.parametrize("rows", [1, 40])
def test_an_undeclared_code_is_refused_until_confirmed(model, predict, rows):
    coded = NEW.assign(lactate=NEW.lactate.mask(NEW.index < rows, -999))
    scores, shown = predict(coded)
    assert scores is None and "'lactate' holds a code" in shown
    assert len(predict(coded, "--confirm", "lactate")[0]) == 40
    with pytest.raises(InputError, match="'lactate' holds a code"):
        mimicdp.load_model(model).predict(coded)
    assert len(mimicdp.load_model(model).predict(coded, confirmed=["lactate"])) == 40


def test_a_long_tail_is_no_code_in_any_of_the_training_rows():
    rng = np.random.default_rng(0)
    gain = np.where(rng.random(ROWS) < 0.6, 0, rng.integers(2000, 15_000, ROWS))
    gain[:8] = [99_999] * 4 + [40_000] * 4
    frame = stays()[["age", "died"]].assign(gain=gain)
    model = mimicdp.fit(frame, "died", 50)
    assert len(model.predict(frame[:2])) == 2
    with pytest.raises(InputError, match="'age' holds a code"):
        model.predict(frame[:2].assign(age=999))


@pytest.mark.parametrize(("factor", "how"), [(9, "higher"), (1 / 9, "lower"), (np.nan, "empty")])
def test_a_column_unlike_that_of_training_is_scored_and_named(predict, factor, how):
    scores, shown = predict(NEW.assign(lactate=NEW.lactate * factor))
    assert len(scores) == 40
    assert "'lactate'" in shown and how in shown and "'age'" not in shown


@pytest.mark.parametrize("total", [{"visit": "Total", "age": 50}, NEW[["age", "lactate"]].sum()])
def test_a_row_of_totals_gets_no_risk(predict, total):
    scores, shown = predict(pd.concat([NEW, pd.DataFrame([total])]))
    assert scores is None and "line 42 is a total" in shown


def test_fit_takes_the_types_of_pandas(caplog):
    frame = stays()[["lactate", "died"]].assign(
        band=pd.cut(stays().age, [0, 50, 100]), grade=pd.Categorical(np.arange(ROWS) % 2 + 1)
    )
    model = mimicdp.fit(frame, "died", 9)
    names = {"lactate", "band=(0, 50]", "band=(50, 100]", "grade=1", "grade=2"}
    assert set(model.features) == names
    as_text = model.predict(frame.astype({"band": str, "grade": int}))
    pd.testing.assert_frame_equal(model.predict(frame), as_text)
    assert "edges" not in caplog.text
    mimicdp.fit(frame.assign(band=pd.cut(stays().age, 2)), "died", 9)
    assert "The edges of the bins of 'band' become public" in caplog.text
    for when in (pd.Period("2020", "Y"), pd.Timestamp("2020")):
        with pytest.raises(InputError, match=r"'when', .* is not a number"):
            mimicdp.fit(frame.assign(when=when), "died", 9)
