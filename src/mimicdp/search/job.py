"""A study as a job: finish it if need be, and write the file that marks it as finished."""

from collections.abc import Sequence
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from typing import Any

from mimicdp.config.study import Study
from mimicdp.files import write_json
from mimicdp.search.outcome import Outcome, best_of
from mimicdp.search.runner import run_study
from mimicdp.search.store import Store
from mimicdp.versions import versions


def complete_study(study: Study, trials: int, results_dir: Path, device: str) -> None:
    store = Store(results_dir, study.id)
    with ExitStack() as stack:

        @cache
        def trainer() -> Any:
            # Late, so that a study that is already complete loads neither torch nor its data.
            from mimicdp.search.trainer import Trainer

            return stack.enter_context(Trainer(study, results_dir, device))

        def evaluate(params: dict[str, Any], earlier: Sequence[Outcome]) -> Outcome:
            return trainer()(params, earlier)

        outcomes = run_study(study, trials, store, evaluate)
        best = best_of(outcomes)
        if best and not store.model_path(best.number).exists():
            with store.writing(study):
                trainer().restore_model(best)
    summary = {
        "study": study.id,
        "trials": trials,
        "best": best and best.record(),
        "devices": sorted({outcome.device for outcome in outcomes}),
        "versions": versions(),
    }
    write_json(store.folder / f"n{trials}.json", summary, private=True)
