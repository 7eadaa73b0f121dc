"""Research, a release and `fit` refuse the same mistakes, and pass the same ordinary tables."""

import gzip
from itertools import islice

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import datasets

import mimicdp
from mimicdp.cli import main
from mimicdp.config.data import DataSettings, TableSettings
from mimicdp.config.loading import MAIN_CONFIG, load_settings
from mimicdp.core.errors import InputError
from mimicdp.data import checks
from mimicdp.data.build import read_cohort
from mimicdp.data.cohort import RELEASE, RESEARCH
from mimicdp.data.sources.table import read_for_release
from mimicdp.data.sources.table.categories import declared_categories
from mimicdp.privacy.budget import Budget

ROWS = 240
ROW = np.arange(ROWS)
SHUFFLED = np.random.default_rng(0).permutation(ROWS)


@pytest.fixture
def frame():
    rng = np.random.default_rng(1)
    age, lactate = rng.integers(18, 90, ROWS), rng.gamma(3, 1, ROWS).round(2)
    ward, died = rng.choice(["medical", "surgical"], ROWS), rng.integers(2, size=ROWS)
    return pd.DataFrame({"age": age, "lactate": lactate, "ward": ward, "died": died})


@pytest.fixture
def read(tmp_path):
    def read(frame, purpose=RESEARCH, **roles):
        frame.to_csv(tmp_path / "t.csv", index=False)
        table = {"labels": "died", "categorical": frame.select_dtypes(exclude="number").columns}
        table["categorical"] = [name for name in table["categorical"] if name != "person"]
        keys = DataSettings(source="table", data_dir=tmp_path / "t.csv", table=table | roles)
        return read_cohort(keys, None, purpose)

    return read


def with_x(values):
    return lambda frame: frame.assign(x=values(frame) if callable(values) else values)


def but_one(values, cell):
    return [cell, *values[1:]]


