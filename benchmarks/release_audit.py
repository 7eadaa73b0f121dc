"""The audit of a release's descent, as it is and with half its noise.

python -m benchmarks.release_audit
"""

import argparse

import numpy as np
import pandas as pd

from mimicdp.privacy.ledger import Ledger, rho_for
from mimicdp.training.additive.audit import audit

DELTA = 1e-5


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=5)
    runs, rows = parser.parse_args().runs, []
    for epsilon in (1, 4):
        for noise in (1, 0.5):
            rho = rho_for(epsilon, DELTA) / noise**2
            bounds = np.array([audit(Ledger(rho), DELTA) for _ in range(runs)])
            rows.append(
                {
                    "Claimed epsilon": epsilon,
                    "Share of the noise": noise,
                    "Median bound": round(np.median(bounds), 2),
                    "Runs faulted": f"{(bounds > epsilon).sum()} of {runs}",
                }
            )
    print(pd.DataFrame(rows).to_markdown(index=False))


if __name__ == "__main__":
    main()
