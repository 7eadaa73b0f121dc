"""Reading another model's test predictions, in the benchmark's formats."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from mimicdp.core.errors import InputError
from mimicdp.data.reading import cells, columns
from mimicdp.data.reading.layout import TableFile
from mimicdp.data.reading.sheet import Sheet, load_required
from mimicdp.data.reading.sniffing import sniff


def read_predictions(path: Path | str, stays: Sequence[str], labels: np.ndarray) -> np.ndarray:
    """The file's scores as stays x labels, once its stays and labels are shown to be ours."""
    labels = np.asarray(labels).reshape(len(stays), -1)
    expected = ["stay", "pred_1", "label_1", "prediction", "y_true"]
    table = sniff(Path(path), expected, whole_file=True)
    score_columns, label_columns = _columns(table, labels.shape[1])
    sheet = load_required(table, ["stay", *score_columns, *label_columns])
    position = _positions(sheet, stays)
    scores = columns.read_numbers(sheet, score_columns)
    sheet.check()
    for name, column in zip(score_columns, scores.T, strict=True):
        sheet.refuse(name, np.isnan(column), "is empty or NaN, and must be finite")
    why = "disagrees with this data's label. Check the task and the order of the labels"
    for name, ours in zip(label_columns, labels[position].T, strict=True):
        theirs, _ = cells.parse_flags(sheet[name])
        sheet.refuse(name, ~np.isnan(ours) & (theirs != ours), why)
    sheet.check()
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


def _positions(sheet: Sheet, stays: Sequence[str]) -> np.ndarray:
    """Where each row of the file belongs."""
    found = columns.read_unique_ids(sheet, "stay")
    position = pd.Index(stays).get_indexer(found)
    why = "is not a test stay of this data. Check that both have the same source, task and split"
    sheet.refuse("stay", position < 0, why)
    sheet.check()
    if missing := len(stays) - len(found):
        raise InputError(
            f"{sheet.origin} is missing {missing:,} of the {len(stays):,} test stays. "
            "It must have a row for each."
        )
    return position
