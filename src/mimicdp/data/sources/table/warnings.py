"""Warnings about a table that can be used, but perhaps is not read as its owner means it.

They reach the report and the logs, so none quotes a cell.
"""

import logging
from collections.abc import Iterator

import numpy as np

from mimicdp.config.data import TableSettings
from mimicdp.data.cohort import has_both_classes
from mimicdp.data.reading import cells
from mimicdp.data.reading.columns import category_name, read_categories
from mimicdp.data.reading.layout import key
from mimicdp.data.reading.sheet import Sheet, listed, named_lines
from mimicdp.data.sources.table import names
from mimicdp.data.sources.table.categories import look_alikes
from mimicdp.data.sources.table.columns import cells_for
from mimicdp.data.sources.table.reader import UserTable, used_columns

logger = logging.getLogger(__name__)

UNLABELLED = "rows without a known label"


def warn(sheet: Sheet, table: UserTable, options: TableSettings) -> None:
    for warning in (
        *_layout(sheet, options),
        *_features(sheet, table, options),
        *_labels(sheet, table, options),
    ):
        logger.warning("%s", warning)


def warn_of_unlearnable(training_labels: np.ndarray, options: TableSettings) -> None:
    learnable = has_both_classes(training_labels)
    for name, both in zip(options.labels, learnable, strict=True):
        if not both and learnable.any():
            logger.warning(
                "%r has only one class in the training split, so it is not learnt.", name
            )


def _layout(sheet: Sheet, options: TableSettings) -> Iterator[str]:
    used = used_columns(sheet, options)
    if sheet.lines is not None and sheet.header[-1] == "":
        lines = sheet.lines[cells.trimmed(sheet[""]).is_valid().to_numpy()]
        if 0 < len(lines) < sheet.rows / 2:
            yield (
                f"The last column has no name, but has a value on {named_lines(lines)}. It is "
                "left out. Check that those rows have not moved by a column."
            )
    if set(sheet.columns) - {*used, *map(key, options.ignore)}:
        yield "Columns without a name, such as an exported row index, are left out."
    if not sheet.ends_cleanly and sheet.header[-1] in used:
        yield "The table has no line end after its last row. If it was cut there, copy it again."


def _features(sheet: Sheet, table: UserTable, options: TableSettings) -> Iterator[str]:
    confirmed = set(map(key, options.confirmed))
    if codes := [n for n in table.numeric if names.CODE.fullmatch(n) and n not in confirmed]:
        yield (
            f"The numbers in {listed(codes)} are read as amounts. If they are codes, list the "
            "column in table.categorical."
        )
    words = {name: list(column.dropna().unique()) for name, column in table.categories.items()}
    if twins := [name for name in words if look_alikes(words[name])]:
        yield (
            f"In {listed(twins)}, some categories differ only in their zeros, as 1 and 1.0 do. "
            "Research keeps them apart, and a release joins them unless both are declared."
        )
    guessed = sheet.dialect and not options.encoding and sheet.dialect.encoding
    accented = any(not "".join([name, *words.get(name, ())]).isascii() for name in sheet.header)
    if guessed and not guessed.startswith("utf") and accented:
        yield (
            f"The table was read as {guessed}. If accented letters are garbled in the names of "
            "features, save it as UTF-8 or set table.encoding."
        )


def _labels(sheet: Sheet, table: UserTable, options: TableSettings) -> Iterator[str]:
    if left_out := sheet.skipped[UNLABELLED]:
        yield f"Rows without a known label are left out: {left_out:,}."
    for name, label in zip(options.labels, table.labels.T, strict=True):
        if unknown := int(np.isnan(label).sum()):
            yield f"{name!r} is unknown in {unknown:,} rows, whose loss and scores leave it out."
        if cells_for(name, options.positive):
            words = read_categories(sheet.text(name), ())[label == 0].dropna()
            if (negative := len(set(map(category_name, words.unique())))) > 1:
                yield (
                    f"In {name!r}, {negative:,} different values count as 0. If one means "
                    "unknown, add it to table.missing; if one means 1, to table.positive."
                )
