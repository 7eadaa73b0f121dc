"""The one study runner. A trial depends only on the study and on the trials before it."""

import logging
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import optuna
from optuna.trial import FrozenTrial

from mimicdp.config.study import Study
from mimicdp.core.progress import progress
from mimicdp.search.axes import distributions, suggest
from mimicdp.search.edges import ends_to_check
from mimicdp.search.guided import is_guided, moved_inside, propose
from mimicdp.search.outcome import Outcome
from mimicdp.search.samplers import make_sampler
from mimicdp.search.store import Store
from mimicdp.search.view import trial_count

logger = logging.getLogger(__name__)

Evaluate = Callable[[dict[str, Any], Sequence[Outcome]], Outcome]


def search(
    study: Study, finished: list[FrozenTrial], evaluate: Evaluate, pilot: Sequence[Outcome] = ()
) -> Iterator[FrozenTrial]:
    """Yield the trials that follow the finished ones, without end."""
    memory = optuna.create_study(direction="maximize")
    memory.add_trials(finished)
    outcomes = [Outcome.from_record(trial.user_attrs) for trial in finished]
    space = distributions(study)

    def objective(trial: optuna.Trial) -> float:
        params = {name: suggest(trial, name, axis) for name, axis in space.items()}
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
            if ends := ends_to_check(study, outcomes):
                memory.enqueue_trial(moved_inside(study, outcomes, pilot, ends))
            elif is_guided(study, len(outcomes)):
                memory.enqueue_trial(propose(study, outcomes, pilot))
            memory.optimize(objective, n_trials=1)
        yield memory.get_trials(deepcopy=False)[-1]


def run_study(
    study: Study, trials: int, store: Store, evaluate: Evaluate, pilot: Sequence[Outcome] = ()
) -> list[Outcome]:
    """Bring the journal up to `trials` trials, and return those."""
    count = trial_count(study, trials)
    with store.writing(study) as journal:
        stored = store.stored_trials()
        missing = dict.fromkeys(number for number in range(count) if number not in stored)
        with _reporting(study, count, len(missing)) as report:
            for number in missing:
                # A line deleted from the journal leaves a gap, after which the search starts anew.
                if number - 1 not in missing:
                    new = search(study, [stored[n] for n in range(number)], evaluate, pilot)
                stored[number] = next(new)
                journal.add_trial(stored[number])
                report(stored[number])
        return store.outcomes(count)


@contextmanager
def _reporting(study: Study, count: int, missing: int) -> Iterator[Callable[[FrozenTrial], None]]:
    """Yield a function that reports each new trial. A private search reports nothing."""
    if study.releases_best_only:
        yield lambda trial: None
        return
    start, training = time.perf_counter(), []
    with progress(f"study {study.id}", count, "trial", count - missing) as advance:

        def report(trial: FrozenTrial) -> None:
            training.append(sum(trial.user_attrs["train_seconds"]))
            advance(count - missing + len(training))

        yield report
    seconds = time.perf_counter() - start
    logger.info(
        "Ran %d new trials in %.1f s (%.1f s of training).", missing, seconds, sum(training)
    )
