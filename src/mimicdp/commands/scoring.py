"""What `predict` and `evaluate` share: opening a model, and reading new rows for it."""

import logging
import tempfile
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path

from mimicdp.commands.options import add_table_flags, with_table_flags
from mimicdp.config.data import DataSettings
from mimicdp.core.errors import InputError
from mimicdp.data.cohort import Cohort
from mimicdp.data.workspace import workspace_in
from mimicdp.model.loading import load_model
from mimicdp.model.model import Model
from mimicdp.model.new_rows import read_files

logger = logging.getLogger(__name__)


def add_scoring_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", type=Path, help="from `mimicdp export` or `mimicdp release`")
    parser.add_argument("input", type=Path, help="a table, or the raw files of the model's source")
    parser.add_argument("--build", metavar="MODULE:FUNCTION", help="for a model of your own")
    parser.add_argument("--resources", type=Path, metavar="FOLDER", help="as resources_dir")
    events = parser.add_argument_group("for a model of timed events")
    events.add_argument("--samples", type=Path, metavar="FILE", help="as events.samples")
    events.add_argument("--facts", type=Path, metavar="FILE", help="as events.facts")
    events.add_argument("--time-format", metavar="FORMAT", help="as events.time_format")
    add_table_flags(parser)


def open_model(path: Path, builder: str | None) -> Model:
    build = None
    if builder is not None:
        from mimicdp.training.models.own import import_builder  # an additive model needs no torch

        build = import_builder(builder)
    model = load_model(path, build)
    if model.synthetic:
        logger.warning("This model was trained on synthetic data: its scores mean nothing.")
    return model


def read_input(
    model: Model,
    arguments: Namespace,
    *,
    labelled: bool = False,
    subgroups: Sequence[str] | None = None,
) -> Cohort:
    """Read the input as the model's training data was read, but in the input's own dialect."""
    keys = dict(model.reading) | {
        "data_dir": arguments.input,
        "resources_dir": arguments.resources,
        "table": with_table_flags(model.reading.table, arguments),
        "subgroups": subgroups,
    }
    if model.reading.source == "events":
        given = ("samples", "facts", "time_format", "decimal", "encoding")
        flags = {name: getattr(arguments, name) for name in given}
        keys["events"] = model.reading.events.model_copy(update=flags)
    elif arguments.samples or arguments.facts:
        raise InputError("--samples and --facts are for a model of timed events. Leave them out.")
    with workspace_in(Path(tempfile.gettempdir())) as workspace:
        return read_files(model, DataSettings().model_copy(update=keys), workspace, labelled)
