"""Warm-started searches against cold studies of 100 trials, on a cut of Diabetes-130.

    python -m benchmarks.warm_start DIABETES_FOLDER

Both are scored by fresh seeds of the settings that they chose. It can be stopped and resumed.
"""

import argparse
import itertools
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd

from mimicdp.config.data import DataSettings
from mimicdp.config.expansion import expand, trials_needed
from mimicdp.config.loading import MAIN_CONFIG, load_settings
from mimicdp.data.cohort import RESEARCH
from mimicdp.data.sources import diabetes130
from mimicdp.data.store import store
from mimicdp.data.workspace import Workspace
from mimicdp.evaluation.evidence import evidence_of
from mimicdp.evaluation.formats import write_csv
from mimicdp.evaluation.models import Predictor
from mimicdp.evaluation.results import Results
from mimicdp.evaluation.study_tables import studies_table
from mimicdp.search.job import complete_task

POINTS = Path(__file__).with_suffix(".yaml")
TRAINING_ROWS, DEFAULT_MODEL = 8000, "width 81"
WARM = {"warm_start": True, "trials": 8, "pilot_trials": 24, "final_seeds": 2}
COLD_TRIALS, COLD_FINAL_SEEDS = 100, 4


def build_cut(data_dir: Path, folder: Path) -> None:
    found = diabetes130.read(DataSettings(data_dir=data_dir), Workspace(folder, 1, 2000), RESEARCH)
    train = np.flatnonzero(found.stays["split"] == "train")
    kept = np.ones(len(found.stays), bool)
    kept[np.random.default_rng(0).permutation(train)[TRAINING_ROWS:]] = False
    name = f"Diabetes-130, {TRAINING_ROWS:,} training rows"
    store(replace(found.only(kept), groups={}), folder, name=name, warnings=[])


def run(folder: Path, search_seed: int, *, warm: bool, repeats: int = 1) -> Results:
    keys = {"results_dir": folder, "search_seed": search_seed, "device": "cpu"}
    keys |= WARM | {"repeats": repeats} if warm else {"trials": COLD_TRIALS}
    results = Results(load_settings([MAIN_CONFIG, POINTS], keys))
    if not warm:  # the setting final_seeds would also cut the search's seeds from three to one
        results.planned = [replace(p, final_seeds=COLD_FINAL_SEEDS) for p in results.planned]
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        for job in [pool.submit(complete_task, p.task, folder, "cpu") for p in results.planned]:
            job.result()
    return results


def studies_per_pilot() -> float:
    points = trials_needed(expand(load_settings([MAIN_CONFIG], {"warm_start": True}))).values()
    pilots = [p.study.pilot.id for p in points if p.study.pilot and p.study.private]
    return len(pilots) / len(set(pilots))


def measure(results: Results, sharing: float) -> pd.DataFrame:
    """A row per point. A cold study is not charged for its fresh seeds."""

    def seconds(outcomes: list) -> float:
        return sum(sum(outcome.train_seconds) for outcome in outcomes)

    def cost(point: object) -> float:
        finals = results.chosen(point).finals if point.study.pilot else []
        pilot = seconds(results.outcomes(point.pilot) if point.pilot else []) / sharing
        return seconds(results.outcomes(point)) + seconds(finals) + pilot

    table = studies_table(results)
    return pd.DataFrame(
        {
            "search_seed": results.settings.search_seed,
            "factor": table.experiment,
            "point": table.experiment + " " + table.value,
            "test_auc": table.test_auc,
            "seconds": [sum(map(cost, results.repeats(p))) for p in results.experiment_points],
        }
    )


