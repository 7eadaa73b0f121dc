"""A study's chosen model, its scaling and its privacy statement, as one file."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from mimicdp.commands.options import add_config_flags, read_settings
from mimicdp.config.expansion import trials_needed
from mimicdp.config.study import Study
from mimicdp.errors import InputError
from mimicdp.evaluation.results import Results
from mimicdp.files import read_json
from mimicdp.privacy.statement import privacy_statement
from mimicdp.search.outcome import Outcome, best_of
from mimicdp.search.store import Store, load_arrays, save_arrays


def add_arguments(parser: ArgumentParser) -> None:
    add_config_flags(parser)
    parser.add_argument("study", help="an id from tables/studies.csv")
    parser.add_argument("file", type=Path, help="the .npz file to write")
    parser.add_argument("--trial", type=int, help="from tables/studies.csv; default: the best")


def run(arguments: Namespace) -> str:
    settings = read_settings(arguments)
    study_id, path, trial = arguments.study, arguments.file, arguments.trial
    store = Store(settings.results_dir, study_id)
    if not store.journal.exists():
        raise InputError(f"There is no study {store.folder}; tables/studies.csv lists the ids.")
    if path.exists():
        raise InputError(f"{path} exists already. Delete it, or choose another name.")
    point = trials_needed(Results(settings, partial=True).planned).get(study_id)
    study = store.study()
    limit = point.trials if point and not study.releases_best_only else None
    chosen = best_of(store.outcomes(limit if trial is None else trial + 1))
    if chosen is None or trial not in (None, chosen.number):
        raise InputError(
            f"Study {study_id} has no such model: only best trials keep their weights."
        )
    weights = load_arrays(store.model_path(chosen.number))
    inputs = read_json(store.folder / "inputs.json")
    description = {
        "study": study_id,
        "settings": chosen.settings.model_dump(mode="json"),
        "shape": inputs["shape"],
        "labels": inputs["data"]["labels"],
        "data": inputs["data"]["name"],
        "synthetic": inputs["data"]["synthetic"],
        "privacy": _privacy(study, chosen),
    }
    first_seed = {f"weights/{name}": array[:1] for name, array in weights.items()}
    scaling = load_arrays(store.folder / "scaling.npz")
    save_arrays(path, {"description": json.dumps(description), **scaling, **first_seed})
    return f"Wrote {path}: seed {study.seeds[0]} of {study_id}, trained on {description['data']}."


def _privacy(study: Study, chosen: Outcome) -> dict[str, object]:
    if study.delta is None:
        return {"epsilon": None, "note": "This model was trained without differential privacy."}
    statement = privacy_statement(study.privacy_unit, study.delta, [chosen.settings.accountant])
    return {"epsilon": chosen.epsilon_spent, **statement}
