"""A user's table -> stored features, against a bare pandas.read_csv of the same file.

Each is timed in a process of its own, in processor seconds on one thread, without its imports.
The faster of two rounds counts.
"""

import argparse
import multiprocessing
import re
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from mimicdp.config.data import DataSettings
from mimicdp.data.build import build

CASES = ["40000x700", "40000x700:r", "40000x700:comma", "100000x700", "2800x9998"]
ROUNDS = 2
FORMS = {  # as pandas, R and a German spreadsheet write a table
    "plain": {"sep": ",", "decimal": ".", "missing": "", "quote": ""},
    "r": {"sep": ",", "decimal": ".", "missing": "NA", "quote": '"'},
    "comma": {"sep": ";", "decimal": ",", "missing": "", "quote": ""},
}


def write_table(path: Path, rows: int, columns: int, form: dict[str, str]) -> None:
    """Measurements with four decimals, a tenth of them missing."""
    generator, sep, quote = np.random.default_rng(0), form["sep"], form["quote"]
    spelt = [
        f"{value:.4f}".replace(".", form["decimal"]) for value in generator.normal(size=90_000)
    ]
    cells = np.array(spelt + [form["missing"]] * 10_000, object)
    with path.open("w") as file:
        print("visit", "died", *(f"x{n}" for n in range(columns)), sep=sep, file=file)
        for row in range(rows):
            values = sep.join(cells[generator.integers(len(cells), size=columns)])
            print(f"{quote}v{row}{quote}", row % 2, values, sep=sep, file=file)


def ours(path: Path, form: dict[str, str]) -> None:
    settings = DataSettings(source="table", data_dir=path, table={"labels": "died", "id": "visit"})
    build(settings, path.parent / "data", threads=1, memory_mb=6000)


def bare(path: Path, form: dict[str, str]) -> None:
    pd.read_csv(path, sep=form["sep"], decimal=form["decimal"])


def cost(work: Callable, path: Path, form: dict[str, str]) -> tuple[float, float]:
    start = time.process_time()
    work(path, form)
    peak = re.findall(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())[0]
    return time.process_time() - start, int(peak) / 1024


def measure(case: str) -> str:
    shape, _, name = case.partition(":")
    (rows, columns), form = map(int, shape.split("x")), FORMS[name or "plain"]
    with (
        tempfile.TemporaryDirectory() as folder,
        multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool,
    ):
        write_table(path := Path(folder, "table.csv"), rows, columns, form)
        costs = [pool.apply(cost, (work, path, form)) for work in (ours, bare) * ROUNDS]
    (took, peak), (floor, its_peak) = min(costs[::2]), min(costs[1::2])
    return (
        f"{case} {took:.1f} {1e9 * took / rows / columns:.0f} {peak:.0f} "
        f"{floor:.1f} {its_peak:.0f} {took / floor:.2f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="ROWSxCOLUMNS[:FORM]", default=CASES)
    cases = parser.parse_args().cases
    print("case seconds ns_per_cell peak_mb pandas_seconds pandas_peak_mb ratio")
    for case in cases:
        print(measure(case), flush=True)


if __name__ == "__main__":
    main()
