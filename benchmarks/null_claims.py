"""How often the claims' rules find an effect where there is none.

OMP_NUM_THREADS=1 python -m benchmarks.null_claims [RUNS_OF_EACH_WORLD] [RUNS_THAT_TRAIN]
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from mimicdp.config.expansion import list_analyses, trials_needed
from mimicdp.config.loading import MAIN_CONFIG, load_settings
from mimicdp.core.columns import Column
from mimicdp.data.cohort import Cohort, Funnel, stay_table
from mimicdp.data.store import store
from mimicdp.evaluation import score_tables
from mimicdp.evaluation.results import Results
from mimicdp.search.analyses.job import complete_analysis
from mimicdp.search.job import complete_task
from tests.claim_worlds import THESIS, World, false_findings

# The more values an experiment has, the further its best and worst lie apart by chance.
MANY_VALUES = THESIS | {
    "clipping_bound": dict.fromkeys([0.001, 0.01, 0.1, 0.3, 0.5, 0.7, 1, 1.2, 2, 5, 10], 0),
    "depth": dict.fromkeys([1, 2, 3, 4, 6, 8, 10], 0),
}
SMALL = {"effects": MANY_VALUES, "patients": 200, "resamples": 2000}
WORLDS = {
    "no signal, 4 rows a patient": {"base": 0.5, "model_sd": 3, "seed_sd": 0, "rows_each": 4},
    "equal points, one search": {"seed_sd": 0.01, "search_sd": 0.005},
    "equal points, two searches": {"seed_sd": 0.005, "search_sd": 0.01, "repeats": 2, "seeds": 1},
}
EXPERIMENTS = """noise_multiplier clipping_bound batch_size runtime depth width activation
group_norm layer_norm non_private"""
TINY_STUDIES = {
    "run": [*EXPERIMENTS.split(), "schedule_transfer", "logistic_regression"],
    "device": "cpu",
    "bootstrap": 200,
    "trials": 2,
    "warm_start": False,
}


def invented(options: dict, seed: int) -> pd.DataFrame:
    return World(0, seed, **SMALL, **options).intervals()


def write_random_labels(folder: Path, seed: int, rows: int = 1000) -> None:
    generator = np.random.default_rng(seed)
    x, labels = generator.normal(size=(rows, 8)), generator.random((rows, 2)) < 0.3
    split = np.repeat(["train", "val", "test"], [rows // 5, 2 * rows // 5, 2 * rows // 5])
    stays = stay_table([f"s{n:05}" for n in range(rows)], split, patient=np.arange(rows))
    columns = [Column.numeric(name) for name in "abcdefgh"]
    cohort = Cohort("", stays, x, columns, labels, ["first", "second"], Funnel(folder))
    store(cohort, folder, name="Random labels", warnings=[])


def trained(seed: int) -> pd.DataFrame:
    """The values of the diabetes130 preset, searched and trained on labels drawn at random."""
    short = {"epochs": {"low": 1, "high": 4}, "batch_size": {"low": 8, "high": 32}}
    short |= {"noise_multiplier": "calibrated"}
    experiments = {name: {"settings": short} for name in EXPERIMENTS.split()}
    with tempfile.TemporaryDirectory() as name:
        folder, preset = Path(name), Path("config/presets/diabetes130.yaml")
        write_random_labels(folder / "data", seed)
        changes = {"results_dir": folder, "search_seed": seed, "experiments": experiments}
        settings = load_settings([MAIN_CONFIG, preset], TINY_STUDIES | changes)
        plan = Results(settings)
        for point in trials_needed(plan.planned).values():
            complete_task(point.task, folder, "cpu")
        for task in list_analyses(settings, plan.data.id, plan.planned):
            complete_analysis(task, folder, "cpu")
        return score_tables.build(Results(settings), folder)["claim_conditions"]


def report(name: str, runs: list[pd.DataFrame]) -> None:
    """Counts intervals that exclude the truth, even where a flag would withhold the verdict."""
    findings = pd.concat(map(false_findings, runs))
    table = findings.groupby(["claim", "side"]).sum().unstack()
    total = f"{findings.found.sum()} false of {len(findings)}, {findings.allowed.sum():.0f} allowed"
    print(f"\n{name}, {len(runs)} runs: {total}\n{table.round(1)}", flush=True)


def main(worlds: int = 100, trainings: int = 4) -> None:
    for name, options in WORLDS.items() if worlds else ():
        report(name, [invented(options, seed) for seed in range(worlds)])
    if trainings:
        report("trained on random labels", [trained(seed) for seed in range(trainings)])


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
