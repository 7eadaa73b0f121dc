"""How often 95% intervals hold the truth, when patients or rows are resampled.

    python -m benchmarks.coverage

Each simulated test split has 300 patients. Their marker is N(label, 1), and is nearly the same in
all of a patient's rows.
"""

import numpy as np
import pandas as pd
from scipy import special, stats

from mimicdp.evaluation.estimate import Resampler
from mimicdp.evaluation.quality import share_interval

PATIENTS, PREVALENCE, SPLITS, RESAMPLES = 300, 0.3, 1000, 500
TRUTH = {"auroc": stats.norm.cdf(0.5**0.5), "calibration_slope": 1, "prevalence": PREVALENCE}


def covered(generator: np.random.Generator, rows_each: int, unit: str) -> dict[str, bool]:
    patient = np.arange(PATIENTS).repeat(rows_each)
    ill = (generator.random(PATIENTS) < PREVALENCE)[patient].astype(float)
    noise = 0.96 * generator.normal(size=PATIENTS)[patient] + 0.28 * generator.normal(size=len(ill))
    risks = special.expit(ill + noise - 0.5 + special.logit(PREVALENCE))
    rows = np.arange(len(ill))
    resampler = Resampler(patient if unit == "patients" else rows, RESAMPLES)
    ends = {n: resampler.estimates(n, ill[:, None], risks[:, None])[0].interval() for n in TRUTH}
    ends["wilson"] = share_interval(ill, rows, resampler.patient_of)
    return {name: low < TRUTH.get(name, PREVALENCE) < high for name, (low, high) in ends.items()}


if __name__ == "__main__":
    generator = np.random.default_rng(0)
    cases = [(1, "patients"), (10, "patients"), (10, "rows")]
    shares = {c: pd.DataFrame(covered(generator, *c) for _ in range(SPLITS)).mean() for c in cases}
    print(pd.DataFrame(shares).T.rename_axis(["rows each", "resampled"]).round(3))
