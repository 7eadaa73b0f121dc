"""`mimicdp init --table` writes a config that reads the table once its labels are named."""

from importlib.metadata import version
from itertools import groupby
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

from mimicdp.cli import main
from mimicdp.commands.table_config import studies_config
from mimicdp.config.description import read_description
from mimicdp.config.expansion import expand
from mimicdp.config.loading import MAIN_CONFIG, load_settings
from mimicdp.core.errors import InputError
from mimicdp.data.build import build
from mimicdp.data.sources.table.guess import Guess

ROWS = 300


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    age, lactate = rng.integers(18, 90, ROWS), rng.gamma(3, 1, ROWS).round(2)
    return pd.DataFrame({"age": age, "lactate": lactate, "died": rng.integers(2, size=ROWS)})


@pytest.fixture
def init(tmp_path, monkeypatch):
    """Runs the command, and gives the settings once the label is named."""
    monkeypatch.chdir(tmp_path)

    def init(frame, *flags, config=None, **csv):
        frame.to_csv("t.csv", **{"index": False, **csv})
        MAIN_CONFIG.unlink(missing_ok=True)
        assert main(["init", ".", "--table", "t.csv", *flags]) == 0
        return load_settings([MAIN_CONFIG], {"table": {"labels": "died"}} | (config or {}))

    return init


def described(settings):
    build(settings, Path("data"), threads=1, memory_mb=1000)
    return read_description(Path("data"))


def marked(frame, column, cells):
    return frame.assign(**{column: [*cells, *frame[column][len(cells) :]]})


@pytest.mark.parametrize("existing", [False, True])
def test_the_guesses_build_a_data_set(tmp_path, monkeypatch, frame, existing):
    rng = np.random.default_rng(0)
    columns = {
        "Nummer": [f"V{number:05}" for number in range(ROWS)],
        "Subject": 70_000 + np.arange(ROWS) // 2,
        "Age": frame.age,
        "no": marked(frame, "lactate", ["?", "-999"] * 12).lactate,
        "ward_id": rng.integers(1, 6, ROWS),
        'a "b": #c': rng.choice(["x", "y", "NA"], ROWS),
        "note": [f"seen on day {number}" for number in range(ROWS)],
        "readmitted": rng.choice(["NO", "<30", ">30"], ROWS),
        "outcome": rng.choice(["Dead", "Alive"], ROWS),
    }
    monkeypatch.chdir(tmp_path)
    Path("my {stays}.csv").write_text("Ward 3, 2020\n" + pd.DataFrame(columns).to_csv(index=False))
    if existing:
        assert main(["init", "."]) == 0
        before = MAIN_CONFIG.read_bytes()
    assert main(["init", ".", "--table", "my {stays}.csv"]) == 0
    files = [MAIN_CONFIG, Path("config/table.yaml")] if existing else [MAIN_CONFIG]
    assert not existing or MAIN_CONFIG.read_bytes() == before
    with pytest.raises(InputError, match=r"needs table\.labels"):
        load_settings(files, {})
    settings = load_settings(files, {"table": {"labels": "outcome", "positive": "Dead"}})
    roles = settings.table
    assert (roles.id, roles.patient, roles.ignore) == ("nummer", "subject", ("note",))
    assert roles.categorical == ("ward_id", 'a_"b":_#c', "readmitted", "outcome")
    assert (roles.missing, settings.subgroups) == (("-999", "?", "NA"), ("age",))
    data = described(settings)
    assert (data.features, data.warnings) == (2 + 5 + 2 + 3, ())
    assert expand(settings, data)
    assert (settings.privacy_unit, settings.delta) == ("patient", 1e-5)


