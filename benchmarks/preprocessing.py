"""Raw tables to features, beside a bare DuckDB scan of the same files.

python -m benchmarks.preprocessing --rows 40000000 [--gzip] [--mimic4 DEMO RESOURCES]
"""

import argparse
import logging
import multiprocessing
import resource
import shutil
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import duckdb
import pandas as pd
from isal import igzip

from mimicdp.config.data import DataSettings, SyntheticSettings
from mimicdp.data.build import build
from mimicdp.data.mimic.editions import MIMIC_III, MIMIC_IV, Edition
from mimicdp.data.mimic.tables import open_tables
from mimicdp.data.synthetic.source import generate

ROWS_PER_PATIENT = 10_000
DEMO_EVENT_ROWS = 668_862 + 107_727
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


def costs(rows: int, *, gzip: bool, mimic4: list[Path] | None = None) -> tuple[Cost, Cost]:
    edition = MIMIC_IV if mimic4 else MIMIC_III
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch) / "hospital"
        if mimic4:
            in_new_process(_repeat_demo, *mimic4, folder, round(rows / DEMO_EVENT_ROWS), gzip)
        else:
            size = {"patients": rows // ROWS_PER_PATIENT, "rows_per_patient": ROWS_PER_PATIENT}
            in_new_process(generate, SyntheticSettings(**size, gzip=gzip), folder)
        ours = in_new_process(_preprocess, folder, edition.source)
        return ours, in_new_process(_bare_scan, folder, _event_columns(edition))


def _repeat_demo(demo: Path, resources: Path, folder: Path, copies: int, gzip: bool) -> None:
    """MIMIC-IV's demo, with each copy's number put in front of its ids."""
    shutil.copytree(resources, folder)
    for name, [table] in open_tables(demo, MIMIC_IV, MIMIC_IV.small_tables(labelled=True)).items():
        rows = pd.read_csv(table.path, dtype=str, keep_default_na=False)
        ids = rows.columns.intersection(["subject_id", "hadm_id", "stay_id"])
        rows[ids] = rows[ids].where(rows[ids] == "", "\a" + rows[ids])
        header, body = rows.to_csv(index=False).encode().split(b"\n", 1)
        path = folder / f"{name}.csv{'.gz' * gzip}"
        with igzip.open(path, "wb", 1) if gzip else path.open("wb") as out:
            out.write(header + b"\n")
            for copy in range(1, copies + 1 if len(ids) else 2):
                out.write(body.replace(b"\a", b"%d" % copy))


def _event_columns(edition: Edition) -> dict[str, list[str]]:
    return {name: events.columns for name, events in edition.events.items()}


def _preprocess(folder: Path, source: str) -> None:
    settings = DataSettings(source=source, data_dir=folder, resources_dir=folder)
    build(settings, folder.with_name("out"), threads=THREADS, memory_mb=MEMORY_MB)


def _bare_scan(folder: Path, tables: dict[str, list[str]]) -> None:
    """Read the needed columns as text, and do nothing with them."""
    with duckdb.connect(config={"threads": THREADS}) as db:
        db.execute("SET enable_progress_bar = false")
        for name, columns in tables.items():
            counts = ", ".join(f"count({column})" for column in columns)
            source = "read_csv(?, all_varchar = true, header = true, quote = '\"')"
            db.execute(f"SELECT {counts} FROM {source}", [f"{folder}/{name}.csv*"]).fetchall()


def in_new_process(work: Callable[..., None], *arguments: object) -> Cost:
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
    parser.add_argument(
        "--mimic4",
        nargs=2,
        type=Path,
        metavar=("DEMO", "RESOURCES"),
        help="repeat MIMIC-IV's demo, in place of a synthetic MIMIC-III",
    )
    options = parser.parse_args()
    ours, bare = costs(options.rows, gzip=options.gzip, mimic4=options.mimic4)
    for name, cost in [("preprocessing", ours), ("bare scan", bare)]:
        print(
            f"{name}: {cost.seconds:.1f} s, {cost.cpu_seconds:.1f} CPU s, "
            f"{options.rows / cost.seconds / 1e6:.2f} million rows/s, peak {cost.peak_mb:.0f} MB"
        )
    print(
        f"ratio to the bare scan: {ours.seconds / bare.seconds:.2f}, "
        f"in CPU time {ours.cpu_seconds / bare.cpu_seconds:.2f}"
    )


if __name__ == "__main__":
    main()
