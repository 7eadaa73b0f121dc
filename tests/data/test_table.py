"""A user's own table."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mimicdp.core.errors import InputError
from mimicdp.data.reading.cells import parse_numbers

ROLES = {"labels": "died", "id": "visit", "patient": "person", "categorical": "ward"}


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "visit": np.arange(100, 180),
            "person": np.arange(80) // 2,
            "länge": rng.normal(170, 9, 80).round(1),
            'o\'clock; "urine"': np.r_[np.nan, rng.integers(900, 3000, 79)],
            "ward": rng.choice(["Cardiac, new", "None"], 80),
            "died": np.arange(80) % 2,
        }
    )


@pytest.fixture
def load(built, tmp_path):
    def load(frame, title="", options=None, encoding="utf-8", **csv):
        path = tmp_path / "my table.csv"
        path.write_bytes((title + frame.to_csv(**{"index": False, **csv})).encode(encoding))
        return built(source="table", data_dir=path, table={**ROLES, **(options or {})})

    return load


def test_values_and_splits(frame, load):
    result = load(frame)
    table = result.read("features")
    np.testing.assert_array_equal(table.iloc[:, 2:4], frame.iloc[:, 2:4].astype(np.float32))
    np.testing.assert_array_equal(table["ward=none"], frame["ward"] == "None")
    np.testing.assert_array_equal(table["label|died"], frame["died"])
    assert result.rows == {"train": 56, "val": 12, "test": 12}
    assert table.groupby(frame["person"])["split"].nunique().max() == 1
    assert (result.name, result.series_id, len(result.read("series"))) == ("my table", None, 0)


@pytest.mark.parametrize(
    "form",
    [
        {"sep": ";", "decimal": ",", "encoding": "cp1252", "lineterminator": "\r\n"},
        {"sep": "\t", "encoding": "utf-16"},
        {"decimal": ",", "lineterminator": "\r"},
        {"title": "Who died, by ward\ndied\n\n"},
        {"title": "sep=;\n", "sep": ";", "encoding": "utf-8-sig"},
        {"encoding": "cp850", "options": {"encoding": "cp850"}},
        {"index": True, "na_rep": "NA"},
    ],
    ids=str,
)
def test_spreadsheet_forms(frame, load, form):
    assert load(frame, **form).id == load(frame).id


def test_order_case_and_parquet(frame, load, built, tmp_path):
    other = frame.iloc[::-1, ::-1].astype({"visit": float, "died": bool}).rename(columns=str.title)
    other.to_parquet(tmp_path / "t.parquet")
    stored = built(source="table", data_dir=tmp_path / "t.parquet", table=ROLES)
    assert stored.id == load(other).id == load(frame).id


def test_categories_that_look_alike_are_one(frame, load):
    frame["ward"] = ["Caf\u00e9", "cafe\u0301 ", "1.0", " 1.0"] * 20
    counts = load(frame).read("features").filter(like="ward=").sum()
    assert counts.to_dict() == {"ward=1": 40, "ward=caf\u00e9": 40}


def test_split_column(frame, load):
    frame["part"] = ["Train"] * 60 + ["validation"] * 10 + ["test "] * 10
    assert load(frame, options={"split": "part"}).rows == {"train": 60, "val": 10, "test": 10}
    frame.loc[1, "part"] = "test"
    with pytest.raises(InputError, match="row 2, puts a patient in a second split"):
        load(frame, options={"split": "part"})


@pytest.mark.parametrize(("decimal", "value"), [(",", 1.234), (".", 1234)])
def test_an_ambiguous_mark_needs_the_option(frame, load, decimal, value):
    frame = frame.iloc[:, [0, 1, 4, 5]].assign(dose="1,234")
    with pytest.raises(InputError, match=r"ambiguous.*table\.decimal"):
        load(frame, sep=";")
    doses = load(frame, sep=";", options={"decimal": decimal}).read("features")["dose"]
    assert set(doses) == {np.float32(value)}


@pytest.mark.parametrize(
    ("column", "cell", "cause"),
    [
        ("länge", "-inf", "infinite"),
        ("länge", "1e39", "infinite"),
        ("länge", "secret", "not a number"),
        ("länge", "01/02/2024", "not a number"),
        ("died", "2", "0 or 1"),
        ("visit", "100.0", "duplicate"),
        ("person", "", "empty"),
        ("person", "1.23457E+15", "rounded"),
    ],
)
def test_bad_cell(frame, load, column, cell, cause):
    frame = frame.astype(object)
    frame.loc[4, column] = cell
    with pytest.raises(
        InputError, match=f"table.csv: column '{column}', data row 5, .*{cause}"
    ) as e:
        load(frame)
    assert "secret" not in str(e.value).partition("table.csv")[2]


def test_bad_columns(frame, load):
    with pytest.raises(InputError, match="no column named 'died'"):
        load(frame.drop(columns="died"))
    with pytest.raises(InputError, match="twice"):
        load(frame, options={"ignore": "Died"})
    with pytest.raises(InputError, match="limit is 10,000"):
        load(frame[:0], title=",".join([*frame, *map(str, range(10_000))]) + "\n")
    assert "'ward_id' are read as amounts" in load(frame.assign(ward_id=7)).warnings[0]


@given(
    st.lists(st.floats(-1e9, 1e9), min_size=1), st.sampled_from(".,"), st.sampled_from([",", ""])
)
def test_numbers_survive_either_convention(values, mark, grouping):
    swap = str.maketrans(".,", ",." if mark == "," else ".,")
    cells = pa.chunked_array([[f"{value:{grouping}.3f}".translate(swap) for value in values]])
    assert list(parse_numbers(cells, mark)[0]) == [float(f"{value:.3f}") for value in values]
