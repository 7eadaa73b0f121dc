"""From timed events through `init`, `release`, `predict` and `evaluate`, as a user would."""

import contextlib
import re
import shlex
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from timed_events import HOUR, START, frame, hospital, read

import mimicdp
from mimicdp.cli import main
from mimicdp.commands.init import TEMPLATE
from mimicdp.config.loading import MAIN_CONFIG, load_settings
from mimicdp.core.errors import InputError
from mimicdp.data.build import read_cohort
from mimicdp.data.cohort import RELEASE
from mimicdp.data.workspace import Workspace

EVENTS, SAMPLES = hospital()
NEW = 1000
PREDICTED = f"{NEW},2024-03-02 08:00:00,1\n"


def start(events, samples):
    """Write the two files, run `init` and name the label. Returns whether `init` accepted them."""
    Path("events.csv").write_bytes(events)
    Path("samples.csv").write_bytes(samples)
    if main(["init", ".", "--events", "events.csv", "--samples", "samples.csv"]):
        return False
    MAIN_CONFIG.write_text(MAIN_CONFIG.read_text().replace("labels: []", "labels: [died]"))
    return True


def as_read(folder, rows=b"", samples=""):
    """What a release would start from, with the added rows first in each file; None if refused."""

    def with_rows(table, more):
        header, body = table.to_csv(index=False).encode().split(b"\n", 1)
        return header + b"\n" + more + body

    folder.mkdir()
    with contextlib.chdir(folder), contextlib.suppress(InputError):
        if start(with_rows(EVENTS, rows), with_rows(SAMPLES, samples.encode())):
            return read_cohort(
                load_settings([MAIN_CONFIG], {}), Workspace(folder, 1, 2000), RELEASE
            )
    return None


@pytest.fixture(scope="module")
def without(tmp_path_factory):
    return as_read(tmp_path_factory.mktemp("without") / "project")


def events_of(*rows):
    return "".join(f"{NEW},{time},{rest}\n" for time, rest in rows).encode()


EARLY = "2024-03-01 09:00"
ADDED = {
    "a rare code": (events_of((EARLY, "kuru,")), True),
    "many codes": (events_of(*((EARLY, f"code {n},{n}") for n in range(500))), True),
    "a value for a code": (events_of((EARLY, "intubated,7")), True),
    "no value for a number": (events_of((EARLY, "PULSE,")), True),
    "a birth and a fact": (events_of(("1950-01-01", "MEDS_BIRTH,"), ("", "pulse,70")), True),
    "a huge value": (events_of((EARLY, "pulse,3e38"), (EARLY, "pulse,-3e38")), True),
    "another spelling of times": (events_of(("2024/3/1 9:00", "pulse,80")), True),
    "a NUL byte": (events_of((EARLY, "pulse\0,80")), False),
    "a decimal comma": (events_of((EARLY, 'pulse,"80,5"')), False),
    "a word": (events_of((EARLY, "pulse,haemolysed")), False),
    "a zone": (events_of((EARLY + "+02:00", "pulse,80")), False),
    "hours": (events_of((3, "pulse,80")), False),
    "another encoding": (events_of((EARLY, "X,1")).replace(b"X", b"caf\xe9"), False),
    "a field more": (events_of(*[(EARLY, "pulse,80,")] * 300), False),
}


@pytest.mark.parametrize("case", ADDED)
def test_one_patient_changes_only_their_own_rows_and_votes(without, tmp_path, case):
    rows, accepted = ADDED[case]
    added = as_read(tmp_path / "project", rows, PREDICTED)
    assert (added is not None) == accepted
    if added is None:
        return
    assert (added.reading, added.columns) == (without.reading, without.columns)
    [(name, before)], [after] = without.vocabularies.items(), added.vocabularies.values()
    votes = pd.Series(before.votes(without.owners))
    change = pd.Series(after.votes(added.owners)).sub(votes, fill_value=0)
    assert change.isin([0, 1]).all()
    assert 0 < change.sum() <= after.votes_per_patient == before.votes_per_patient
    first, second = (frame(each.encoded({name: votes.index})) for each in (without, added))
    assert second.loc[first.index].to_numpy().tobytes() == first.to_numpy().tobytes()


def test_a_patients_many_samples_vote_once_and_held_out_patients_never(tmp_path):
    hourly = pd.concat([SAMPLES.assign(prediction_time=START + n * HOUR) for n in (30, 31, 32)])
    cohort = read(tmp_path, EVENTS, hourly, RELEASE, max_variables=2)
    cohort = cohort.only((hourly["patient"] <= 40).to_numpy())
    [vocabulary] = cohort.vocabularies.values()
    assert vocabulary.votes(cohort.owners) == {"pulse numeric": 40, "lactate numeric": 40}


