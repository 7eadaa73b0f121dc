"""Invented timed events, and their features as plain pandas computes them."""

import numpy as np
import pandas as pd

from mimicdp.config.data import DataSettings
from mimicdp.data.build import read_cohort
from mimicdp.data.cohort import RESEARCH
from mimicdp.data.workspace import Workspace

START, HOUR = pd.Timestamp("2024-03-01 08:00"), pd.Timedelta(hours=1)


def hospital(patients=60, seed=0):
    """Long events, and one sample for each patient at 24 hours. A high pulse foretells death."""
    random = np.random.default_rng(seed)
    ill, parts = random.normal(size=patients), []
    for name, count in {"pulse": 8, "lactate": 3, "intubated": 1}.items():
        patient = np.repeat(np.arange(patients), count)
        noise = random.normal(size=len(patient))
        value = {"pulse": 85 + 9 * ill[patient] + 5 * noise, "lactate": np.exp(noise / 2)}.get(name)
        minutes = pd.to_timedelta(random.integers(0, 30 * 60, len(patient)), "min")
        part = pd.DataFrame({"patient": patient + 1, "time": START + minutes, "variable": name})
        parts.append(part.assign(value=np.nan if value is None else value.round(2)))
    samples = pd.DataFrame(
        {"patient": np.arange(patients) + 1, "prediction_time": START + 24 * HOUR}
    )
    died = ill + random.normal(size=patients) > 0.3
    return pd.concat(parts, ignore_index=True), samples.assign(died=died.astype(int))


def settings_for(folder, events, samples, table=(), subgroups=None, **options):
    """Write frames as CSV files, and take paths as they are."""
    paths = {"events": events, "samples": samples}
    for name, rows in paths.items():
        if isinstance(rows, pd.DataFrame):
            paths[name] = folder / f"{name}.csv"
            rows.to_csv(paths[name], index=False)
    return DataSettings(
        source="events",
        data_dir=paths["events"],
        events={"samples": paths["samples"], **options},
        table={"labels": ["died"], **dict(table)},
        subgroups=subgroups,
    )


def read(folder, events, samples, purpose=RESEARCH, **options):
    scratch = folder / f".scratch{len(list(folder.iterdir()))}"
    scratch.mkdir()
    settings = settings_for(folder, events, samples, **options)
    return read_cohort(settings, Workspace(scratch, 1, 2000), purpose)


def frame(cohort):
    return pd.DataFrame(cohort.features, cohort.stays["stay"], cohort.feature_names).sort_index()


def window_statistics(events):
    """The 42 statistics of one sample's values of one variable, by their names' endings."""
    time, value = events["time"].to_numpy(), events["value"].to_numpy(np.float32).astype(float)
    since = (time - time.min()).astype("timedelta64[s]").astype(int)
    windows = {"all": since >= 0}
    windows |= {f"first{p}": 100 * since <= p * since.max() for p in (10, 25, 50)}
    windows |= {f"last{p}": 100 * since >= (100 - p) * since.max() for p in (10, 25, 50)}
    found = {}
    for window, inside in windows.items():
        x = value[inside]
        skew = ((x - x.mean()) ** 3).mean() / x.std() ** 3 if np.ptp(x) else 0
        each = {"min": x.min(), "max": x.max(), "mean": x.mean(), "std": x.std(), "skew": skew}
        found |= {f"{window}|{name}": got for name, got in (each | {"len": len(x)}).items()}
    return found


def expected_features(events, samples, numeric, codes, lookback=None):
    """A row for each sample, in their order."""
    by_patient, rows = dict(list(events.groupby("patient"))), []
    for patient, until in zip(samples["patient"], samples["prediction_time"], strict=True):
        own = by_patient[patient]
        own = own[own["time"] <= until]
        own = own[own["time"] >= until - lookback * HOUR] if lookback else own
        counts = own["variable"].value_counts()
        row = {f"{code}|all|count": counts.get(code, 0) for code in codes}
        for name, values in own[own["variable"].isin(numeric) & own["value"].notna()].groupby(
            "variable"
        ):
            row |= {f"{name}|{end}": got for end, got in window_statistics(values).items()}
        rows.append(row)
    return pd.DataFrame(rows)


def assert_features(cohort, expected):
    found = pd.DataFrame(cohort.features, columns=cohort.feature_names)
    assert set(expected) <= set(found)
    np.testing.assert_allclose(found, expected.reindex(columns=found.columns), rtol=1e-5, atol=1e-6)
