"""A study as a job: finish it if need be, and write the file that marks it as finished."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mimicdp.config.study import Study, StudyTask
from mimicdp.core.files import read_json
from mimicdp.search.outcome import Outcome, best_of
from mimicdp.search.progress import Progress
from mimicdp.search.runner import run_study
from mimicdp.search.store import Store, is_intact

if TYPE_CHECKING:
    from mimicdp.search.trainer import Trainer


@contextmanager
def _trainer_on_demand(
    study: Study, results_dir: Path, device: str
) -> Iterator[Callable[[], "Trainer"]]:
    """Yield a function that makes the trainer when first called. Until then no GPU is claimed."""
    with ExitStack() as stack:

        @cache
        def trainer() -> "Trainer":
            from mimicdp.search.trainer import Trainer

            return stack.enter_context(Trainer(study, results_dir, device))

        yield trainer


def complete_task(task: StudyTask, results_dir: Path, device: str) -> None:
    """Train the trials and final seeds that the study lacks, and restore any lost file."""
    study, store = task.study, Store(results_dir, task.study.id)
    pilot = [each for pilot in task.pilots for each in _pilot_trials(pilot, results_dir, device)]
    with _trainer_on_demand(study, results_dir, device) as trainer:

        def evaluate(params: dict[str, Any], earlier: Sequence[Outcome]) -> Outcome:
            return trainer()(params, earlier)

        outcomes = run_study(study, task.trials, store, evaluate, pilot)
        with store.locked(study):
            _complete_files(task, outcomes, store, trainer)
    Progress(task, results_dir).mark_finished(outcomes)


def _complete_files(
    task: StudyTask, outcomes: list[Outcome], store: Store, trainer: Callable[[], "Trainer"]
) -> None:
    """Bring about what tables and exports read: weights, final seeds and the input scaling."""
    for budget in dict.fromkeys([*task.budgets, *task.also_read]):
        # A private search runs a random number of trials, which may pass its budget.
        if best := best_of(outcomes if budget == task.trials else outcomes[:budget]):
            if not is_intact(store.model_path(best.number)):
                trainer().restore_model(best)  # a shared training brings no weights with it
            for final in range(task.final_seeds if budget in task.budgets else 0):
                _complete_final(best, final, store, trainer)
    if best_of(outcomes) and not (is_intact(store.scaling) and is_intact(store.inputs)):
        trainer().save_inputs()


def _complete_final(
    best: Outcome, final: int, store: Store, trainer: Callable[[], "Trainer"]
) -> None:
    if not is_intact(store.final_path(best.number, final)):
        trainer().train_final(best, final)
    elif not is_intact(store.model_path(best.number, final)):
        recorded = Outcome.from_record(read_json(store.final_path(best.number, final)))
        if recorded.status == "trained":
            trainer().restore_model(recorded, final)


def _pilot_trials(pilot: StudyTask, results_dir: Path, device: str) -> list[Outcome]:
    """The pilot's trials. The workflow has run it already; for other callers it runs here."""
    store = Store(results_dir, pilot.study.id)
    if len(outcomes := store.outcomes(pilot.trials)) == pilot.trials:
        return outcomes
    complete_task(pilot, results_dir, device)
    return store.outcomes(pilot.trials)
