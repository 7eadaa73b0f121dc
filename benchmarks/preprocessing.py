"""Raw tables to features, beside a bare DuckDB scan of the same files.

python -m benchmarks.preprocessing --rows 40000000 [--gzip]
"""

import argparse
import logging
import multiprocessing
import resource
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import duckdb

from mimicdp.config.data import DataSettings, SyntheticSettings
from mimicdp.data.build import build
from mimicdp.data.mimic.editions import MIMIC_III
from mimicdp.data.synthetic.source import generate

ROWS_PER_PATIENT = 10_000
THREADS = 2
MEMORY_MB = 6000


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    peak_mb: float


def measure(rows: int) -> tuple[float, float]:
    """Seconds for the whole preprocessing, and for the bare scan."""
    ours, bare = costs(rows, gzip=False)
    return ours.seconds, bare.seconds


def costs(rows: int, *, gzip: bool) -> tuple[Cost, Cost]:
    hospital = SyntheticSettings(
        patients=rows // ROWS_PER_PATIENT, rows_per_patient=ROWS_PER_PATIENT, gzip=gzip
    )
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch) / "hospital"
        _in_new_process(generate, hospital, folder)
        return _in_new_process(_preprocess, folder), _in_new_process(_bare_scan, folder)


def _preprocess(folder: Path) -> None:
    settings = DataSettings(data_dir=folder, resources_dir=folder)
    build(settings, folder.with_name("out"), threads=THREADS, memory_mb=MEMORY_MB)


def _bare_scan(folder: Path) -> None:
    """Read the needed columns as text, and do nothing with them."""
    with duckdb.connect(config={"threads": THREADS}) as db:
        db.execute("SET enable_progress_bar = false")
        for name, events in MIMIC_III.events.items():
            counts = ", ".join(f"count({column})" for column in events.columns)
            source = "read_csv(?, all_varchar = true, header = true, quote = '\"')"
            db.execute(f"SELECT {counts} FROM {source}", [f"{folder}/{name}.csv*"]).fetchall()


def _in_new_process(work: Callable[..., None], *arguments: object) -> Cost:
    """A process of its own gives each step its own peak memory."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_timed, work, *arguments).result()


def _timed(work: Callable[..., None], *arguments: object) -> Cost:
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    wall, cpu = time.perf_counter(), time.process_time()
    work(*arguments)
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return Cost(time.perf_counter() - wall, time.process_time() - cpu, peak_mb)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=4_000_000, help="event rows to generate")
    parser.add_argument("--gzip", action="store_true", help="compress the tables")
    options = parser.parse_args()
    ours, bare = costs(options.rows, gzip=options.gzip)
    for name, cost in [("preprocessing", ours), ("bare scan", bare)]:
        print(
            f"{name}: {cost.seconds:.1f} s, {cost.cpu_seconds:.1f} CPU s, "
            f"{options.rows / cost.seconds / 1e6:.2f} million rows/s, peak {cost.peak_mb:.0f} MB"
        )
    print(f"ratio to the bare scan: {ours.seconds / bare.seconds:.2f}")


if __name__ == "__main__":
    main()
