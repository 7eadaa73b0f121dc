"""Add one patient to a table, run `init`, name the label and release, as a user would.

Either one of the two tables is refused, or the two releases differ by noise alone. The second is
given the noisy answers of the first, so each of its sums must lie within its sensitivity of the
first's, and its files must be the same.
"""

import contextlib
import csv
import io
import tempfile
from decimal import Decimal
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import mimicdp
from mimicdp.cli import main
from mimicdp.config.loading import MAIN_CONFIG, load_settings
from mimicdp.core.errors import InputError
from mimicdp.data.sources.table import read_for_release
from mimicdp.privacy.ledger import Ledger

PATIENTS = 60


@contextlib.contextmanager
def replayed(answers):
    """Record noisy answers in an empty list, or give those of a full one again."""
    earlier, noise = iter(answers[:]) if answers else None, np.random.default_rng(0)

    def answer(values, sensitivity, fresh):
        if earlier is None:
            answers.append((values, fresh))
            return fresh
        first, given = next(earlier)
        change = first.sub(values, fill_value=0) if isinstance(first, pd.Series) else first - values
        assert np.linalg.norm(change) <= sensitivity
        return given

    def draw(ledger, mechanism, total):
        drawn = noise.normal(0, total.sensitivity, total.values.shape).round()
        return answer(total.values, total.sensitivity, total.values + drawn)

    def select(ledger, look, counts, *costs, **more):
        chosen = real_select(ledger, look, counts, *costs, **more)
        return answer(pd.Series(counts, dtype=float), 1, chosen)

    real_select = Ledger.select
    with patch.object(Ledger, "_draw", draw), patch.object(Ledger, "select", select):
        yield


@contextlib.contextmanager
def project(content):
    """Yields whether `init` accepted the table."""
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        Path("table").write_bytes(content)
        if accepted := main(["init", ".", "--table", "table"]) == 0:
            text = MAIN_CONFIG.read_text().replace("labels: []", "labels: [died]")
            MAIN_CONFIG.write_text(text)
        yield accepted


def released(content, answers):
    """The contents of the released files, or None if the table is refused."""
    with project(content) as accepted, replayed(answers):
        if accepted and main(["release", "model.npz", "--epsilon", "9"]) == 0:
            return {path.name: path.read_bytes() for path in Path().glob("model.*")}
        assert not list(Path().glob("release_log/*")), "a refusal spent epsilon"
        return None


def as_read(content):
    """All that a release takes from the config and the table, or None if it is refused."""
    with project(content) as accepted, contextlib.suppress(InputError):
        if not accepted:
            return None
        keys = load_settings([MAIN_CONFIG], {})
        cohort = read_for_release(Path("table"), keys.table)
        old = cohort.only((cohort.stays["patient"] != "new").to_numpy())
        votes = {name: each.votes(np.arange(len(old))) for name, each in old.vocabularies.items()}
        rows = (old.features.tobytes(), old.labels.tobytes(), list(old.stays["patient"]), votes)
        return keys.delta, cohort.reading, cohort.columns, cohort.declares_test, rows
    return None


def ordinary():
    """Two visits for each patient. With fewer patients, `init` would be sure of nothing."""
    rng, rows = np.random.default_rng(0), 2 * PATIENTS
    columns = {
        "patient": [f"p{row // 2}" for row in range(rows)],
        "visit": 1000 + np.arange(rows),
        "died": rng.integers(2, size=rows),
        "age": rng.integers(18, 90, rows),
        "lactate": rng.gamma(3, 1, rows).round(2),
        "smoker": rng.choice(["yes", "no"], rows),
        "ward": rng.choice(["médical", "surgical"], rows),
        "unit_code": rng.integers(1, 4, rows),
        "x": rng.integers(0, 20, rows),
    }
    return pd.DataFrame(columns).astype(object)


