"""A study's chosen model, its scaling and its privacy statement, as one file."""

import logging
from argparse import ArgumentParser, Namespace
from pathlib import Path

from mimicdp.commands.options import add_config_flags, read_settings
from mimicdp.config.description import Description, Reading
from mimicdp.config.expansion import trials_needed
from mimicdp.config.own_models import file_revision, model_file
from mimicdp.core.calibration import Calibration
from mimicdp.core.columns import stored_columns
from mimicdp.core.errors import InputError
from mimicdp.core.files import refuse_existing
from mimicdp.data.transform import Transform
from mimicdp.evaluation.formats import read_csv
from mimicdp.evaluation.results import Results
from mimicdp.model.model import Model
from mimicdp.model.network import Network
from mimicdp.privacy.statement import privacy_statement, research_statement
from mimicdp.search.export import Exportable, exportable
from mimicdp.search.store import Store
from mimicdp.training.model import Shape

logger = logging.getLogger(__name__)


def add_arguments(parser: ArgumentParser) -> None:
    add_config_flags(parser)
    parser.add_argument("study", help="a model from tables/auc.csv, or an id from studies.csv")
    parser.add_argument("file", type=Path, help="the .npz file to write")
    parser.add_argument("--trial", type=int, help="from tables/studies.csv; default: the best")


def run(arguments: Namespace) -> str:
    results, path = Results(read_settings(arguments), partial=True), arguments.file
    study_id = _study_id(results.folder, arguments.study)
    refuse_existing(path)
    point = trials_needed(results.planned).get(study_id)
    chosen = exportable(results.folder, study_id, arguments.trial, point.task if point else None)
    model = _model(chosen, results)
    model.save(path)
    cost = "" if chosen.epsilon is None else f" Its research_epsilon is {chosen.epsilon:.4g}."
    return (
        f"Wrote {path}: seed {chosen.seed} of {study_id}, trained on {model.data}.{cost}\n"
        "This research model has no privacy guarantee, and is as sensitive as the data. "
        "For a model that may be shared, use `mimicdp release`."
    )


def _model(chosen: Exportable, results: Results) -> Model:
    data, settings = Description(**chosen.inputs["data"]), chosen.outcome.settings
    if settings.kind.own and not chosen.study.code.endswith(file_revision(settings.model)):
        raise InputError(
            f"{model_file(settings.model)} has changed since study {chosen.study.id} was trained. "
            "Restore that version to export it, or run snakemake and export the new study."
        )
    reading, scaling = _reading(data, results), chosen.scaling
    columns = stored_columns(scaling["columns"].tolist(), reading.table.categorical)
    weights = {name: array[0] for name, array in chosen.weights.items()}
    return Model(
        Transform.linear(columns, scaling["mean"], scaling["factor"]),
        Network.of(settings, Shape(**chosen.inputs["shape"]), weights),
        Calibration.identity(len(data.labels)),
        list(data.labels),
        _privacy(chosen),
        data.name,
        data.synthetic,
        reading,
        about={"study": chosen.study.id},
    )


def _study_id(folder: Path, name: str) -> str:
    if Store(folder, name).journal.exists():
        return name
    studies = {}
    if (path := folder / "tables/auc.csv").exists():
        table = read_csv(path)
        studies = dict(zip(table["model"], table["study"].fillna(""), strict=True))
    if studies.get(name):
        return str(studies[name])
    known = ", ".join(model for model, study in studies.items() if study)
    cause = (
        f"{name} is a baseline, of which only the predictions are kept"
        if name in studies
        else f"There is no study or model {name!r} in {folder}"
    )
    models = f"one of {known}, or " if known else ""
    raise InputError(f"{cause}. Name {models}an id from tables/studies.csv.")


def _reading(trained_on: Description, results: Results) -> Reading:
    """A study outlives a change in how its file is spelt, so today's form comes first."""
    if trained_on.id != results.data.id:
        return trained_on.reading
    if "reading" in results.data.model_fields_set:
        return results.data.reading
    settings = results.settings  # the first release stored no form with its data
    return Reading(source=settings.source, task=settings.task, table=settings.table)


def _privacy(model: Exportable) -> dict[str, object]:
    delta, rows = model.study.delta, model.inputs["rows"]
    privacy = research_statement(model.epsilon, model.note)
    if delta is None:
        return privacy
    if delta >= 1 / rows:
        privacy["warning"] = (
            f"delta is {delta:g}, which is not below 1 / {rows:,}, one over the number of training "
            "rows. A method that publishes some rows outright can meet such a guarantee. Train "
            "with a smaller delta."
        )
        logger.warning("%s", privacy["warning"])
    accountants = [model.outcome.settings.accountant]
    return privacy | privacy_statement(model.study.privacy_unit, delta, accountants)
