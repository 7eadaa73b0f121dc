"""How a release's processor time and memory grow with the rows, on invented patients.

python -m benchmarks.release_scale
"""

import argparse
import logging
import time
import tracemalloc

import numpy as np
import pandas as pd
from scipy import special

import mimicdp

COLUMNS, ROWS_OF_A_PATIENT = 20, 4


def invented(rows: int) -> pd.DataFrame:
    generator = np.random.default_rng(0)
    values = generator.normal(size=(rows, COLUMNS))
    died = generator.random(rows) < special.expit(values[:, 0] + values[:, 1] ** 2 / 2 - 3)
    table = pd.DataFrame(values).add_prefix("value ")
    return table.assign(patient=np.arange(rows) // ROWS_OF_A_PATIENT, died=died)


def measure(rows: int) -> dict[str, object]:
    table = invented(rows)
    tracemalloc.start()
    start = time.process_time()
    mimicdp.fit(table, "died", 1, patient="patient")
    seconds, peak = time.process_time() - start, tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return {"Rows": f"{rows:,}", "Seconds": f"{seconds:.1f}", "Peak MB": f"{peak / 1e6:,.0f}"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[100_000, 300_000, 1_000_000])
    logging.disable(logging.WARNING)
    mimicdp.fit(invented(1000), "died", 1, patient="patient")  # for the imports
    found = [measure(rows) for rows in parser.parse_args().rows]
    print(pd.DataFrame(found).to_markdown(index=False, disable_numparse=True))


if __name__ == "__main__":
    main()