def with_patient(frame, changes, *, rows=1, place=0):
    """`changes` has the cells of each column in which the new patient is out of the ordinary."""
    new = frame.iloc[[0] * rows].assign(patient="new", visit=5000 + np.arange(rows)).astype(object)
    for column, cells in changes.items():
        new[column] = pd.Series([cells[row % len(cells)] for row in range(rows)], new.index, object)
    return pd.concat([frame[:place], new, frame[place:]], ignore_index=True)


def as_text(frame, sep=",", encoding="utf-8", comma=False, surplus=None, title=""):
    def spelt(cell):
        return "" if cell is None else str(cell).replace(".", "," if comma else ".")

    text = io.StringIO()
    writer = csv.writer(text, delimiter=sep, lineterminator="\n")
    writer.writerow(frame.columns)
    for number, row in enumerate(frame.to_numpy(), 1):
        text.write(f'"{number}"{sep}' * (surplus == "row name"))
        writer.writerow([*map(spelt, row), *[""] * (surplus == "spare")])
    return (title + text.getvalue()).encode(encoding, "replace")


def as_parquet(frame):
    """Each column takes the one type that all of its cells fit."""

    def typed(column):
        with contextlib.suppress(pa.ArrowException, TypeError):
            return pa.array(column, from_pandas=True).to_pandas()
        return column.map(str, na_action="ignore")

    return pd.DataFrame({name: typed(frame[name]) for name in frame}).to_parquet()


FORMS = {
    "plain": as_text,
    "German": lambda frame: as_text(frame, ";", "cp1252", comma=True),
    "with a title": lambda frame: as_text(frame, "\t", "utf-16", title="Ward 3\n"),
    "from R": lambda frame: as_text(frame, surplus="row name"),
    "spare delimiters": lambda frame: as_text(frame, surplus="spare"),
    "Parquet": as_parquet,
}
CELLS = [
    None, "NA", "?", ".a", "not done", "haemolysed", "yes", "no", "train", "<0.1", "1,234", "2,5",
    "P17", "Ærø", "a;b;c;d;e;f;g;h;i;j;k", 'a "b"\nc', 999, -999, 777, 99, 400, -400, 1003, 2.5,
    1.0, 2**60, 1e30, True, Decimal("1.500"),
]  # fmt: skip
COLUMN = st.sampled_from(["visit", "died", "age", "lactate", "smoker", "ward", "unit_code", "x"])


@st.composite
def neighbours(draw):
    """A table in which some patients share a cell, about as many as a guess needs; and one more."""
    frame, column, cell = ordinary(), draw(COLUMN), draw(st.sampled_from(CELLS))
    if draw(st.booleans()):
        frame = frame.assign(x=draw(st.sampled_from([None, "no", "test", "?"]))).astype(object)
        column = "x"
    frame.loc[: 2 * draw(st.integers(0, 13)) - 1, column] = cell
    others = st.lists(st.sampled_from(CELLS), min_size=1, max_size=2)
    changes = draw(st.sampled_from([{column: [cell]}, {}]))
    changes = draw(st.dictionaries(st.just(column) | COLUMN, others, max_size=1)) | changes
    rows, place = draw(st.sampled_from([1, 12, 250])), draw(st.sampled_from([0, 2, 120]))
    write = FORMS[draw(st.sampled_from([*FORMS]))]
    return write(frame), write(with_patient(frame, changes, rows=rows, place=place))


def test_one_patient_changes_nothing_in_how_the_others_are_read():
    both_accepted = []

    @settings(max_examples=60, derandomize=True, deadline=None, phases=[Phase.generate])
    @given(neighbours())
    def check(tables):
        if (without := as_read(tables[0])) and (with_one := as_read(tables[1])):
            assert with_one == without
            both_accepted.append(tables)

    check()
    assert len(both_accepted) >= 10