def test_a_release_chooses_its_variables_and_scores_new_events(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    events, samples = hospital(1500)
    rare = pd.DataFrame(
        {"patient": 1, "time": START, "variable": ["kuru", "note"], "value": ["", "kuru"]}
    )
    assert start(
        *(each.to_csv(index=False).encode() for each in (pd.concat([events, rare]), samples))
    )
    assert main(["release", "model.npz", "--epsilon", "6"]) == 0
    model = mimicdp.load_model("model.npz")
    assert {each.variable for each in model.transform.columns} == {"intubated", "lactate", "pulse"}
    assert "patient" in model.privacy["unit"]
    with zipfile.ZipFile("model.npz") as stored:
        shared = [stored.read(name).replace(b"\0", b"") for name in stored.namelist()]
    shared += [
        path.read_bytes() for path in (Path("model.card.html"), *Path("release_log").iterdir())
    ]
    assert b"kuru" not in b"".join(shared) + "".join(capsys.readouterr()).encode()
    assert b"samples.csv" not in b"".join(shared)

    events, samples = hospital(300, seed=1)
    events.to_parquet("new.parquet")
    samples.drop(columns="died").to_csv("new.csv", index=False)
    assert main(["predict", "model.npz", "new.parquet", "scores.csv", "--samples", "new.csv"]) == 0
    scores = pd.read_csv("scores.csv")
    assert list(scores) == ["stay", "died", "patient", "prediction_time"]
    assert roc_auc_score(samples["died"], scores["died"]) > 0.7
    ready = frame(read(tmp_path, events, samples)).loc[scores["stay"]]
    np.testing.assert_allclose(model.predict(ready)["died"], scores["died"], atol=1e-5)


def test_init_for_a_table_says_that_a_file_is_events(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    EVENTS.to_csv("long.csv", index=False)
    assert main(["init", "a", "--table", "long.csv"]) == 1
    assert "--events long.csv" in capsys.readouterr().err and not Path("a").exists()
    EVENTS.drop(columns="variable").rename(columns={"value": "pulse"}).to_csv(
        "wide.csv", index=False
    )
    assert main(["init", "b", "--table", "wide.csv"]) == 0
    assert "--events wide.csv" in capsys.readouterr().err
    SAMPLES.rename(columns={"prediction_time": "time"}).to_csv("stays.csv", index=False)
    assert main(["init", "c", "--table", "stays.csv"]) == 0
    assert "--events" not in capsys.readouterr().err


def test_init_writes_a_complete_config_for_meds(reference, tmp_path):
    assert main(["init", str(tmp_path), "--events", str(reference / "mimic-iv-demo-meds")]) == 0
    settings = load_settings([tmp_path / MAIN_CONFIG], {})
    assert settings.events.samples.name == "ICU Mortality first 24h.parquet"
    assert (settings.table.labels, settings.table.patient) == (("boolean_value",), "subject_id")
    assert (settings.table.undecided, settings.privacy_unit) == ((), "patient")


def test_the_tutorial_ends_with_a_model_and_its_evaluation(reference, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(
        reference / "eicu-demo-hourly/mortality24", "eicu", copy_function=shutil.copyfile
    )
    Path("eicu").chmod(0o700)
    page = (TEMPLATE / "docs/events.md").read_text()
    for language, block in re.findall(r"```(\w+)\n(.*?)```", page, re.DOTALL):
        if language == "python":
            exec(block, {})
        elif language == "yaml":
            Path("config/mine.yaml").write_text(block)
        for line in block.splitlines() if language == "sh" else ():
            assert main(shlex.split(line)[1:]) == 0, line

    scores, second = pd.read_csv("scores.csv"), pd.read_csv("second.csv")
    assert list(scores["stay_id"]) == list(second["stay_id"])
    table = pd.read_csv("model-on-dyn.csv").select_dtypes("number")
    assert np.isclose(table, roc_auc_score(second["label"], scores["label"]), atol=1e-3).any()
    assert Path("model.card.html").exists() and Path("model-on-dyn.html").exists()


def test_an_lstm_is_released_from_variables_that_are_chosen_privately(
    tmp_path, monkeypatch, seeded_noise
):
    monkeypatch.chdir(tmp_path)
    assert start(*(each.to_csv(index=False).encode() for each in (EVENTS, SAMPLES)))
    quick = ["--config", "release={settings: {epochs: 2, batch_size: 50}}"]
    assert main(["release", "m.npz", "--epsilon", "200", "--model", "lstm", *quick]) == 0
    assert "pulse|hour|last" in mimicdp.load_model("m.npz").features
    assert main(["predict", "m.npz", "events.csv", "risks.csv", "--samples", "samples.csv"]) == 0
    risks = pd.read_csv("risks.csv")["died"]
    assert len(risks) == len(SAMPLES) and risks.between(0, 1).all() and risks.std() > 0
