"""The benchmark's four resource files: items, phenotypes and the two lists of held-out patients."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from mimicdp.config.sources import DEFINITIONS, ITEM_MAP
from mimicdp.data.locations import find_file, find_table
from mimicdp.data.mimic.variables import VARIABLES
from mimicdp.data.reading import cells
from mimicdp.data.reading.layout import open_list, open_table
from mimicdp.data.reading.query import read_text
from mimicdp.data.reading.text import open_text, refuse_web_page
from mimicdp.errors import InputError

_FIX = "Copy it again from the benchmark, or unset resources_dir to have it downloaded."


@dataclass(frozen=True)
class Item:
    variable: str
    label: str


@dataclass(frozen=True)
class Resources:
    items: dict[int, Item]
    phenotypes: list[str]
    group_of_code: dict[str, str]
    test_patients: np.ndarray
    val_patients: np.ndarray


def read_resources(folder: Path) -> Resources:
    paths = {f"{name}.csv": find_table(folder, name) for name in (ITEM_MAP, "testset", "valset")}
    paths[DEFINITIONS] = find_file(folder, DEFINITIONS)
    if missing := [name for name, path in paths.items() if path is None]:
        raise InputError(f"{folder} has no {', '.join(missing)}. {_FIX}")
    items, test, val, definitions = (path for path in paths.values() if path)
    return Resources(
        _read_items(items), *_read_definitions(definitions), _read_flagged(test), _read_flagged(val)
    )


def _read_items(path: Path) -> dict[int, Item]:
    names = ["LEVEL2", "STATUS", "ITEMID", "MIMIC LABEL", "COUNT"]
    table = open_table(path, names)
    text = read_text(table, names)
    rows = text.to_pandas().fillna("").apply(lambda column: column.str.strip())
    rows[["ITEMID", "COUNT"]] = cells.read_numbers(table, text, ["ITEMID", "COUNT"])
    selected = (
        (rows["STATUS"].str.lower() == "ready") & (rows["LEVEL2"] != "") & (rows["COUNT"] > 0)
    )
    for name, wrong, why in [
        ("ITEMID", rows["ITEMID"] % 1 != 0, "is not a whole number"),
        ("ITEMID", rows["ITEMID"].where(selected).duplicated(), "selects an item a second time"),
        ("LEVEL2", ~rows["LEVEL2"].isin(VARIABLES), "is not one of the benchmark's 17 variables"),
    ]:
        cells.refuse_rows(table, name, (selected & wrong).to_numpy(), why)
    rows = rows[selected]
    if absent := sorted(set(VARIABLES) - set(rows["LEVEL2"])):
        raise InputError(f"{path} has no ready item for {absent[0]}, and may be truncated. {_FIX}")
    found = zip(rows["ITEMID"], rows["LEVEL2"], rows["MIMIC LABEL"], strict=True)
    return {int(item): Item(variable, label) for item, variable, label in found}


def _read_definitions(path: Path) -> tuple[list[str], dict[str, str]]:
    groups = _load_groups(path)
    group_of_code: dict[str, str] = {}
    for name, group in groups.items():
        for code in group["codes"]:
            if group_of_code.setdefault(code, name) != name:
                raise InputError(f"{path} lists one of the codes of {name!r} twice. {_FIX}")
    used = [name for name, group in groups.items() if group["use_in_benchmark"].lower() == "true"]
    if not used:
        raise InputError(f"{path} has no group with use_in_benchmark: true. {_FIX}")
    return sorted(used), group_of_code


def _load_groups(path: Path) -> dict[str, Any]:
    with open_text(path) as (text, _):
        content = text.read()
    refuse_web_page(path, content)
    try:
        # The base loader keeps every scalar as text, where others read the code 0031 as octal.
        groups = yaml.load(content, getattr(yaml, "CBaseLoader", yaml.BaseLoader))
    except yaml.YAMLError:
        raise InputError(f"{path} is not valid YAML, and may be truncated. {_FIX}") from None
    if not isinstance(groups, dict) or not all(map(_is_group, groups.values())):
        raise InputError(
            f"{path} must give each group a list of codes and use_in_benchmark: true or false. "
            + _FIX
        )
    return groups


def _is_group(group: object) -> bool:
    return (
        isinstance(group, dict)
        and str(group.get("use_in_benchmark")).lower() in ("true", "false")
        and isinstance(group.get("codes"), list)
        and all(isinstance(code, str) for code in group["codes"])
    )


def _read_flagged(path: Path) -> np.ndarray:
    names = ["subject_id", "flag"]
    table = open_list(path, names)
    text = read_text(table, names)
    patients = cells.read_numbers(table, text, ["subject_id"])[:, 0]
    cells.refuse_rows(table, "subject_id", ~(patients % 1 == 0), "is not a whole number")
    cells.refuse_repeats(table, "subject_id", patients)
    return patients[cells.read_flags(table, text, ["flag"])[:, 0] == 1].astype(np.int64)
