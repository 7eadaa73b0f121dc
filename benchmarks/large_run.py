"""Times the tables, figures and report of the full config, from invented trials.

    python -m benchmarks.large_run

It then adds an epsilon, and times them again.
"""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import optuna
import torch

from mimicdp.config.description import read_description
from mimicdp.config.expansion import expand, trials_needed
from mimicdp.config.loading import MAIN_CONFIG, load_settings
from mimicdp.config.space import combine
from mimicdp.config.study import StudyTask
from mimicdp.core.arrays import save_arrays
from mimicdp.core.files import write_json
from mimicdp.data.dataset import load_dataset
from mimicdp.search.axes import distributions, from_unit
from mimicdp.search.outcome import Outcome, best_of
from mimicdp.search.progress import Progress
from mimicdp.search.store import Store
from mimicdp.search.view import trial_count
from mimicdp.training.examples import Splits, load_splits
from mimicdp.training.model import build_model
from mimicdp.training.prediction import to_arrays

CONFIG = Path(__file__).with_suffix(".yaml")


def invent_trial(task: StudyTask, number: int, rows: int, rng: np.random.Generator) -> Outcome:
    study, seeds = task.study, len(task.study.seeds)
    params = {name: from_unit(axis, rng.random()) for name, axis in distributions(study).items()}
    settings = combine(study.fixed, params)
    batch = rows if settings.batch_size == "full" else settings.batch_size
    noise = 2.0 if settings.noise_multiplier == "calibrated" else settings.noise_multiplier
    val, test = rng.normal(rng.uniform(0.6, 0.7), 0.003, (2, seeds)).tolist()
    # The split experiment trains the best settings again, so the shortest training is to win.
    score = np.mean(val) + 0.1 * (settings.epochs <= 5)
    return Outcome(
        *("trained", settings, noise, batch / rows, batch, score),
        epsilon_spent=(study.epsilon or 1.0) if study.private else None,
        steps=[settings.epochs * rows // batch] * seeds,
        train_seconds=[1.0] * seeds,
        val_auc=val,
        test_auc=test,
        val_loss=[0.5] * seeds,
        number=number,
        params=params,
    )


def invent_study(task: StudyTask, budgets: set[int], folder: Path, data: Splits) -> None:
    """Each of `budgets` is a number of trials of which some experiment reads the best."""
    study, store = task.study, Store(folder, task.study.id)
    rng, count = np.random.default_rng(int(study.id[1:], 16)), trial_count(study, task.trials)
    outcomes = [invent_trial(task, number, len(data.train), rng) for number in range(count)]
    with store.writing(study) as journal:
        journal.add_trials(
            optuna.trial.create_trial(
                value=each.score,
                params=each.params,
                distributions=distributions(study),
                user_attrs=each.record(),
            )
            for each in outcomes
        )
    for best in (best_of(outcomes[: trial_count(study, budget)]) for budget in sorted(budgets)):
        models = [
            build_model(best.settings, data.train.shape, seed=int(seed), private=False)
            for seed in rng.integers(2**31, size=len(study.seeds))
        ]
        save_arrays(store.model_path(best.number), to_arrays(models))
    # Tables never read these two files, but a study counts as finished only with them.
    save_arrays(store.scaling, {})
    write_json(store.inputs, {"rows": len(data.train)})
    Progress(task, folder).mark_finished(outcomes)


def timed_run(epsilons: list[int]) -> None:
    settings = load_settings([MAIN_CONFIG, CONFIG], {"epsilons": epsilons})
    folder = settings.results_dir

    def snakemake(target: str) -> None:
        command = [sys.executable, "-m", "snakemake", target, "--cores", "2", "--quiet"]
        options = ["--configfile", str(CONFIG), "--config", f"epsilons={epsilons}"]
        subprocess.run([*command, *options], check=True, stdout=subprocess.DEVNULL)

    snakemake("features")
    planned = expand(settings, read_description(folder / "data"))
    points = trials_needed(planned).values()
    dataset, cpu = load_dataset(folder / "data"), torch.device("cpu")
    data = {model: load_splits(dataset, folder / "data", model, cpu) for model in ("mlp", "lstm")}
    for point in points:
        if not Progress(point.task, folder).is_finished:
            budgets = {each.trials for each in planned if each.study.id == point.study.id}
            invent_study(point.task, budgets, folder, data[point.study.fixed.get("model", "mlp")])
    snakemake("studies")
    start, before = time.perf_counter(), os.times()
    snakemake("report")
    wall, cpu_seconds = time.perf_counter() - start, sum(os.times()[2:4]) - sum(before[2:4])
    size = f"{len(points)} studies, {len(data['mlp'].test):,} test stays"
    print(f"{size}: {wall:.0f} s, {cpu_seconds:.0f} s of CPU", flush=True)


if __name__ == "__main__":
    shutil.rmtree(load_settings([MAIN_CONFIG, CONFIG], {}).results_dir, ignore_errors=True)
    timed_run([1, 2, 4, 9])
    timed_run([1, 2, 4, 6, 9])
