"""Scores for new rows, from a saved model and a file in the form that it was trained from."""

import logging
import tempfile
from argparse import ArgumentParser, Namespace
from pathlib import Path

import pandas as pd

from mimicdp.core.files import create_all, refuse_existing
from mimicdp.data.cohort import Cohort
from mimicdp.data.workspace import workspace_in
from mimicdp.evaluation.formats import csv_text
from mimicdp.model.loading import load_model
from mimicdp.model.model import Model
from mimicdp.model.new_rows import read_files

logger = logging.getLogger(__name__)


def add_arguments(parser: ArgumentParser) -> None:
    add_model_and_input(parser)
    parser.add_argument("output", type=Path, help="the CSV file to write")


def add_model_and_input(parser: ArgumentParser) -> None:
    parser.add_argument("model", type=Path, help="from `mimicdp export` or `mimicdp release`")
    parser.add_argument("input", type=Path, help="a table, or the raw files of the model's source")
    parser.add_argument("--build", metavar="MODULE:FUNCTION", help="for a model of your own")
    parser.add_argument("--resources", type=Path, metavar="FOLDER", help="as resources_dir")


def run(arguments: Namespace) -> str:
    refuse_existing(output := arguments.output)
    model = open_model(arguments.model, arguments.build)
    cohort = read_input(model, arguments)
    create_all({output: csv_text(_scores(model, cohort)).encode()}, private=True)
    return f"Wrote {output}: {len(cohort):,} rows, scored by a model of {model.data}."


def open_model(path: Path, builder: str | None) -> Model:
    build = None
    if builder is not None:
        from mimicdp.training.models.own import import_builder  # an additive model needs no torch

        build = import_builder(builder)
    model = load_model(path, build)
    if model.synthetic:
        logger.warning("This model was trained on synthetic data: its scores mean nothing.")
    return model


def read_input(model: Model, arguments: Namespace) -> Cohort:
    with workspace_in(Path(tempfile.gettempdir())) as workspace:
        return read_files(
            arguments.input,
            model.transform,
            model.reading,
            workspace,
            hourly=model.predictor.hourly,
            options={"resources_dir": arguments.resources},
        )


def _scores(model: Model, cohort: Cohort) -> pd.DataFrame:
    """Each row's name, its risks, and then the input's other ids."""
    ids = {"stay": cohort.stays["stay"].to_numpy(), **cohort.ids}
    name = model.reading.table.id if model.reading.table.id in ids else "stay"
    names = pd.Series(ids.pop(name), name=name)
    others = pd.DataFrame({key: ids[key] for key in cohort.ids if key != name})
    return pd.concat(
        [names, pd.DataFrame(model.risks(cohort), columns=model.labels), others], axis=1
    )