def compare(cold: pd.DataFrame, warm: pd.DataFrame) -> pd.DataFrame:
    cold_by, warm_by = (each.groupby("point", sort=False) for each in (cold, warm))
    table = pd.DataFrame({"cold": cold_by.test_auc.mean(), "warm": warm_by.test_auc.mean()})
    return table.assign(
        shortfall=table.cold - table.warm,
        error=np.hypot(cold_by.test_auc.sem(), warm_by.test_auc.sem()),
        compute=warm_by.seconds.sum() / cold_by.seconds.sum(),
    )


def same_order(cold: pd.DataFrame, warm: pd.DataFrame) -> tuple[int, int]:
    """Of the pairs of points that every cold search seed puts over 0.005 apart, in one order."""
    cold, warm = (e.pivot_table("test_auc", "search_seed", "point") for e in (cold, warm))
    clear = [
        (a, b) for a, b in itertools.permutations(cold, 2) if (cold[a] - cold[b] > 0.005).all()
    ]
    return sum(int((warm[a] > warm[b]).sum()) for a, b in clear), len(clear) * len(warm)


def estimates(results: Results) -> list[np.ndarray]:
    """Each point's score, drawn without the luck of the test split, which all runs share."""
    predictor = Predictor(results)
    evidence = evidence_of(
        results,
        predictor.dataset.y("test"),
        lambda point: [each.probabilities for each in predictor.predictions(point)],
        predictor.dataset.patients[predictor.dataset.rows("test")],
    )
    rows, test_only = [row for _, row in evidence.studies.iterrows()], evidence.seen_as("test size")
    return [evidence.of(row) - test_only.of(row) + test_only.of(row).value for row in rows]


def coverage(runs: list[Results]) -> tuple[int, int]:
    """How often two independent runs agree, within their intervals, on a difference of points."""
    covered = []
    for one, other in itertools.combinations(map(estimates, runs), 2):
        for a, b in itertools.combinations(range(len(one)), 2):
            low, high = ((one[a] - one[b]) - (other[a] - other[b])).interval()
            covered.append(low <= 0 <= high)
    return sum(covered), len(covered)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_dir", type=Path)
    parser.add_argument("--folder", type=Path, default=Path("results/benchmarks/warm_start"))
    parser.add_argument("--search-seeds", type=int, default=5)
    parser.add_argument("--repeated", type=int, default=4, help="search seeds that get two repeats")
    arguments = parser.parse_args()
    folder, seeds, sharing = arguments.folder, range(arguments.search_seeds), studies_per_pilot()
    if not (folder / "data/dataset.json").exists():
        build_cut(arguments.data_dir, folder / "data")
    warm_runs, cold_runs = ([run(folder, s, warm=each) for s in seeds] for each in (True, False))
    warm, cold = (pd.concat(measure(r, sharing) for r in runs) for runs in (warm_runs, cold_runs))
    table = compare(cold, warm)
    write_csv(folder / "warm_start.csv", table.reset_index())
    shortfall = table.shortfall
    print(table.round(4).to_string())
    print(f"Shortfall: mean {shortfall.mean():.4f}, largest {shortfall.max():.4f}")
    others, default = table.drop(DEFAULT_MODEL), table.loc[DEFAULT_MODEL]
    lean = others.shortfall.mean() - default.shortfall
    error = np.hypot(np.linalg.norm(others.error) / len(others), default.error)
    print(f"Lean towards the pilot's model: {lean:.4f}, with a standard error of {error:.4f}")
    share = warm.seconds.sum() / cold.seconds.sum()
    print(f"Training time: {share:.1%} of cold, with {sharing:.0f} studies to a pilot")
    print("Clear pairs in the same order: {} of {}".format(*same_order(cold, warm)))
    print("95% intervals from one cold search cover {} of {}".format(*coverage(cold_runs)))
    print("95% intervals from one warm search cover {} of {}".format(*coverage(warm_runs)))
    repeated = [run(folder, seed, warm=True, repeats=2) for seed in range(arguments.repeated)]
    print("95% intervals from two warm searches cover {} of {}".format(*coverage(repeated)))


if __name__ == "__main__":
    main()