def test_only_its_name_makes_a_column_the_patient(init, frame):
    rng = np.random.default_rng(0)
    load = np.where(rng.random(ROWS) < 0.25, 20, rng.integers(10**4, 10**6, ROWS))
    others = {"hospital": np.arange(ROWS) // 15 + 1, "viral_load": load, "pt": frame.lactate + 11}
    settings = init(frame.assign(**others, patient_id=np.arange(ROWS) // 3 + 1))
    assert (settings.table.patient, settings.table.ignore) == ("patient_id", ())
    assert described(settings).train_patients == 70
    settings = init(frame.assign(viral_load=load))
    assert (settings.table.patient, settings.privacy_unit) == (None, "stay")
    assert described(settings).features == 3


@pytest.mark.parametrize(
    ("name", "spell"), [("who", lambda n: 70_000 + n), ("who", "P{}".format), ("record_id", int)]
)
def test_a_likely_patient_is_left_to_the_user(init, frame, name, spell):
    frame[name] = [spell(row // 2 if row > 11 else 0) for row in range(ROWS)]
    settings = init(marked(frame, "lactate", ["?"] * 12), config={"privacy_unit": "stay"})
    assert settings.table.patient is None
    # The twelve marks are one patient's.
    assert set(settings.table.undecided) == {name, "table.missing"}
    with pytest.raises(InputError, match=f"left .*'{name}'.* for you to decide"):
        described(settings)
    chosen = init(frame, config={"table": {"labels": "died", "patient": name}})
    assert chosen.privacy_unit == "patient"
    assert described(chosen).id == described(init(frame, "--patient", name.upper())).id


def test_a_gap_in_the_patient_column_is_named(init, frame, capsys):
    frame["patient_id"] = ["" if row == 5 else row // 3 for row in range(ROWS)]
    assert init(frame).table.patient == "patient_id"
    assert "is empty. Fill it in, or remove the row. See line 7" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("cells", "missing"),
    [([".a"], (".a",)), (["Not done"], ("not done",)), ([777, 999], {"age": ("999", "777")})],
)
def test_marks_that_many_patients_have_are_declared(init, frame, cells, missing):
    settings = init(marked(frame, "age", cells * 10))
    assert (settings.table.missing, described(settings).features) == (missing, 2)


@pytest.mark.parametrize("cell", [-999, 999, "not done"])
def test_a_rare_mark_is_proposed_until_its_line_is_deleted(init, frame, cell):
    with pytest.raises(InputError, match=r"left 'table\.missing' for you to decide"):
        described(init(marked(frame, "age", [cell])))
    lines = MAIN_CONFIG.read_text().splitlines(keepends=True)
    MAIN_CONFIG.write_text("".join(line for line in lines if '"table.missing"' not in line))
    accepted = described(load_settings([MAIN_CONFIG], {"table": {"labels": "died"}}))
    assert accepted.id == described(init(marked(frame, "age", [""]))).id


@pytest.mark.parametrize("spell", ["haemolysed".format, "({})".format, "<{}".format])
def test_text_among_measurements_never_removes_the_feature(init, frame, spell):
    table = init(marked(frame, "lactate", [spell(number) for number in range(30)])).table
    assert (table.undecided, table.ignore, table.categorical) == (("lactate",), (), ())


def test_the_dialect_is_written_down(init, frame):
    frame["ward"] = ["médical", "cardiac"] * (ROWS // 2)
    table = init(
        frame, sep=";", decimal=",", encoding="cp1252", index=True, index_label=False
    ).table
    assert (table.encoding, table.delimiter, table.decimal) == ("cp1252", ";", ",")
    assert (table.row_names, table.undecided) == (True, ("table.row_names",))


def test_delta_is_left_to_the_user_where_it_falls():
    found = []
    for patients in range(92_990, 93_010):
        guess = Guess(rows=10**6, patients=patients)
        delta = yaml.safe_load(studies_config(guess))["delta"]
        found.append(None if guess.undecided else delta)
    assert [delta for delta, _ in groupby(found)] == [1e-5, None, 1e-6]


@pytest.mark.parametrize("rows", [240, 270, 300])
def test_the_search_reaches_the_full_batch(init, frame, rows):
    settings = init(frame[:rows])
    data = described(settings)
    for point in expand(settings, data):
        assert point.study.space["batch_size"].high >= data.rows["train"]


def test_the_version_is_printed(capsys):
    with pytest.raises(SystemExit):
        main(["--version"])
    assert capsys.readouterr().out.split() == ["mimicdp", version("mimicdp")]


def test_a_file_that_is_no_table_leaves_no_project(tmp_path, capsys):
    (tmp_path / "empty.csv").touch()
    assert main(["init", str(tmp_path / "new"), "--table", str(tmp_path / "empty.csv")]) == 1
    assert "is empty" in capsys.readouterr().err
    assert not (tmp_path / "new").exists()


@pytest.mark.parametrize(("flag", "value"), [("--config", "trials=2"), ("--configfile", "a.yaml")])
def test_a_repeated_flag_is_refused(capsys, flag, value):
    with pytest.raises(SystemExit):
        main(["release", "m.npz", "--epsilon", "1", flag, value, flag, value])
    assert f"{flag} is given twice" in capsys.readouterr().err
