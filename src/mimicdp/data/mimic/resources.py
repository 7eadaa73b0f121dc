"""The resource files: items, phenotypes, and the benchmark's lists of held-out patients."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml

from mimicdp.config.sources import CCS_ICD10, DEFINITIONS, ICD10_GROUPS, ITEM_MAP
from mimicdp.core.errors import InputError
from mimicdp.data.locations import find_file, find_table
from mimicdp.data.mimic.editions import Edition
from mimicdp.data.mimic.variables import VARIABLES
from mimicdp.data.reading import columns
from mimicdp.data.reading.sheet import load_required, read_required
from mimicdp.data.reading.sniffing import open_list
from mimicdp.data.reading.text import open_text, refuse_web_page

_FIX = "Copy it again, or unset resources_dir to have it downloaded."


@dataclass(frozen=True)
class Item:
    variable: str
    label: str


@dataclass(frozen=True)
class Phenotypes:
    names: list[str]
    of_icd9: dict[str, str]  # code -> its group, which may be none of the phenotypes
    of_icd10: dict[str, str]  # code -> its phenotype


@dataclass(frozen=True)
class Resources:
    items: dict[int, Item]
    phenotypes: Phenotypes
    held_out: dict[str, np.ndarray] | None  # split -> patients; test comes first, and wins

    @property
    def counts(self) -> dict[str, int]:
        return {"selected items": len(self.items), "ICD-10 codes": len(self.phenotypes.of_icd10)}


def read_resources(folder: Path, edition: Edition) -> Resources:
    splits = ["test", "val"] * edition.has_official_splits
    names = [ITEM_MAP, DEFINITIONS, *(f"{split}set" for split in splits)]
    paths = _find(folder, names + [ICD10_GROUPS] * edition.has_icd10)
    return Resources(
        read_items(folder, edition),
        _read_phenotypes(paths[DEFINITIONS], paths.get(ICD10_GROUPS)),
        {split: _read_flagged(paths[f"{split}set"]) for split in splits} or None,
    )


def read_items(folder: Path, edition: Edition) -> dict[int, Item]:
    more = {item: Item(variable, "") for item, variable in edition.more_items.items()}
    return more | _read_item_map(_find(folder, [ITEM_MAP])[ITEM_MAP])


def _find(folder: Path, names: list[str]) -> dict[str, Path]:
    paths = {name: find_table(folder, name) or find_file(folder, name) for name in names}
    if ICD10_GROUPS in names:
        paths[ICD10_GROUPS] = paths[ICD10_GROUPS] or find_file(folder, CCS_ICD10)
    if missing := [name + ".csv" * ("." not in name) for name in names if not paths[name]]:
        raise InputError(f"{folder} has no {', '.join(missing)}. {_FIX}")
    return {name: path for name, path in paths.items() if path}


def _read_item_map(path: Path) -> dict[int, Item]:
    names = ["LEVEL2", "STATUS", "ITEMID", "MIMIC LABEL", "COUNT"]
    sheet = read_required(path, names)
    rows = pd.DataFrame({name: sheet.text(name).fill_null("").to_pandas() for name in names})
    rows = rows.apply(lambda column: column.str.strip())
    rows[["ITEMID", "COUNT"]] = columns.read_numbers(sheet, ["ITEMID", "COUNT"])
    selected = (
        (rows["STATUS"].str.lower() == "ready") & (rows["LEVEL2"] != "") & (rows["COUNT"] > 0)
    )
    for name, wrong, why in [
        ("ITEMID", rows["ITEMID"] % 1 != 0, "is not a whole number"),
        ("ITEMID", rows["ITEMID"].where(selected).duplicated(), "selects an item a second time"),
        ("LEVEL2", ~rows["LEVEL2"].isin(VARIABLES), "is not one of the benchmark's 17 variables"),
    ]:
        sheet.refuse(name, (selected & wrong).to_numpy(), why)
    sheet.check()
    rows = rows[selected]
    if absent := sorted(set(VARIABLES) - set(rows["LEVEL2"])):
        raise InputError(f"{path} has no ready item for {absent[0]}, and may be truncated. {_FIX}")
    found = zip(rows["ITEMID"], rows["LEVEL2"], rows["MIMIC LABEL"], strict=True)
    return {int(item): Item(variable, label) for item, variable, label in found}


def _read_phenotypes(path: Path, icd10_path: Path | None) -> Phenotypes:
    groups = _load_groups(path)
    group_of_code: dict[str, str] = {}
    for name, group in groups.items():
        for code in group["codes"]:
            if group_of_code.setdefault(code, name) != name:
                raise InputError(f"{path} lists one of the codes of {name!r} twice. {_FIX}")
    used = [name for name, group in groups.items() if group["use_in_benchmark"].lower() == "true"]
    if not used:
        raise InputError(f"{path} has no group with use_in_benchmark: true. {_FIX}")
    numbers = {name: groups[name].get("id") for name in used}
    return Phenotypes(
        sorted(used), group_of_code, _read_icd10(icd10_path, numbers) if icd10_path else {}
    )


def _read_icd10(path: Path, numbers: dict[str, str]) -> dict[str, str]:
    """`numbers` gives each phenotype's number in the CCS."""
    pairs = _ccs_pairs(path, numbers) if path.name.lower() == CCS_ICD10 else _listed_pairs(path)
    phenotype_of: dict[str, str] = {}
    for code, name in pairs:
        if name in numbers and phenotype_of.setdefault(code, name) != name:
            raise InputError(f"{path} lists one of the codes of {name!r} twice. {_FIX}")
    if absent := sorted(set(numbers) - set(phenotype_of.values())):
        raise InputError(f"{path} has no code for {absent[0]!r}, and may be truncated. {_FIX}")
    return phenotype_of


def _listed_pairs(path: Path) -> list[tuple[str, str]]:
    sheet = read_required(path, names := ["icd10", "phenotype"])
    codes, phenotypes = (columns.read_ids(sheet, name) for name in names)
    sheet.check()
    wrong = np.array([not re.fullmatch(r"[A-Z][0-9A-Z]{2,6}", code) for code in codes])
    sheet.refuse("icd10", wrong, "is not a code in capitals, without a point")
    sheet.check()
    return list(zip(codes, phenotypes, strict=True))


def _ccs_pairs(path: Path, numbers: dict[str, str]) -> list[tuple[str, str]]:
    """AHRQ's own file mixes two kinds of quotes, so only the start of each line is read."""
    names = {number: name for name, number in numbers.items()}
    with open_text(path) as (text, _):
        found = re.findall(r"^'(\w+) *','(\d+) *'", text.read(), re.MULTILINE)
    return [(code, names[number]) for code, number in found if number in names]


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
    sheet = load_required(open_list(path, names), names)
    patients = columns.read_numbers(sheet, ["subject_id"])[:, 0]
    sheet.refuse("subject_id", ~(patients % 1 == 0), "is not a whole number")
    columns.refuse_repeats(sheet, "subject_id", patients)
    flagged = columns.read_flags(sheet, ["flag"])[:, 0] == 1
    sheet.check()
    return patients[flagged].astype(np.int64)
