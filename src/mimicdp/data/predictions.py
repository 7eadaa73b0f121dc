"""Reading another model's test predictions, in the benchmark's formats."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from mimicdp.core.errors import InputError
from mimicdp.data.reading import cells
from mimicdp.data.reading.layout import TableFile, inspect_table
from mimicdp.data.reading.query import read_text


def read_predictions(path: Path | str, stays: Sequence[str], labels: np.ndarray) -> np.ndarray:
    """The file's scores as stays x labels, once its stays and labels are shown to be ours."""
    labels = np.asarray(labels).reshape(len(stays), -1)
    table = inspect_table(Path(path), ["stay", "pred_1", "label_1", "prediction", "y_true"])
    score_columns, label_columns = _columns(table, labels.shape[1])
    table.require(names := ["stay", *score_columns, *label_columns])
    text = read_text(table, names)
    position = _positions(table, cells.read_names(table, text, "stay"), stays)
    scores = cells.read_numbers(table, text, score_columns)
    for name, column in zip(score_columns, scores.T, strict=True):
        cells.refuse_rows(table, name, np.isnan(column), "is empty or NaN, and must be finite")
    why = "disagrees with this data's label. Check the task and the order of the labels"
    for name, ours in zip(label_columns, labels[position].T, strict=True):
        theirs, _ = cells.parse_flags(text[name])
        cells.refuse_rows(table, name, ~np.isnan(ours) & (theirs != ours), why)
    return scores[np.argsort(position)]


def _columns(table: TableFile, count: int) -> tuple[list[str], list[str]]:
    numbered = sum(bool(re.fullmatch(r"pred_\d+", name)) for name in table.columns)
    found = numbered or int("prediction" in table.columns)
    if found != count:
        raise InputError(
            f"{table.path} has predictions for {found} labels, and this data has {count}. Its "
            "columns must be stay,period_length,pred_1..,label_1.. or stay,prediction,y_true."
        )
    if not numbered:
        return ["prediction"], ["y_true"]
    numbers = range(1, count + 1)
    return [f"pred_{n}" for n in numbers], [f"label_{n}" for n in numbers]


def _positions(table: TableFile, found: np.ndarray, stays: Sequence[str]) -> np.ndarray:
    """Where each row of the file belongs."""
    cells.refuse_repeats(table, "stay", found)
    position = pd.Index(stays).get_indexer(found)
    why = "is not a test stay of this data. Check that both have the same source, task and split"
    cells.refuse_rows(table, "stay", position < 0, why)
    if missing := len(stays) - len(found):
        raise InputError(
            f"{table.path} is missing {missing:,} of the {len(stays):,} test stays. "
            "It must have a row for each."
        )
    return position
