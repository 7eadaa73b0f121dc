"""Timed events to a stored data set, beside a bare DuckDB scan of the same file.

python -m benchmarks.events --rows 40000000 [--forms csv.gz csv parquet]
python -m benchmarks.events --hourly
"""

import argparse
import tempfile
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
from isal import igzip

from benchmarks.preprocessing import MEMORY_MB, THREADS, Cost, in_new_process
from mimicdp.config.data import DataSettings
from mimicdp.data.build import build

VARIABLES = pa.array([f"variable {number}" for number in range(20)])
START = np.datetime64("2024-01-01T00:00:00")
ROWS_AT_ONCE = 1_000_000
EVENTS_PER_HOUR = 20


def write_hospital(folder: Path, form: str, rows: int, hours: int, hourly: bool) -> None:
    """Stays of equal length, whose every event is numeric and lies in a sample's window."""
    random, each = np.random.default_rng(0), hours * EVENTS_PER_HOUR
    patients = np.arange(rows // each)
    admitted = START + random.integers(0, 500_000, len(patients)) * 60
    path, parquet = folder / f"events.{form}", None
    with igzip.open(path, "wb", 1) if form == "csv.gz" else path.open("wb") as out:
        for number, some in enumerate(np.array_split(patients, -(-rows // ROWS_AT_ONCE))):
            patient = np.repeat(some, each)
            minutes = np.sort(random.integers(0, hours * 60, (len(some), each))).ravel()
            piece = pa.table(
                {
                    "patient": patient + 10_000_000,
                    "time": admitted[patient] + minutes * 60,
                    "variable": VARIABLES.take(random.integers(0, len(VARIABLES), len(patient))),
                    "value": random.normal(80, 15, len(patient)).round(1),
                }
            )
            if form == "parquet":
                (parquet := parquet or pq.ParquetWriter(out, piece.schema)).write_table(piece)
            else:
                options = pyarrow.csv.WriteOptions(include_header=not number, quoting_style="none")
                pyarrow.csv.write_csv(piece, out, options)
        if parquet:
            parquet.close()
    at = np.arange(1, hours + 1) if hourly else np.array([hours])
    samples = {
        "subject_id": np.repeat(patients, len(at)) + 10_000_000,
        "prediction_time": (admitted[:, None] + at * 3600).ravel(),
        "boolean_value": random.random(len(patients) * len(at)) < 0.2,
    }
    pq.write_table(pa.table(samples), folder / "samples.parquet")


def _build(folder: Path, form: str) -> None:
    events = {"samples": folder / "samples.parquet"}
    settings = DataSettings(source="events", data_dir=folder / f"events.{form}", events=events)
    build(settings, folder / "out", threads=THREADS, memory_mb=MEMORY_MB)


def _bare_scan(folder: Path, form: str) -> None:
    """Read each column in its type, and keep only its greatest value."""
    with duckdb.connect(config={"threads": THREADS}) as db:
        db.execute(
            "SET enable_progress_bar = false; SET disabled_optimizers = 'statistics_propagation'"
        )
        reader = "read_parquet" if form == "parquet" else "read_csv"
        db.execute(
            f"SELECT max(COLUMNS(*)) FROM {reader}(?)", [f"{folder}/events.{form}"]
        ).fetchall()


def costs(form: str, rows: int, hours: int = 48, *, hourly: bool = False) -> tuple[Cost, Cost]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        in_new_process(write_hospital, folder, form, rows, hours, hourly)
        return in_new_process(_build, folder, form), in_new_process(_bare_scan, folder, form)


def _print(name: str, ours: Cost, bare: Cost) -> None:
    print(
        f"{name}: {ours.cpu_seconds:.1f} CPU s, peak {ours.peak_mb:.0f} MB; bare scan "
        f"{bare.cpu_seconds:.1f} CPU s; ratio {ours.cpu_seconds / bare.cpu_seconds:.1f}",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[4_000_000])
    parser.add_argument(
        "--forms", nargs="+", choices=["csv.gz", "csv", "parquet"], default=["csv.gz"]
    )
    parser.add_argument("--hourly", action="store_true", help="a sample for each hour of a stay")
    options = parser.parse_args()
    if options.hourly:
        # The numbers of events and samples stay the same, so a square would show as tenfold.
        for hours in (60, 600):
            _print(f"stays of {hours} hours", *costs("parquet", 480_000, hours, hourly=True))
        return
    for form in options.forms:
        for rows in options.rows:
            _print(f"{rows:,} events as {form}", *costs(form, rows))


if __name__ == "__main__":
    main()
