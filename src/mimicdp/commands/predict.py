"""Scores for new rows, from a saved model and a file in the form that it was trained from."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import pandas as pd

from mimicdp.commands.scoring import add_scoring_arguments, open_model, read_input
from mimicdp.core.files import create_all, refuse_existing
from mimicdp.data.cohort import Cohort
from mimicdp.evaluation.formats import csv_text
from mimicdp.model.model import Model


def add_arguments(parser: ArgumentParser) -> None:
    add_scoring_arguments(parser)
    parser.add_argument("output", type=Path, help="the CSV file to write")


def run(arguments: Namespace) -> str:
    refuse_existing(output := arguments.output)
    model = open_model(arguments.model, arguments.build)
    cohort = read_input(model, arguments)
    create_all({output: csv_text(_scores(model, cohort)).encode()}, private=True)
    return f"Wrote {output}: {len(cohort):,} rows, scored by a model of {model.data}."


def _scores(model: Model, cohort: Cohort) -> pd.DataFrame:
    """Each row's name, its risks, and then the input's other ids."""
    ids = {"stay": cohort.stays["stay"].to_numpy(), **cohort.ids}
    name = model.reading.table.id if model.reading.table.id in ids else "stay"
    risks = pd.DataFrame(model.risks(cohort), columns=model.labels)
    others = pd.DataFrame({key: ids[key] for key in cohort.ids if key != name})
    return pd.concat([pd.Series(ids[name], name=name), risks, others], axis=1)
