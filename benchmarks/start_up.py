"""A new process's first epsilon, by our accountant alone and after importing Opacus."""

import os
import subprocess
import sys
from collections.abc import Iterator
from statistics import median

OURS = "from mimicdp.privacy.accounting import rdp_epsilon; rdp_epsilon([(0.02, 1, 500)], 1e-5)"
IMPORTED = f"import opacus.accountants.analysis.rdp; {OURS}"


def cpu_seconds(code: str) -> float:
    before = os.times()
    subprocess.run([sys.executable, "-c", code], check=True)
    after = os.times()
    return sum(after[2:4]) - sum(before[2:4])  # the children's user and system time


def measure() -> Iterator[dict]:
    ours, peer = zip(*[(cpu_seconds(OURS), cpu_seconds(IMPORTED)) for _ in range(3)], strict=True)
    yield {
        "case": "start_up/first_epsilon",
        "peer": "import_opacus",
        "ours_seconds": median(ours),
        "peer_seconds": median(peer),
    }
