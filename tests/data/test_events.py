"""What features timed events give, against plain pandas."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from timed_events import HOUR, START, assert_features, expected_features, frame, hospital, read

from mimicdp.core.columns import Column
from mimicdp.data.cohort import Purpose
from mimicdp.data.sources.events import features, ranges, scan

DECLARED = {"variables": {"a": "numeric", "b": "numeric", "c": "code"}}
values = st.sampled_from([0.1, 0.1, 7, -3.5, 98.6, 98.7, 1e6])
rows = st.tuples(st.integers(1, 3), st.integers(0, 40), st.sampled_from("aabc"), values)
times = st.sets(st.tuples(st.integers(1, 3), st.integers(0, 40)), min_size=1, max_size=12)


def tables(events, samples):
    """Each step is 20 minutes. Every patient has every variable at their first prediction."""
    samples = pd.DataFrame(sorted(samples), columns=["patient", "prediction_time"])
    firsts = samples.groupby("patient")["prediction_time"].min().items()
    events = [*events, *((*first, name, 1.0) for first in firsts for name in "abc")]
    events = pd.DataFrame(events, columns=["patient", "time", "variable", "value"])
    events["time"] = START + events["time"] * HOUR / 3
    samples["prediction_time"] = START + samples["prediction_time"] * HOUR / 3
    return events, samples.assign(died=0)


def cohort_of(events, samples, **options):
    with tempfile.TemporaryDirectory() as folder:
        return read(Path(folder), events, samples, **DECLARED, **options)


def series_of(cohort):
    series = cohort.series
    index = [cohort.stays["stay"].to_numpy()[series.stay], series.hour]
    return pd.DataFrame(series.values, index, list(series.variables)).sort_index()


@settings(max_examples=15, phases=[Phase.generate])
@given(st.lists(rows, min_size=20, max_size=90), times, st.sampled_from([None, 1, 5]))
def test_features_equal_pandas(events, samples, lookback):
    events, samples = tables(events, samples)
    found = cohort_of(events, samples, lookback_hours=lookback)
    assert_features(found, expected_features(events, samples, ["a", "b"], ["c"], lookback))


@settings(max_examples=15, phases=[Phase.generate])
@given(st.lists(rows, min_size=20, max_size=60), st.lists(rows, min_size=9), times, st.data())
def test_later_events_change_nothing(events, others, samples, data):
    """Events after the cut are replaced, and later samples keep them in play."""
    cut = data.draw(st.sampled_from(sorted(time for _, time in samples)))
    changed = [each for each in events if each[1] <= cut]
    changed += [(patient, cut + 1 + time, name, 3e30) for patient, time, name, _ in others]
    samples |= {(patient, 90) for patient, _ in samples}
    lookback = data.draw(st.sampled_from([None, 4]))
    first, second = (
        cohort_of(*tables(each, samples), lookback_hours=lookback) for each in (events, changed)
    )
    earlier = np.array([time <= cut for _, time in sorted(samples)])
    assert first.features[earlier].tobytes() == second.features[earlier].tobytes()
    assert series_of(first.only(earlier)).equals(series_of(second.only(earlier)))


def test_the_choice_of_variables_ignores_later_events_and_held_out_patients(tmp_path):
    events, samples = hospital(90)
    samples["part"] = np.where(samples["patient"] <= 50, "train", "test")
    later = samples[["patient"]].assign(
        time=START + 24 * HOUR + pd.Timedelta("1us"), variable="dead"
    )
    held_out = samples[["patient"]][50:].assign(time=START, variable="elsewhere")
    rare = samples[["patient"]][:19].assign(time=START, variable="rare")
    more, split = pd.concat([events, later, held_out, rare]), {"split": "part"}
    found = read(tmp_path, more, samples, table=split)
    assert frame(found).equals(frame(read(tmp_path, events, samples, table=split)))
    assert [*dict.fromkeys(each.variable for each in found.columns)] == [
        "intubated",
        "lactate",
        "pulse",
    ]
    assert read(tmp_path, more, samples, table=split, max_variables=1).series.variables == [
        "pulse|hour|last"
    ]


def test_long_overlapping_ranges_are_exact_beside_huge_values():
    random = np.random.default_rng(0)
    values = np.concatenate([[3e38], 1e6 + random.normal(size=3000), [-3e38]])
    start, stop = np.sort(random.integers(1, 3001, (2, 300)), axis=0) + np.array([[0], [1]])
    found = ranges.statistics(values, np.zeros(300, int), start, stop)
    parts = [values[low:high] for low, high in zip(start, stop, strict=True)]
    expected = [(x.min(), x.max(), x.mean(), x.std(), len(x)) for x in parts]
    np.testing.assert_allclose(found[:, [0, 1, 2, 3, 5]], expected, rtol=1e-10)


def test_a_series_ends_at_the_prediction_time(tmp_path):
    events = pd.DataFrame(
        [
            (1, 0, "a", 9),
            (1, 5.5, "a", 1),
            (1, 5.9, "a", 2),
            (1, 7, "c", None),
            (2, 30, "b", 4),
            (1, 6.2, "b", 3),
        ],
        columns=["patient", "time", "variable", "value"],
    )
    samples = pd.DataFrame({"patient": [1, 2], "prediction_time": [9, 9], "died": [0, 1]})
    found = series_of(read(tmp_path, events, samples, series_hours=4, **DECLARED))
    assert list(found.index) == [("1@9", 0), ("1@9", 1), ("1@9", 3), ("2@9", 0)]
    assert found.fillna(0).to_numpy().tolist() == [[2, 0, 0], [0, 3, 1], [0, 0, 0], [0, 0, 0]]


def _wide(events):
    numeric = events.dropna().assign(
        copy=lambda t: t.groupby(["patient", "time", "variable"]).cumcount()
    )
    return (
        numeric.pivot(index=["patient", "time", "copy"], columns="variable", values="value")
        .droplevel("copy")
        .reset_index()
    )


def _parts(events, folder):
    (folder / "parts/more").mkdir(parents=True)
    events[::2].to_parquet(folder / "parts/a.parquet")
    events[1::2].to_csv(folder / "parts/more/b.csv.gz", index=False)
    (folder / "parts/_SUCCESS").touch()
    return folder / "parts"


def _excel(events, folder):
    events = events.rename(columns=str.upper).assign(VARIABLE=events["variable"].str.title())
    text = events.to_csv(
        sep=";", decimal=",", index=False, na_rep="NA", date_format="%Y/%m/%d %H:%M"
    )
    (folder / "excel.csv").write_text(f"Export\n{text};;;\n", "utf-16")
    return folder / "excel.csv"


def _hours(table, name):
    return table.assign(**{name: (table[name] - START) / HOUR})


def _zoned(table, name, zone):
    return table.assign(**{name: table[name].dt.tz_localize("UTC").dt.tz_convert(zone)})


FORMS = {
    "shuffled": lambda e, s, _: (e.sample(frac=1, random_state=0), s[::-1], {}),
    "wide letters": lambda e, s, _: (e.replace({"pulse": "\uff30ulse "}), s, {}),
    "wide": lambda e, s, _: (_wide(e), s, {}),
    "parts": lambda e, s, folder: (_parts(e, folder), s, {}),
    "excel": lambda e, s, folder: (_excel(e, folder), s, {}),
    "hours": lambda e, s, _: (_hours(e, "time"), _hours(s, "prediction_time"), {}),
    "durations": lambda e, s, _: (
        e.assign(time=e["time"] - START),
        s.drop(columns="prediction_time"),
        {"prediction_time": 24},
    ),
    "zones": lambda e, s, _: (
        _zoned(e, "time", "Asia/Tokyo"),
        _zoned(s, "prediction_time", "UTC"),
        {},
    ),
    "day first": lambda e, s, _: (
        e.assign(time=e["time"].dt.strftime("%d/%m/%Y %H:%M")),
        s,
        {"time_format": "%d/%m/%Y %H:%M"},
    ),
    "marks": lambda e, s, _: (
        pd.concat([e, e[:99].assign(value=-999), e[:9].assign(value="?")]),
        s,
        {"missing": [-999, "?"]},
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_features(tmp_path, monkeypatch, form):
    events, samples = hospital()
    events = events.dropna()
    clean = read(tmp_path, events, samples)
    monkeypatch.setattr(scan, "SAMPLES_PER_BUCKET", 25)
    monkeypatch.setattr(features, "BATCH", 900)
    monkeypatch.setattr("mimicdp.data.reading.chunks.CHUNK_BYTES", 5000)
    monkeypatch.setattr("mimicdp.data.reading.chunks.BLOCK_LENGTH", 5000)
    events, samples, options = FORMS[form](events, samples, tmp_path)
    found = read(tmp_path, events, samples, **options)
    assert found.feature_names == clean.feature_names
    np.testing.assert_array_equal(frame(found), frame(clean))
    np.testing.assert_array_equal(series_of(found), series_of(clean))


def test_words_facts_and_age(tmp_path):
    events, samples = hospital()
    ids, odd = samples[["patient"]], samples["patient"] % 2 == 1
    more = [
        ids.assign(time=START, variable="Rhythm", value=np.where(odd, "AF", "Sinus")),
        ids.assign(time=START, variable="grade", value=np.where(odd, "1", "2a")),
        ids.assign(variable="height", value=150 + samples["patient"]),
        ids.assign(variable="sex", value=np.where(odd, "F", "M")),
        ids.assign(time=pd.Timestamp("1954-03-02 20:00"), variable="MEDS_BIRTH"),
        ids.assign(variable="pulse", value=200),  # its time was lost, so it may be a later one
    ]
    events, options = pd.concat([events, *more]), {"categorical": "grade", "lookback_hours": 48}
    found = read(tmp_path, events, samples, **options)
    first = dict(zip(found.feature_names, found.features[0], strict=True))
    assert {
        name: got for name, got in first.items() if "pulse|" not in name and "lactate" not in name
    } == {
        "age|prediction|years": 70,
        "grade//1|all|count": 1,
        "grade//2a|all|count": 0,
        "height|fixed|value": 151,
        "intubated|all|count": first["intubated|all|count"],
        "rhythm//af|all|count": 1,
        "rhythm//sinus|all|count": 0,
        "sex//f|fixed|present": 1,
        "sex//m|fixed|present": 0,
    }
    assert first["pulse|all|max"] < 200 and "pulse|fixed|value" not in first
    assert (found.groups["sex"][0], found.groups["age"][0]) == ("female", "65-79")
    # A model's columns are enough to read new events, however few.
    scoring = Purpose(labelled=False, columns=[Column.numeric(name) for name in first][::-1])
    new = read(tmp_path, events[events["patient"] == 1], samples[:1].drop(columns="died"), scoring)
    np.testing.assert_array_equal(new.features, found.features[:1, ::-1])


def test_a_patients_stays_keep_their_own_events_and_share_a_split(tmp_path):
    events, samples = (each.rename(columns={"patient": "stay_id"}) for each in hospital())
    facts = samples[["stay_id"]].assign(
        person=samples["stay_id"] // 3, weight=samples["stay_id"] % 7
    )
    facts[::-1].to_csv(tmp_path / "facts.csv", index=False)
    found = read(
        tmp_path,
        events,
        samples,
        patient="stay_id",
        facts=tmp_path / "facts.csv",
        table={"patient": "person"},
    )
    assert found.stays.groupby("patient")["split"].nunique().tolist() == [1] * 21
    np.testing.assert_array_equal(found.features[:, 0], facts["weight"])
    np.testing.assert_array_equal(found.features[:, 1:], read(tmp_path, *hospital()).features)


def test_the_meds_demo_equals_pandas(reference, tmp_path):
    root = reference / "mimic-iv-demo-meds"
    [task] = (root / "tasks").iterdir()
    found = read(tmp_path, root, task, table={"labels": []}, lookback_hours=72, max_variables=60)
    names = {"subject_id": "patient", "code": "variable", "numeric_value": "value"}
    events = pd.read_parquet(root / "data", columns=["time", *names]).rename(columns=names)
    samples = pd.read_parquet(task).rename(columns=names)
    splits = pd.read_parquet(root / "metadata/subject_splits.parquet").set_index("subject_id")[
        "split"
    ]
    split = samples["patient"].map(splits)
    assert list(found.stays["split"]) == list(
        split.map({"train": "train", "tuning": "val", "held_out": "test"})
    )
    np.testing.assert_array_equal(found.labels[:, 0], samples["boolean_value"])

    seen = events.reset_index().merge(samples[split == "train"])
    seen = seen[(seen["prediction_time"] - seen["time"]).between(0 * HOUR, 72 * HOUR)]
    seen = seen.drop_duplicates("index")
    # A patient who has any value of a variable counts for its numeric form alone.
    seen["numeric"] = seen.groupby(["patient", "variable"])["value"].transform("count") > 0
    seen = seen[seen["value"].notna() == seen["numeric"]]
    common = seen.groupby(["variable", "numeric"])["patient"].agg(["nunique", "size"])
    common = common.sort_values(["nunique", "size"], ascending=False, kind="stable")[:60].index
    numeric, codes = ([name for name, kind in common if kind == each] for each in (True, False))
    expected = expected_features(
        events[events["variable"].isin(numeric + codes)], samples, numeric, codes, 72
    )
    births = events[events["variable"] == "MEDS_BIRTH"].set_index("patient")["time"]
    age = samples["prediction_time"] - samples["patient"].map(births)
    expected["age|prediction|years"] = age / pd.Timedelta(days=365.25)
    male = samples["patient"].isin(events["patient"][events["variable"] == "GENDER//M"])
    for code, has in {"GENDER//F": ~male, "GENDER//M": male}.items():
        if samples["patient"][has & (split == "train")].nunique() >= 20:
            expected[f"{code}|fixed|present"] = has.astype(int)
    assert numeric and codes and set(found.feature_names) == set(expected)
    assert_features(found, expected)
    assert list(found.groups["sex"] == "male") == list(male)