MISTAKES = {
    "a patient by name": (lambda f: f.assign(MRN=f.lactate), "mrn", "the patient's id"),
    "a patient as a category": (lambda f: f.assign(subject=f.ward), "subject", "the patient's id"),
    "patients that count up": (with_x(5000 + ROW // 3), "x", "the patient's id"),
    "scattered patients": (with_x(SHUFFLED // 3 * 104_729 + 20_000_003), "x", "the patient's id"),
    "patients of one age": (
        lambda f: f.assign(x=ROW // 3, age=f.age.to_numpy()[ROW // 3]), "x", "the patient's id"
    ),
    "an id by name": (lambda f: f.assign(stay_id=f.lactate * 100 + ROW / 999), "stay_id", "an id"),
    "an id with a stray value": (with_x(but_one(SHUFFLED, 10**7)), "x", "looks like an id"),
    "a rising id": (with_x(ROW**2 + 10**9), "x", "looks like an id"),
    "a copy": (with_x(lambda f: 2 - f.died), "x", "can be read off"),
    "a copy with a typo": (with_x(lambda f: but_one(f.died, 1 - f.died[0])), "x", "read off"),
    "a date of death": (with_x(lambda f: f.lactate.where(f.died == 1)), "x", "can be read off"),
    "outcomes in words": (with_x(lambda f: f.ward + f.died.astype(str)), "x", "can be read off"),
    "one -999": (with_x(lambda f: but_one(f.age, -999)), "x", "holds -999, far from"),
    "one 999": (with_x(lambda f: but_one(f.age, 999)), "x", "holds a run of nines, far from"),
    "survey codes": (with_x(np.take([0, 1, 2, 77], SHUFFLED % 4)), "x", "holds 77, far from"),
    "all rows twice": (lambda f: pd.concat([f, f]), "duplicate rows", r"24\d rows repeat"),
    "a quarter thrice": (lambda f: pd.concat([f, f[:60], f[:60]]), "duplicate rows", r"12\d rows"),
    "a join gone wrong": (
        lambda f: f.assign(x=np.sin(ROW), y=np.cos(ROW)).loc[ROW.repeat(1 + ROW % 4)],
        "duplicate rows",
        "360 rows repeat",
    ),
}  # fmt: skip


@pytest.mark.parametrize("mistake", MISTAKES)
def test_a_mistake_is_refused_everywhere_until_confirmed(frame, read, monkeypatch, mistake):
    change, confirmed, cause = MISTAKES[mistake]
    wrong = change(frame)
    monkeypatch.setattr(Budget, "ledger", lambda *_, **__: pytest.fail("epsilon was spent"))
    for purpose in (RESEARCH, RELEASE):
        with pytest.raises(InputError, match=f"{cause}.*table.confirmed"):
            read(wrong, purpose)
        assert len(read(wrong, purpose, confirmed=confirmed)) == len(wrong)
    with pytest.raises(InputError, match=cause):
        mimicdp.fit(wrong, "died", 1, categories=list(wrong.select_dtypes(exclude="number")))


def test_confirming_moves_no_data_id(frame, built, tmp_path):
    frame.to_csv(tmp_path / "t.csv", index=False)
    keys, roles = {"source": "table", "data_dir": tmp_path / "t.csv"}, {"labels": "died"}
    plain, confirmed = (roles | {"ignore": "ward", "confirmed": each} for each in ((), "age"))
    assert built(**keys, table=plain).id == built(**keys, table=confirmed).id


@pytest.mark.parametrize(
    ("ids", "cause"),
    [
        ([f"{n // 2:0{6 * (n % 2)}}" for n in ROW], "differ only in leading zeros"),
        ([f"{2.0**53 + n:.1f}" for n in ROW], "floating-point number, which may have rounded"),
    ],
)
def test_patient_ids_that_have_been_damaged(frame, read, ids, cause):
    for purpose in (RESEARCH, RELEASE):
        with pytest.raises(InputError, match=cause):
            read(frame.assign(person=ids), purpose, patient="person")


def test_what_is_declared_must_occur(frame, read, caplog):
    words = frame.assign(died=np.take(["Alive", "Deceased", "Unknown"], SHUFFLED % 3))
    with pytest.raises(InputError, match="never holds 'Dead'"):
        read(words, RELEASE, positive="Dead")
    cohort = read(words, RELEASE, positive="Deceased")
    assert "2 different values count as 0" in caplog.text
    assert declared_categories({"Ward": ["Medical", "icu"]}, cohort) == {"ward": ["icu", "medical"]}
    with pytest.raises(InputError, match="No row has any of the categories"):
        declared_categories({"ward": ["med", "surg"]}, cohort)


def test_no_message_quotes_a_cell(frame, read, caplog):
    frame["ward"] = ["7341", "7341.0", "kurú", *frame.ward[3:]]
    frame["died"] = ["kurú", *frame.died[1:]]
    read(frame, positive="1")
    for wrong, roles in ((frame, {"categorical": ()}), (frame.rename(columns={"ward": "a"}), {})):
        with pytest.raises(InputError) as error:
            read(wrong, **roles)
        assert "kur" not in str(error.value)
    assert "differ only in their zeros" in caplog.text
    assert "7341" not in caplog.text and "kur" not in caplog.text


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.integers(0, 2**32 - 1), st.sampled_from([30, 100, 600, 4000]))
def test_ordinary_measurements_pass(seed, rows):
    rng = np.random.default_rng(seed)
    ends = {"age": (18, 90), "year": (1990, 2020), "charges": (10**4, 10**6), "day": (1, 366)}
    frame = pd.DataFrame({name: rng.integers(*each, rows) for name, each in ends.items()})
    frame["platelets"] = rng.integers(90, 450, rows) * 1000
    frame["grams"] = rng.normal(3300, 500, rows).round()
    frame["viral_load"] = np.where(rng.random(rows) < 0.3, 20, rng.integers(20, 10**6, rows))
    frame["transfused"] = np.where(rng.random(rows) < 0.95, 0, rng.integers(1, 17, rows))
    frame["died"] = (frame.age + rng.normal(0, 25, rows) > 60).astype(int)
    for columns in (list(frame), ["age", "died"]):
        read_for_release(frame.sort_values("age")[columns], TableSettings(labels="died"))


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.integers(0, 2**32 - 1), st.sampled_from([60, 600, 6000]), st.integers(2, 40))
def test_rows_that_are_alike_by_chance_pass(seed, rows, width):
    rng = np.random.default_rng(seed)
    sickness = rng.normal(rng.uniform(-3, 0), rng.uniform(0, 3), rows)
    flags = (sickness + rng.normal(size=(width, rows)) > 0).astype(np.float32)
    assert not checks.copied_rows([*flags, 1 - flags[0]], np.arange(rows)).wholesale


def test_the_tables_of_scikit_learn_pass():
    for load in (datasets.load_digits, datasets.load_breast_cancer, datasets.load_wine):
        frame = load(as_frame=True).frame.sample(frac=2 / 3, random_state=0)
        read_for_release(frame.assign(target=frame.target % 2), TableSettings(labels="target"))


def test_real_tables_pass_unconfirmed(reference, tmp_path, monkeypatch):
    names = "age,work,fnlwgt,school,years,marital,job,kin,race,sex,gain,loss,hours,country,income\n"
    tables = {
        "adult/adult.data.gz": (names.encode(), "income", ">50K"),
        "california/housing.csv.gz": (b"", "ocean_proximity", "INLAND"),
        "diabetes130/diabetic_data.csv.gz": (b"", "readmitted", "<30"),
    }
    monkeypatch.chdir(tmp_path)
    for name, (header, label, positive) in tables.items():
        with gzip.open(reference / name) as lines:
            (tmp_path / "t.csv").write_bytes(header + b"".join(islice(lines, 12_000)))
        MAIN_CONFIG.unlink(missing_ok=True)
        assert main(["init", ".", "--table", "t.csv"]) == 0
        keys = load_settings([MAIN_CONFIG], {"table": {"labels": label, "positive": positive}})
        assert len(read_cohort(keys, None, RELEASE)) >= 11_999
