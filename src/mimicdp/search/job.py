"""A study as a job: finish it if need be, and write the file that marks it as finished."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mimicdp.config.study import Study, StudyTask
from mimicdp.core.files import write_json
from mimicdp.core.versions import versions
from mimicdp.search.outcome import Outcome, best_of
from mimicdp.search.runner import run_study
from mimicdp.search.store import Store, is_intact

if TYPE_CHECKING:
    from mimicdp.search.trainer import Trainer


@contextmanager
def trainer_on_demand(
    study: Study, results_dir: Path, device: str
) -> Iterator[Callable[[], "Trainer"]]:
    """So that a job with nothing to train loads neither torch nor the data."""
    with ExitStack() as stack:

        @cache
        def trainer() -> "Trainer":
            from mimicdp.search.trainer import Trainer

            return stack.enter_context(Trainer(study, results_dir, device))

        yield trainer


def complete_study(study: Study, trials: int, results_dir: Path, device: str) -> None:
    complete_task(StudyTask(study, trials), results_dir, device)


def complete_task(task: StudyTask, results_dir: Path, device: str) -> None:
    study, store = task.study, Store(results_dir, task.study.id)
    pilot = [each for pilot in task.pilots for each in _pilot_trials(pilot, results_dir, device)]
    with trainer_on_demand(study, results_dir, device) as trainer:

        def evaluate(params: dict[str, Any], earlier: Sequence[Outcome]) -> Outcome:
            return trainer()(params, earlier)

        outcomes = run_study(study, task.trials, store, evaluate, pilot)
        best = best_of(outcomes)
        with store.locked(study):
            if best and not is_intact(store.model_path(best.number)):
                trainer().restore_model(best)  # a shared training brings no weights with it
            for chosen in filter(None, (best_of(outcomes[:budget]) for budget in task.budgets)):
                for final in range(task.final_seeds):
                    if not is_intact(store.final_path(chosen.number, final)):
                        trainer().train_final(chosen, final)
    summary = {
        "study": study.id,
        "trials": task.trials,
        "best": best and best.record(),
        "devices": sorted({outcome.device for outcome in outcomes}),
        "versions": versions(),
    }
    for name in dict.fromkeys([StudyTask(study, task.trials).marker_name, task.marker_name]):
        write_json(store.folder / name, summary, private=True)


def _pilot_trials(pilot: StudyTask, results_dir: Path, device: str) -> list[Outcome]:
    """The workflow runs a pilot as a job of its own; any other caller has it run here."""
    store = Store(results_dir, pilot.study.id)
    if len(outcomes := store.outcomes(pilot.trials)) == pilot.trials:
        return outcomes
    complete_task(pilot, results_dir, device)
    return store.outcomes(pilot.trials)