@pytest.mark.parametrize(
    ("rest", "cell"), [(3, 777), (None, 5), ("no", "yes"), ("a", "?"), ("test", "train")]
)
def test_a_guess_changes_only_by_way_of_a_refusal(rest, cell):
    frame, found = ordinary().assign(x=rest).astype(object), []
    for patients in (7, 8, 9, 10):
        frame.loc[: 2 * patients - 1, "x"] = cell
        read = as_read(as_text(frame))
        found.append(read and read[1:4])
    assert found[0] and found[-1] and found[0] != found[-1]
    assert found[1:3] == [None, None]


PLAIN = as_text(ordinary())
HEADER, ROWS = PLAIN.split(b"\n", 1)
NEW = b"new,5000,1,60,1.5,yes,surgical,1,"
EMPTY_LAST = ordinary().assign(x=None)


def added(changes, write=as_text, frame=None, **how):
    frame = ordinary() if frame is None else frame
    return write(frame), write(with_patient(frame, changes, **how))


# Each has the two tables, and whether both are released. If not, the second is refused.
CASES = {
    "an id out of sequence": (*added({"visit": [7]}), True),
    "90 words of one patient": (*added({"ward": [f"w{n}" for n in range(90)]}, rows=90), True),
    "a category that turns codes into floats": (*added({"unit_code": [2.5]}, as_parquet), True),
    "NA among categories, in German": (*added({"ward": ["NA"]}, FORMS["German"]), True),
    "leading rows, from R": (*added({"x": [None]}, FORMS["from R"], rows=250), False),
    "999 in 40 rows": (*added({"age": [999]}, rows=40), False),
    "not done": (*added({"lactate": ["not done"]}), False),
    "haemolysed": (*added({"lactate": ["haemolysed"]}, rows=40), False),
    "a Decimal": (*added({"unit_code": [Decimal("1.500")]}, as_parquet), False),
    "the only values of R's last column": (
        *added({"x": [1]}, FORMS["from R"], EMPTY_LAST, rows=11)[::-1], False
    ),
    "a row in another encoding": (PLAIN, PLAIN + NEW.replace(b"surg", b"\xe9") + b"3\n", False),
    "a row like a header": (PLAIN, HEADER + b"\nnew,died,a,b,c,d,e,f,g,h\n" + ROWS, False),
    "a quote that swallows rows": (
        PLAIN, HEADER + b'\nnew,"\n' + ROWS + b'"' + NEW[8:] + b"3\n", False
    ),
}  # fmt: skip


@pytest.mark.parametrize("case", CASES)
def test_the_files_differ_by_noise_alone(case):
    without, with_one, both_released = CASES[case]
    if not both_released:
        assert released(with_one, []) is None
        return
    answers = []
    files = released(without, answers)
    assert len(files) == 2
    assert released(with_one, answers) == files


def test_the_file_holds_no_dialect_and_no_ignored_column():
    with project(FORMS["German"](ordinary().assign(x=[f"note {n}" for n in range(120)]))):
        assert load_settings([MAIN_CONFIG], {}).table.ignore == ("x",)
        assert main(["release", "model.npz", "--epsilon", "9"]) == 0
        stored = mimicdp.load_model("model.npz").reading.table.model_dump(exclude_defaults=True)
    assert set(stored) == {"labels", "id", "patient", "categorical"}


@pytest.mark.parametrize("cell", [Decimal("1.500"), 2.5, "other", True, 2**70])
def test_one_cell_of_another_type_renames_no_category_in_fit(cell, tmp_path):
    frame, answers = ordinary()[["patient", "died", "age", "unit_code"]], []
    other = with_patient(frame, {"unit_code": [cell]}).drop(columns="visit")
    for name, table in (("a", frame.infer_objects()), ("b", other)):
        with replayed(answers):
            model = mimicdp.fit(table, "died", 100, patient="patient", categories=["unit_code"])
        model.save(tmp_path / f"{name}.npz")
    assert "unit_code=1" in model.features
    assert (tmp_path / "a.npz").read_bytes() == (tmp_path / "b.npz").read_bytes()
