"""What a data set in the Medical Event Data Standard (MEDS) has besides its events."""

import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import meds
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from flexible_schema import PyArrowSchema, SchemaValidationError, TableValidationError

from mimicdp.core.errors import InputError
from mimicdp.data.reading.columns import read_unique_ids
from mimicdp.data.reading.sheet import read_required
from mimicdp.data.reading.sniffing import sniff

PATIENT, PREDICTION_TIME, LABEL = "subject_id", "prediction_time", "boolean_value"
# Whichever of these is not predicted must not be a feature.
LABEL_COLUMNS = tuple(meds.LabelSchema.optional_columns())
SPLITS = {meds.train_split: "train", meds.tuning_split: "val", meds.held_out_split: "test"}


def check_events(root: Path, paths: Sequence[Path]) -> None:
    hint = f" If {root} is no MEDS data set, set data_dir to the events themselves."
    for path in paths:
        _check(path, meds.DataSchema, hint)


def check_labels(path: Path) -> None:
    """Check a table of samples that has the columns of a MEDS label table, and no others."""
    table, known = sniff(path, [PATIENT]), set(meds.LabelSchema.columns())
    if not table.dialect and {PREDICTION_TIME} <= set(table.columns) <= known:
        _check(path, meds.LabelSchema)


def read_splits(root: Path) -> pd.Series | None:
    """Each subject's split in our spelling, or NaN for a split of another name."""
    if not (path := root / meds.subject_splits_filepath).exists():
        return None
    _check(path, meds.SubjectSplitSchema)
    sheet = read_required(path, [PATIENT, "split"])
    subjects = read_unique_ids(sheet, PATIENT)
    sheet.check()
    return pd.Series(sheet.text("split").to_numpy(), subjects).map(SPLITS)


def dataset_name(root: Path) -> str | None:
    with suppress(OSError, ValueError, TypeError, KeyError):
        return str(json.loads((root / meds.dataset_metadata_filepath).read_bytes())["dataset_name"])
    return None


def _check(path: Path, schema: type[PyArrowSchema], hint: str = "") -> None:
    """Check the names and types of the columns. Their cells are checked as they are read."""
    if sniff(path, []).dialect:
        raise InputError(f"{path} is not a Parquet file, as those of MEDS are.{hint}")
    with path.open("rb") as stored:
        found = pq.read_schema(stored)
    wanted = {field.name: field.type for field in schema.schema()}
    # Libraries write one type in several widths, and an empty column without any type.
    aligned = [
        field.with_type(wanted[field.name])
        if _is_like(field.type, wanted.get(field.name))
        else field
        for field in found
    ]
    try:
        schema.validate(pa.schema(aligned))
    except (SchemaValidationError, TableValidationError) as error:
        cause = str(error).rstrip(". ")
        raise InputError(
            f"{path} does not follow MEDS {meds.__version__}: {cause}.{hint}"
        ) from None


def _is_like(found: pa.DataType, wanted: pa.DataType | None) -> bool:
    def is_text(kind: pa.DataType) -> bool:
        return "string" in str(kind) and not pa.types.is_nested(kind)

    families = (pa.types.is_integer, pa.types.is_floating, pa.types.is_timestamp, is_text)
    return wanted is not None and (
        pa.types.is_null(found) or any(each(found) and each(wanted) for each in families)
    )
