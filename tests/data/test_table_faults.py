"""Tables as people save them: each gives the clean table's data set, a warning or its cause."""

import csv
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from mimicdp.config.data import TableSettings
from mimicdp.core.errors import InputError
from mimicdp.data.dataset import load_dataset
from mimicdp.data.reading.sheet import read_sheet
from mimicdp.data.reading.text import open_text
from mimicdp.data.sources.table import read_for_release

ROWS = 60


@pytest.fixture
def frame():
    rng = np.random.default_rng(1)
    age, lactate = rng.integers(18, 90, ROWS), rng.gamma(3, 1, ROWS).round(2)
    return pd.DataFrame({"age": age, "lactate": lactate, "died": np.arange(ROWS) % 2})


@pytest.fixture
def load(built, tmp_path):
    def load(content, subgroups=None, **options):
        path = tmp_path / "table.csv"
        if isinstance(content, pd.DataFrame):
            content = content.to_csv(index=False)
        if isinstance(content, list):
            content = "\n".join([*content, ""])
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        table = {"labels": "died", **options}
        return built(source="table", data_dir=path, table=table, subgroups=subgroups)

    return load


def lines(frame, **options):
    return frame.to_csv(**{"index": False, **options}).splitlines()


def parquet(frame):
    return frame.to_parquet()


def changed(frame, column, cells):
    frame = frame.astype({column: object})
    frame.loc[list(cells), column] = list(cells.values())
    return frame


def warning(result):
    (only,) = result.warnings
    return only


@pytest.mark.parametrize("sep", "\t,")
@pytest.mark.parametrize("place", [0, 2, 3])
@pytest.mark.parametrize("end", [11, 40])
def test_stray_quotes_do_not_swallow_rows(frame, load, sep, place, end):
    frame.insert(place, "note", "stable")
    frame = changed(frame, "note", {10: '"felt dizzy', end: 'wound 2"'})
    text = [sep.join(map(str, row)) for row in [frame.columns, *frame.to_numpy()]]
    with pytest.raises(InputError, match=f"lines 12, {end + 2}: a quote opens"):
        load(text, ignore="note")


def test_a_quote_that_never_closes(frame, load):
    text = lines(frame.assign(note="ok"))
    text[-1] = text[-1].replace("ok", '"cut he')
    with pytest.raises(InputError, match="line 61: a quote opens a cell and never closes"):
        load(text, ignore="note")


@pytest.mark.parametrize("note", ['a "quoted",\n\nnote', "seen\nby a, b, c, d", '5" wound'])
def test_real_notes_are_read(frame, load, note):
    assert load(frame.assign(note=note), ignore="note").id == load(frame).id


def test_backslashes_and_inches(frame, load):
    text = lines(frame.assign(note="ok"))
    text[3] = text[3].replace("ok", r'"said \"dizzy\", sat down"')
    text[4] = text[4].replace("ok", r'"C:\notes\"')
    text[5] = text[5].replace("ok", 'a 2" cut')
    assert load(text, ignore="note").id == load(frame).id


@pytest.mark.parametrize("end", ["", ","])
def test_a_shifted_row_is_refused_though_its_last_cell_is_empty(frame, load, end):
    text = lines(frame[["died", "age", "lactate"]])
    text[5] = "0,1,250,"
    text[1:] = [line + end for line in text[1:]]
    with pytest.raises(InputError, match="line 6: the row has more fields"):
        load(text)


def test_a_row_shifted_into_an_unnamed_column(frame, load):
    text = [line + "," for line in lines(frame[["died", "age", "lactate"]])]
    text[5] = "0,1,250,1.4"
    assert "a value on line 6" in load(text).warnings[0]


def test_row_names_and_spare_commas(frame, load):
    header, *rows = lines(frame)
    for text in (
        [header, *(f"{n},{row}" for n, row in enumerate(rows, 1))],
        [header, *(f'"{99 - n}",{row}' for n, row in enumerate(rows))],
        [header + ",", *rows],
        [header, *(row + ",," for row in rows)],
    ):
        assert load(text).id == load(frame).id
    subset = [header, *(f"{3 * n + 2},{row}" for n, row in enumerate(rows))]
    empty_last = [header + ",note", *(f'"{n}",{row},' for n, row in enumerate(rows, 1))]
    for text, ignore in ((subset, ()), (empty_last, "note")):
        with pytest.raises(InputError, match=r"table\.row_names: true"):
            load(text, ignore=ignore)
        assert load(text, ignore=ignore, row_names=True).id == load(frame).id
    with pytest.raises(InputError, match="hold ',' in quotes"):  # decimal commas, with ids in front
        load(["id," + header, *(f"{n + 100},{r.replace('.', ',')}" for n, r in enumerate(rows))])


