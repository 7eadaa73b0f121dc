"""The work that a GPU leaves to the processor, for all trials of the thesis's full config."""

import itertools
import time
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import torch

from mimicdp.config.expansion import expand, trials_needed
from mimicdp.config.hyperparameters import Hyperparameters
from mimicdp.config.loading import MAIN_CONFIG, load_settings
from mimicdp.config.space import combine
from mimicdp.config.study import Study
from mimicdp.core.metrics import macro_auc
from mimicdp.privacy.plan import Plan, make_plan
from mimicdp.search.outcome import Outcome
from mimicdp.search.runner import search
from mimicdp.training.invented import ROWS, invented_examples
from mimicdp.training.model import build_model
from mimicdp.training.sampling import batches

STUDIES, TRIALS_EACH = 40, 20  # how many are timed
HISTORY = 200  # trials before those, which is about half a study
HELD_OUT = 6_281
CPU = torch.device("cpu")


def timed(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def sampling_seconds(plan: Plan, seeds: int) -> float:
    """Extrapolated from the first thousand steps."""
    steps, multiple = min(plan.steps, 1024), 16 if plan.expected_batch_size >= 128 else 1
    samples = batches(plan, ROWS, [np.random.default_rng(n) for n in range(seeds)], CPU, multiple)
    seconds = timed(lambda: sum(1 for _ in itertools.islice(samples, steps)))
    return seconds * plan.steps / max(steps, 1)


def trial_seconds(study: Study) -> Iterator[Counter]:
    """The parts of some trials. TPE is told random scores, so its settings cover the ranges."""
    generator, seeds = np.random.default_rng(0), len(study.seeds)
    held_out = invented_examples(CPU, rows=HELD_OUT)
    labels = held_out.y.numpy()
    scores = generator.random(labels.shape, np.float32)

    def invent(params: dict, earlier: object) -> Outcome:
        return Outcome("trained", combine(study.fixed, params), 0, 0, 0, generator.random())

    history = list(itertools.islice(search(study.changed(sampler="random"), [], invent), HISTORY))
    trials = search(study, history, invent)
    next(trials)
    for _ in range(TRIALS_EACH):
        start = time.process_time()
        settings = Outcome.from_record(next(trials).user_attrs).settings
        proposed = time.process_time()
        plan = make_plan(settings, rows=ROWS, epsilon=study.epsilon, delta=study.delta)
        parts = Counter({"TPE": proposed - start, "plan": time.process_time() - proposed})
        if plan.steps:
            start = time.process_time()
            for seed in study.seeds:
                build_model(settings, held_out.shape, seed=seed, private=study.private)
            parts["models"] = time.process_time() - start
            parts["AUCs"] = 2 * seeds * timed(lambda: macro_auc(labels, scores))
            parts["samples"] = sampling_seconds(plan, seeds)
        yield parts


def calibration_seconds(cases: int = 60) -> float:
    """The mean time to calibrate a trial's noise with PRV, which the full config does not do."""
    generator, seconds = np.random.default_rng(0), []
    for epsilon in generator.choice([1, 2, 4, 9], cases).tolist():
        batch_size, epochs = np.exp(generator.uniform(np.log([32, 3]), np.log([8192, 100])))
        settings = Hyperparameters(
            noise_multiplier="calibrated",
            accountant="prv",
            batch_size=int(batch_size),
            epochs=int(epochs),
        )
        seconds.append(timed(partial(make_plan, settings, rows=ROWS, epsilon=epsilon, delta=1e-5)))
    return float(np.mean(seconds))


def main() -> None:
    torch.set_num_threads(1)
    points = trials_needed(expand(load_settings([Path(MAIN_CONFIG)], {}))).values()
    searches = [each for each in points if each.study.space and each.study.sampler == "tpe"]
    # An even stride through all trials picks the studies, each as often as its share asks.
    owners = np.repeat(np.arange(len(searches)), [each.trials for each in searches])
    picked = owners[len(owners) // STUDIES // 2 :: len(owners) // STUDIES]
    parts = [each for index in picked for each in trial_seconds(searches[index].study)]
    mean = {name: total / len(parts) for name, total in sum(parts, Counter()).items()}
    for name, seconds in (mean | {"all": sum(mean.values())}).items():
        print(
            f"{name:8} {1000 * seconds:6.1f} ms a trial {seconds * len(owners) / 3600:5.1f} hours"
        )
    print(f"Calibrating the noise with PRV takes {1000 * calibration_seconds():.0f} ms a trial.")


if __name__ == "__main__":
    main()
