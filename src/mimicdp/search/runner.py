"""The one study runner. A trial depends only on the study and on the trials before it."""

import logging
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import optuna
from optuna.trial import FrozenTrial

from mimicdp.config.study import Study
from mimicdp.progress import progress
from mimicdp.search.axes import distributions
from mimicdp.search.outcome import Outcome
from mimicdp.search.samplers import make_sampler, trial_count
from mimicdp.search.store import Store

logger = logging.getLogger(__name__)

Evaluate = Callable[[dict[str, Any], Sequence[Outcome]], Outcome]


def search(study: Study, finished: list[FrozenTrial], evaluate: Evaluate) -> Iterator[FrozenTrial]:
    """Yield the trials that follow the finished ones, without end."""
    memory = optuna.create_study(direction="maximize")
    memory.add_trials(finished)
    outcomes = [Outcome.from_record(trial.user_attrs) for trial in finished]
    space = distributions(study)

    def objective(trial: optuna.Trial) -> float:
        params = {name: trial._suggest(name, axis) for name, axis in space.items()}
        outcome = evaluate(params, outcomes)
        outcome.number, outcome.params = len(outcomes), params
        outcomes.append(outcome)
        for key, value in outcome.record().items():
            trial.set_user_attr(key, value)
        # A pruned trial counts by its last score. Told of the pruning, TPE would rank it below
        # every complete trial, however poor, and keep searching around the first few.
        return outcome.score

    while True:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", optuna.exceptions.ExperimentalWarning)
            memory.sampler = make_sampler(study, len(outcomes))
            memory.optimize(objective, n_trials=1)
        yield memory.get_trials(deepcopy=False)[-1]


def run_study(study: Study, trials: int, store: Store, evaluate: Evaluate) -> list[Outcome]:
    """Bring the journal up to `trials` trials, and return those."""
    count = trial_count(study, trials)
    with store.writing(study) as journal:
        finished = store.trials()
        start, new = time.perf_counter(), search(study, finished, evaluate)
        with progress(f"study {study.id}", count, "trial", min(len(finished), count)) as report:
            for number in range(len(finished), count):
                journal.add_trial(next(new))
                if not study.releases_best_only:
                    report(number + 1)
        outcomes = store.outcomes(count)
    if not study.releases_best_only:
        training = sum(sum(outcome.train_seconds) for outcome in outcomes[len(finished) :])
        logger.info(
            "Ran %d new trials in %.1f s (%.1f s of training).",
            len(outcomes[len(finished) :]),
            time.perf_counter() - start,
            training,
        )
    return outcomes
