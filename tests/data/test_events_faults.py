"""Bad timed events are refused with their cause, for research and for a release alike."""

import numpy as np
import pandas as pd
import pytest
from timed_events import HOUR, START, hospital, read

from mimicdp.core.errors import InputError
from mimicdp.data.cohort import RELEASE, RESEARCH

EVENTS, SAMPLES = hospital()
EVENTS = EVENTS.assign(time=EVENTS["time"].where(EVENTS.index != 5, START))


def cell(table, name, value, row=5):
    table = table.astype({name: object})
    table.loc[row, name] = value
    return table


def added(**columns):
    return pd.concat([EVENTS, SAMPLES[["patient"]].assign(**columns).dropna()])


COPIES = [
    pd.concat([each, each.assign(patient=each["patient"] + 100)]) for each in (EVENTS, SAMPLES)
]
FAULTS = {
    "day first": (
        cell(EVENTS, "time", "01/03/2024 09:00"),
        SAMPLES,
        "ambiguous.*time_format.*line 7",
    ),
    "no such day": (cell(EVENTS, "time", "2024-02-31 09:00"), SAMPLES, "neither.*line 7"),
    "one zone": (
        cell(EVENTS, "time", "2024-03-01 09:00+01:00"),
        SAMPLES,
        "with a time zone.*line 7",
    ),
    "hours and dates": (EVENTS, SAMPLES.assign(prediction_time=24), "prediction time is a number"),
    "seconds": (EVENTS.assign(time=1.7e9), SAMPLES.assign(prediction_time=24), "hours up to"),
    "no clock time": (added(time="2024-03-02", variable="sepsis"), SAMPLES, "'sepsis' has dates"),
    "no prediction time": (
        EVENTS,
        cell(SAMPLES, "prediction_time", None),
        "samples.*empty.*line 7",
    ),
    "another year": (EVENTS, SAMPLES.assign(prediction_time="2001-01-01"), "use one clock"),
    "unknown patient": (EVENTS, cell(SAMPLES, "patient", 999), "no row in the events.*line 7"),
    "no patient": (cell(EVENTS, "patient", None), SAMPLES, "'patient'.*empty.*line 7"),
    "zeros": (cell(EVENTS, "patient", "001"), SAMPLES, "leading zeros.*line 7"),
    "no variable": (cell(EVENTS, "variable", None), SAMPLES, "'variable'.*empty.*line 7"),
    "no events": (EVENTS[:0], SAMPLES, "events.csv has a header but no rows"),
    "no labels": (EVENTS, SAMPLES.assign(died=None), "no row has a known label"),
    "sample twice": (EVENTS, cell(SAMPLES, "patient", 1), "same prediction time.*line 7"),
    "word": (cell(EVENTS, "value", "haemolysed"), SAMPLES, "'pulse' has text.*line 7.*categorical"),
    "mark": (cell(EVENTS, "value", "not done"), SAMPLES, '"not done".*events.missing'),
    "bound": (cell(EVENTS, "value", ">200"), SAMPLES, "'pulse' has text.*bounds"),
    "thousands": (cell(EVENTS, "value", "1,234"), SAMPLES, "ambiguous.*events.decimal"),
    "infinite": (cell(EVENTS, "value", "inf"), SAMPLES, "infinite.*line 7"),
    "-999": (cell(EVENTS, "value", -999), SAMPLES, "'pulse' holds -999.*events.missing"),
    "label copy": (
        added(time=START + HOUR, variable="dead", value=SAMPLES["died"]),
        SAMPLES,
        "off the variable 'dead'",
    ),
    "patients twice": (*COPIES, "60 patients have the same values"),
    "other names": (EVENTS.rename(columns={"variable": "what"}), SAMPLES, "events.variable"),
    "no values": (EVENTS.rename(columns={"value": "wert"}), SAMPLES, "events.value.*'wert'"),
    "stays only": (EVENTS, SAMPLES.rename(columns={"patient": "visit"}), "table.patient"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_faults_are_named(tmp_path, fault):
    events, samples, cause = FAULTS[fault]
    for purpose in (RESEARCH, RELEASE):
        with pytest.raises(InputError, match=f"(?s){cause}") as caught:
            read(tmp_path, events, samples, purpose)
        assert "haemolysed" not in str(caught.value)


def test_what_is_confirmed_or_ignored_passes(tmp_path):
    samples = cell(SAMPLES, "patient", 999)
    found = read(
        tmp_path, cell(EVENTS, "value", -999), samples, table={"confirmed": ["patient", "pulse"]}
    )
    assert np.nanmin(found.features) == -999 and np.isnan(found.features[5, 1:]).all()
    found = read(tmp_path, cell(EVENTS, "value", "haemolysed"), SAMPLES, ignore=["PUL*"])
    assert {each.variable for each in found.columns} == {"intubated", "lactate"}


def test_a_declared_variable_must_occur(tmp_path):
    with pytest.raises(InputError, match=r"no sample's window has an event of 'puls \(numeric\)'"):
        read(tmp_path, EVENTS, SAMPLES, variables=["lactate", "puls"])


def test_a_file_that_is_not_meds_is_named(tmp_path):
    (tmp_path / "set/data").mkdir(parents=True)
    EVENTS.rename(columns={"patient": "subject_id"}).to_parquet(tmp_path / "set/data/0.parquet")
    with pytest.raises(InputError, match=r"0\.parquet does not follow MEDS.*code"):
        read(tmp_path, tmp_path / "set", SAMPLES)
