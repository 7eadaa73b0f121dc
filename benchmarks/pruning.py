"""A search with pruning against the full search, over several search seeds.

Build the features first: snakemake features --configfile config/presets/physionet2012.yaml ...
"""

import argparse
from pathlib import Path
from statistics import fmean, stdev

import pandas as pd

from mimicdp.config.description import read_description
from mimicdp.config.expansion import expand
from mimicdp.config.loading import MAIN_CONFIG, load_settings
from mimicdp.config.study import StudyTask
from mimicdp.evaluation.formats import write_csv
from mimicdp.search.job import complete_task
from mimicdp.search.outcome import best_of
from mimicdp.search.store import Store

PRESET = Path("config/presets/physionet2012.yaml")


def search(trials: int, search_seed: int, *, pruning: bool) -> dict:
    """The study of the default model at epsilon 4."""
    overrides = {
        "run": "width",
        "epsilons": 4,
        "seeds": 3,
        "search_seed": search_seed,
        "pruning": pruning,
        "warm_start": False,
        "final_seeds": 0,
        "defaults": {"weight_decay": {"low": 0.0009, "high": 0.0011}},
    }
    settings = load_settings([MAIN_CONFIG, PRESET], overrides)
    points = expand(settings, read_description(settings.results_dir / "data"))
    study = next(point.study for point in points if point.value == "81")
    complete_task(StudyTask(study, trials), settings.results_dir, settings.device)
    outcomes = Store(settings.results_dir, study.id).outcomes(trials)
    best = best_of(outcomes)
    return {
        "search_seed": search_seed,
        "pruning": pruning,
        "val_auc": fmean(best.val_auc),
        "test_auc": fmean(best.test_auc),
        "val_auc_sd": stdev(best.val_auc),
        "steps": sum(sum(outcome.steps) for outcome in outcomes),
        "seconds": sum(outcome.seconds for outcome in outcomes),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=100)
    parser.add_argument("--repeats", type=int, default=5)
    arguments = parser.parse_args()
    table = pd.DataFrame(
        search(arguments.trials, seed, pruning=pruning)
        for seed in range(arguments.repeats)
        for pruning in (False, True)
    )
    write_csv(Path("results/benchmarks/pruning.csv"), table)
    print(table.to_string(index=False), table.groupby("pruning").mean().iloc[:, 1:], sep="\n")


if __name__ == "__main__":
    main()