def test_every_line_is_accounted_for(frame, load):
    header, *rows = lines(changed(frame.assign(note=""), "died", {7: ""}))
    rows[0] += '"two\nlines"'
    text = ["Ward 3", header, *rows[:30], "", ",,,", header, *rows[30:], ",,,footnote"]
    result = load(text, ignore="note")
    assert pd.read_csv(result.folder / "cohort.csv").to_numpy().tolist() == [
        ["lines in the file", 0, 67],
        ["title and header lines", 2, 65],
        ["further lines of quoted cells", 1, 64],
        ["blank lines", 2, 62],
        ["repeated headers", 1, 61],
        ["rows with nothing in the columns used", 1, 60],
        ["rows without a known label", 1, 59],
        ["rows", 0, 59],
    ]
    assert "without a known label are left out: 1" in warning(result)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(
    st.lists(st.lists(st.text(' ab,;\t"\\\né', max_size=5), min_size=2, max_size=2), min_size=1),
    st.sampled_from(",;\t"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_what_the_csv_module_writes_is_read_back(tmp_path_factory, rows, sep, quoting):
    rows = [[str(number), *row] for number, row in enumerate(rows)]
    text = io.StringIO()
    csv.writer(text, delimiter=sep, quoting=quoting).writerows([["id", "x", "y"], *rows])
    path = tmp_path_factory.getbasetemp() / "written.csv"
    path.write_bytes(text.getvalue().encode())
    sheet = read_sheet(path, ["id", "x", "y"], TableSettings(encoding="utf-8"))
    sheet.check()
    for place, name in enumerate(["id", "x", "y"]):
        found = [(cell or "").lstrip(" ") for cell in sheet[name].to_pylist()]
        assert found == [row[place].lstrip(" ") for row in rows]


@pytest.mark.parametrize(
    "encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
def test_encodings_even_when_only_the_last_row_shows_them(frame, load, encoding):
    frame = pd.concat([frame.assign(note="x" * 5000, ward="a"), frame[:1].assign(ward="Café €")])
    options = {"categorical": "ward", "ignore": "note"}
    result = load(frame.to_csv(index=False).encode(encoding), **options)
    assert "ward=café €" in result.read("features")
    assert result.id == load(frame, **options).id


def test_an_encoding_that_the_file_contradicts(frame, load):
    with pytest.raises(InputError, match="marked as UTF-8"):
        load(frame.to_csv(index=False).encode("utf-8-sig"), encoding="cp1252")


def test_exports_that_were_joined_with_their_headers(frame, load):
    options = {"index": False, "quoting": csv.QUOTE_NONNUMERIC}
    parts = (part.to_csv(**options).encode("utf-8-sig") for part in (frame[:30], frame[30:]))
    assert load(b"".join(parts)).id == load(frame).id


def test_a_list_of_codes_proves_no_decimal_comma(frame, load):
    frame = frame.assign(lactate="371,050", codes=["2,4", "1", "3"] * 20)
    with pytest.raises(InputError, match=r"ambiguous.*'codes', 'lactate'"):
        load(frame)
    assert set(load(frame, decimal=".", categorical="codes").read("features").lactate) == {371050}
    assert "'lactate', ',' is read as a decimal mark" in load(lines(frame, sep=";")).warnings[0]


def test_codes_that_differ_in_zeros_stay_apart(frame, load):
    result = load(
        frame.assign(icd=["250", "250.0", "250.00", "428.0", "V58"] * 12), categorical="icd"
    )
    names = ["icd=250", "icd=250.0", "icd=250.00", "icd=428", "icd=v58"]
    assert result.read("features").filter(like="=").sum().to_dict() == dict.fromkeys(names, 12)
    assert "differ only in their zeros" in warning(result)


@pytest.mark.parametrize(
    ("cell", "missing"), [("?", ["?"]), (" . ", "."), ("-999.0", [-999]), ("0", {"Lactate": 0})]
)
def test_missing_marks(frame, load, cell, missing):
    marked, empty = (changed(frame, "lactate", {3: each, 8: each}) for each in (cell, ""))
    assert load(marked, missing=missing).id == load(empty).id


def test_advice_on_text_among_numbers(frame, load):
    with pytest.raises(InputError, match=r'table.missing: \["\?"\]. See line 5') as error:
        load(changed(frame, "lactate", {3: "?"}))
    with pytest.raises(InputError, match="Replace bounds such as `> 89`") as error:
        load(changed(frame, "age", {3: "> 89", 4: "90+"}))
    assert "categorical" not in str(error.value)
    with pytest.raises(InputError, match="not a number"):  # a trace, and not "true"
        load(changed(frame, "lactate", {3: "t"}))


def test_missing_marks_in_categories(frame, load):
    frame["region"] = np.repeat(["EU", "NA", "", "."], 15)

    def categories(**options):
        result = load(frame, categorical="region", **options)
        return [name[7:] for name in result.read("features").filter(like="=")], result.warnings

    assert categories(missing=[".", "NA"]) == (["eu"], [])
    assert categories(missing=[]) == ([".", "eu", "na"], [])
    with pytest.raises(InputError, match=r"'region' has both NA .* table.missing: \[\]"):
        categories()


@pytest.mark.parametrize(
    ("words", "positive"),
    [("ft", None), ("NY", None), (["Alive", "Dead"], {"died": "dead"}), ([1, 2], 2), ([1, 0], 0)],
)
def test_label_words(frame, load, words, positive):
    spelt = frame.assign(died=[words[value] for value in frame.died])
    assert load(spelt, positive=positive).id == load(frame).id


def test_doubtful_label_words(frame, load):
    frame["died"] = ["Alive", "Dead", "Lost"] * 20
    with pytest.raises(InputError, match="never holds 'Died'"):
        load(frame, positive="Died")
    assert "2 different values count as 0" in warning(load(frame, positive="Dead"))
    result = load(frame, positive="Dead", missing="lost", categorical="died")
    assert (sum(result.rows.values()), result.features) == (40, 2)


def test_an_unknown_label_is_nan_and_is_part_of_the_id(frame, load):
    frame["sick"] = np.arange(ROWS) // 2 % 2
    result = load(changed(frame, "sick", {0: "", 1: "?"}), labels=["died", "sick"], missing="?")
    expected = changed(frame, "sick", {0: np.nan, 1: np.nan})[["died", "sick"]].to_numpy(float)
    np.testing.assert_array_equal(load_dataset(result.folder).labels, expected)
    assert "'sick' is unknown in 2 rows" in warning(result)
    assert result.id != load(frame, labels=["died", "sick"]).id


def test_a_training_split_of_one_class(frame, load):
    frame["part"] = ["train", "val", "train", "test"] * 10 + ["val"] * 10 + ["test"] * 10
    with pytest.raises(InputError, match="both classes in the train split"):
        load(frame, split="part")


def test_parquet_types(frame, load):
    frame = frame.assign(visit=np.arange(100, 160), lactate=np.arange(ROWS) / 4)
    indexed = frame.drop(columns="visit").set_axis(pd.RangeIndex(100, 160, name="visit"))
    for stored in (frame.astype({"lactate": "float16", "visit": "float32"}), indexed):
        assert load(parquet(stored), id="visit").id == load(frame, id="visit").id
    assert load(parquet(indexed)).features == 2
    for kind, first in (("float32", 2**24), ("float64", 2**53)):
        rounded = frame.assign(person=(first + np.arange(ROWS)).astype(kind))
        with pytest.raises(InputError, match=r"'person' holds ids as .* may have rounded"):
            load(parquet(rounded), id="visit", patient="person")


@pytest.mark.parametrize("options", [{"labels": [428]}, {"id": 34}, {"ignore": [False]}])
def test_names_that_yaml_reads_as_values(options):
    with pytest.raises(ValidationError, match="Quote it"):
        TableSettings(**options)


def test_all_problems_come_at_once_and_show_no_value(frame, load):
    frame = changed(changed(frame, "age", {1: "> 89"}), "died", {2: "secret"})
    text = lines(changed(frame, "lactate", {3: "secret"}).assign(visit=7, ward="secret"))
    text[9] += ",1"
    with pytest.raises(InputError) as error:
        load(text, id="visit", categorical="wart")
    problems = str(error.value).split("\n  - ")[1:]
    causes = ["named 'wart'. The closest is 'ward'", "line 10: ", "duplicate", "0 or 1", "bounds"]
    assert len(problems) == 7
    assert all(cause in problem for cause, problem in zip(causes, problems, strict=False))
    assert "secret" not in "".join(problems)


def test_subgroups_change_no_id(frame, load):
    frame = frame.assign(age=np.arange(20, 80)[::-1] + 0.5, sex=["F", "M", "m ", ""] * 15, site=3)
    options = {"categorical": "sex", "ignore": "site"}
    result = load(frame, subgroups=["age", "sex", "site"], **options)
    assert result.id == load(frame, **options).id
    groups = load_dataset(result.folder).groups
    assert list(groups["sex"][:4]) == ["F", "M", "M", None]
    assert set(groups["site"]) == {"3"}
    names = ["under 34", "34 to under 50", "50 to under 64", "64 and over"]
    bands = pd.cut(frame.age, [0, 34, 50, 64, 99], right=False, labels=names)
    assert list(groups["age"]) == list(bands)
    with pytest.raises(InputError, match="no column named 'race'"):
        load(frame, subgroups="race", **options)


def test_a_release_reads_a_row_without_regard_to_the_others(tmp_path):
    path, options = tmp_path / "t.csv", TableSettings(labels="y", categorical="c", decimal=".")
    for other in ("", "2,5;250.0;\n", "1e99;250.00;0\n"):
        path.write_text(f"x;c;y\n1.234;250;1\n{other}")
        if "," in other:
            with pytest.raises(InputError, match="not a number"):
                read_for_release(path, options)
            continue
        features = read_for_release(path, options).encoded({"c": ["250", "428"]}).features
        assert features[0].tolist() == [np.float32(1.234), 1, 0]
        assert np.isfinite(features).all()


def test_a_sample_that_ends_inside_a_character_is_still_utf8(tmp_path):
    for padding in ("", "x"):
        path = tmp_path / "t.csv"
        path.write_text(f"a{padding},b\n" + f"{'é' * 5000},1\n" * 30, encoding="utf-8")
        with open_text(path) as (text, _):
            assert text.read() == path.read_text(encoding="utf-8")
