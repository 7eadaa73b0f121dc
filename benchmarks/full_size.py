"""Real study jobs on random data of the phenotyping task's size: memory, scaling and overhead."""

import os
import sys
import tempfile
import time
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.timing import HELD_OUT, random_examples
from mimicdp.config.description import Description
from mimicdp.config.expansion import expand
from mimicdp.config.loading import MAIN_CONFIG, load_settings
from mimicdp.config.study import Study, StudyTask
from mimicdp.core.files import write_json
from mimicdp.core.migrations import FORMAT_VERSION
from mimicdp.search.job import complete_task
from mimicdp.search.store import Store
from mimicdp.training.invented import LABELS, ROWS

TRIALS = 20


def write_data(folder: Path, rows: int) -> Description:
    data = random_examples(rows + 2 * HELD_OUT)
    stays, labels = np.arange(len(data)).astype(str), [str(n) for n in range(LABELS)]
    info = Description(id="random", labels=labels)
    write_json(folder / "dataset.json", info.model_dump(mode="json"))
    features = {"stay": stays, "split": ["train"] * rows + ["val", "test"] * HELD_OUT}
    features |= {f"x{n}": column for n, column in enumerate(data.x.cpu().numpy().T)}
    features |= {f"label|{n}": column for n, column in enumerate(data.y.cpu().numpy().T)}
    patients = {"stay": stays, "patient": stays, "period_length": np.zeros(len(data))}
    for name, columns in (("features", features), ("stays", patients)):
        table = pa.table(columns, metadata={"mimicdp_format_version": str(FORMAT_VERSION)})
        pq.write_table(table, folder / f"{name}.parquet", use_dictionary=False)
    return info


def run_job(study: Study, trials: int, results: Path) -> tuple[float, float, float]:
    """The job's seconds in all and in training, and its peak memory in MB."""
    store = Store(results, study.id)
    start = time.perf_counter()
    job = get_context("spawn").Process(
        target=complete_task, args=(StudyTask(study, trials), results, "auto")
    )
    job.start()
    peak = 0
    while job.is_alive():
        # A child's ru_maxrss starts from its parent's, so the kernel's own mark is read instead.
        marks = [
            n for n in Path(f"/proc/{job.pid}/status").read_text().splitlines() if "VmHWM" in n
        ]
        peak = int(marks[0].split()[1]) if marks else peak
        time.sleep(0.1)
    if job.exitcode:
        sys.exit(job.exitcode)
    training = sum(sum(outcome.train_seconds) for outcome in store.outcomes())
    return time.perf_counter() - start, training, peak / 1024


def main() -> None:
    os.environ["OMP_NUM_THREADS"] = "1"
    for rows in (ROWS, 10 * ROWS):
        with tempfile.TemporaryDirectory() as scratch:
            results = Path(scratch)
            info = write_data(results / "data", rows)
            fixed = {"batch_size": "full", "epochs": 5, "noise_multiplier": 20}
            study = Study(
                data="random", code="", seeds=(0, 1, 2), fixed=fixed, space={}, delta=1e-5
            )
            _, training, peak = run_job(study, 1, results)
            print(f"full batch, {rows:,} stays: {training / 15:.3f} s per epoch, {peak:.0f} MB")
            if rows == ROWS:
                points = expand(load_settings([MAIN_CONFIG], {"run": "width", "epsilons": 2}), info)
                study = next(point.study for point in points if point.value == "81")
                total, training, _ = run_job(study, TRIALS, results)
                print(f"{TRIALS} trials: {total:.0f} s, {1 - training / total:.1%} not training")


if __name__ == "__main__":
    main()
