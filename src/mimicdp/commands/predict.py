"""Scores for new rows, from a saved model and a file in the form that it was trained from."""

import logging
import os
import tempfile
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

import pandas as pd

import mimicdp
from mimicdp.config.data import DataSettings
from mimicdp.config.sources import SOURCES
from mimicdp.core.errors import InputError
from mimicdp.core.files import write_text
from mimicdp.data.extract import Workspace
from mimicdp.data.rows import Rows, read_rows
from mimicdp.data.scoring import holds_features, read_table
from mimicdp.evaluation.formats import csv_text

logger = logging.getLogger(__name__)

MEMORY_MB = 6000


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", type=Path, help="from `mimicdp export` or `mimicdp release`")
    parser.add_argument("input", type=Path, help="a table, or the raw files of the model's source")
    parser.add_argument("output", type=Path, help="the CSV file to write")
    parser.add_argument("--build", metavar="MODULE:FUNCTION", help="for a model of your own")
    parser.add_argument("--resources", type=Path, metavar="FOLDER", help="as resources_dir")


def run(arguments: Namespace) -> str:
    source, output = arguments.input, arguments.output
    if output.exists():
        raise InputError(f"{output} exists already. Delete it, or choose another name.")
    if not source.exists():
        raise InputError(f"There is no file or folder {source}.")
    model = mimicdp.load_model(arguments.model, _builder(arguments.build))
    if model.synthetic:
        logger.warning("This model was trained on synthetic data: its scores mean nothing.")
    scores = _scores(model, source, arguments.resources)
    write_text(output, csv_text(scores.reset_index(allow_duplicates=True)), private=True)
    return f"Wrote {output}: {len(scores):,} rows, scored by a model of {model.data}."


def _builder(name: str | None) -> Any:
    if name is None:
        return None
    from mimicdp.training.models.own import import_builder  # a released model needs no torch

    return import_builder(name)


def _scores(model: Any, path: Path, resources: Path | None) -> pd.DataFrame:
    hourly = getattr(model, "hourly", False)
    columns = ["hour", *model.features] if hourly else model.features
    source = SOURCES.get(model.reading.source)
    if source and source.rows and not holds_features(path, columns):
        raw = _raw_rows(model, path, resources)
        stays = pd.Index(raw.stay, name="stay")
        if hourly:
            return model.predict(_series(raw)).reindex(stays)
        return model.predict(pd.DataFrame(raw.features, stays, list(raw.feature_names)))
    if path.is_dir():
        raise InputError(f"{path} is a folder, and this model scores a CSV or Parquet file.")
    rows = read_table(path, columns, model.reading)
    return model.predict(rows.reset_index() if hourly else rows).rename_axis(rows.index.name)


def _raw_rows(model: Any, path: Path, resources: Path | None) -> Rows:
    settings = DataSettings(
        source=model.reading.source, task=model.reading.task, data_dir=path, resources_dir=resources
    )
    with tempfile.TemporaryDirectory() as scratch:
        workspace = Workspace(Path(scratch), min(os.cpu_count() or 1, 8), MEMORY_MB)
        return read_rows(settings, workspace)


def _series(raw: Rows) -> pd.DataFrame:
    assert raw.series is not None
    values = pd.DataFrame(raw.series.values, columns=list(raw.series.variables))
    return values.assign(stay=raw.stay[raw.series.stay], hour=raw.series.hour)
