"""Checking that our laboratory items mean what we take them for. MIMIC-IV 3.0 renumbered some."""

import logging
from collections.abc import Mapping
from pathlib import Path

from mimicdp.core.errors import InputError
from mimicdp.data.locations import find_file, find_table
from mimicdp.data.mimic.editions import MIMIC_IV, Edition
from mimicdp.data.mimic.resources import Item
from mimicdp.data.reading.sheet import read_sheet

logger = logging.getLogger(__name__)

LABORATORY_IDS = range(50_000, 60_000)


def check_laboratory_items(folder: Path, edition: Edition, items: Mapping[int, Item]) -> None:
    """Compare them with d_labitems, if MIMIC-IV's folder has it. No other step needs that table."""
    path = find_table(find_file(folder, "hosp") or folder, "d_labitems")
    if edition is not MIMIC_IV or not path:
        return
    labels = _labels(path)
    for item in sorted(item for item in items if item in LABORATORY_IDS):
        variable, label = items[item].variable, labels.get(str(item))
        if label is None:
            logger.warning(
                "%s lacks item %d (%s). This version may have its results under another id, which "
                "is not read.",
                *(path.name, item, variable),
            )
        elif label.partition(",")[0].strip().lower() != variable.lower():
            raise InputError(
                f"{path}: item {item} is {label!r}, where {variable} is expected. The laboratory "
                "ids of this version differ from those that are read. Use MIMIC-IV 2.2 or 3.1."
            )


def _labels(path: Path) -> dict[str, str | None]:
    sheet = read_sheet(path, names := ["itemid", "label"])
    if not all(name in sheet for name in names):
        sheet.problems.append("it needs the columns itemid and label. Copy it again, or remove it")
    sheet.check()
    return dict(zip(*(sheet.text(name).to_pylist() for name in names), strict=True))
