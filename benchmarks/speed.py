"""`make bench`: every comparison in one run. Name parts to run only those."""

import argparse
import warnings
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
import torch

from benchmarks import bootstrap, models, operations, start_up, step, trial
from benchmarks.timing import DEVICE
from mimicdp.evaluation.formats import write_csv
from mimicdp.training.device import device_name

COLUMNS = ["case", "peer", "ours_seconds", "peer_seconds", "ratio"]
EVENT_ROWS = 4_000_000


def measure_preprocessing() -> Iterator[dict]:
    from benchmarks.preprocessing import measure

    ours, scan = measure(EVENT_ROWS)
    case = f"preprocessing/{EVENT_ROWS}_rows"
    yield {"case": case, "peer": "duckdb_scan", "ours_seconds": ours, "peer_seconds": scan}


PARTS = {
    **{name: lambda name=name: step.measure([name]) for name in step.MODELS},
    "models": models.measure,
    "release": models.measure_release,
    "start_up": start_up.measure,
    "trial": trial.measure,
    "bootstrap": bootstrap.measure,
    "preprocessing": measure_preprocessing,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    torch.set_num_threads(1)
    warnings.filterwarnings("ignore", "Full backward hook|Secure RNG|Optimal order")
    rows = []
    for part in parser.parse_args().parts or PARTS:
        for row in PARTS[part]():
            rows.append(row | {"ratio": row["peer_seconds"] / row["ours_seconds"]})
            print(
                *(f"{rows[-1][key]:.4}" if key in COLUMNS[2:] else row[key] for key in COLUMNS),
                flush=True,
            )
    table = pd.DataFrame(rows).assign(device=device_name(DEVICE), dataset="synthetic")
    table = table[[*COLUMNS, *table.columns.drop(COLUMNS)]]
    write_csv(Path("results/benchmarks/speed.csv"), table)
    counts = pd.DataFrame(operations.measure())
    print(counts.to_string(index=False))
    write_csv(Path("results/benchmarks/operations.csv"), counts.assign(dataset="synthetic"))


if __name__ == "__main__":
    main()
