"""A guarantee per patient on Diabetes-130: all of a patient's rows beside the first alone.

    python -m benchmarks.patients RESULTS_DIR    # of the diabetes130 preset, once it has features

Each unit tries the same settings, and the best on validation is trained on two more seeds.
"""

import itertools
import sys
from pathlib import Path
from statistics import fmean

import torch

from mimicdp.config.hyperparameters import Hyperparameters
from mimicdp.config.study import Study
from mimicdp.data.dataset import load_dataset
from mimicdp.search.trial import run_trial
from mimicdp.training.examples import feature_splits

UNITS = {"patient": "first row of each", "whole_patient": "all rows"}
FIXED = {"noise_multiplier": "calibrated", "feature_limit": 3, "averaging": 0.15, "epochs": 20}
RATES, BOUNDS, BATCH_SHARE, EPSILON = (0.005, 0.01), (0.15, 0.5), 1 / 16, 1


def main(folder: Path) -> None:
    torch.set_num_threads(1)
    dataset = load_dataset(folder / "data")
    study = Study(data="", code="", seeds=(0,), fixed={}, space={}, delta=1e-5, epsilon=EPSILON)
    for unit, title in UNITS.items():
        data, tried = feature_splits(dataset.for_unit(unit), torch.device("cpu")), []
        for rate, bound in itertools.product(RATES, BOUNDS):
            size = round(len(data.train) * BATCH_SHARE)
            searched = {"learning_rate": rate, "clipping_bound": bound, "batch_size": size}
            tried.append(run_trial(study, Hyperparameters(**FIXED, **searched), data, [])[0])
            print(f"{title}: {searched} has {tried[-1].score:.4f} on validation", flush=True)
        best = max(tried, key=lambda outcome: outcome.score).settings
        final, _ = run_trial(study.changed(seeds=(1, 2)), best, data, [])
        seeds, seconds = [round(each, 4) for each in final.test_auc], fmean(final.train_seconds)
        print(f"{title}: {len(data.train):,} rows, test AUC {seeds}, {seconds:.1f} s a training")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
