"""Finding the raw tables, checking every header, and reading the small ones."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import chain
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq

from mimicdp.core.errors import InputError
from mimicdp.data.locations import find_file
from mimicdp.data.mimic.editions import (
    COMMON_NAMES,
    EDITIONS,
    SUBGROUP_COLUMNS,
    TEXT,
    Columns,
    Edition,
)
from mimicdp.data.reading.columns import read_flags, read_numbers, refuse_repeats
from mimicdp.data.reading.layout import TableFile, key
from mimicdp.data.reading.parts import find_parts
from mimicdp.data.reading.query import Connection, gather, stream
from mimicdp.data.reading.sheet import Sheet
from mimicdp.data.reading.sniffing import sniff

# Table -> the files that hold it.
Tables = Mapping[str, list[TableFile]]
_UNIQUE = {"subject_id": "PATIENTS", "hadm_id": "ADMISSIONS", "icustay_id": "ICUSTAYS"}
_TIMES = {"dob", "dod", "admittime", "dischtime", "deathtime", "intime", "outtime", "charttime"}
_UTC = {"UTC", "Etc/UTC", "GMT", "Z", "+00:00"}


def open_tables(folder: Path, edition: Edition, small: Columns) -> Tables:
    required = {name: list(columns) for name, columns in small.items()}
    required |= {name: events.columns for name, events in edition.events.items()}
    folders = [folder, *_subfolders(folder, edition)]
    tables = {
        name: [sniff(path, columns) for path in find_parts(folders, name)]
        for name, columns in required.items()
    }
    _refuse_other_edition(folder, edition, tables, required)
    if missing := [name for name, parts in tables.items() if not parts]:
        holds = "hosp/ and icu/" if edition.folders else f"the {edition.name} tables themselves"
        raise InputError(
            f"{folder} has no table {', '.join(missing)} (as .csv, .csv.gz or .parquet, in any "
            f"case). Set data_dir to the folder that holds {holds}."
        )
    for name, parts in tables.items():
        for part in parts:
            part.require(required[name])
    _refuse_mixed_time_zones(tables, required)
    return tables


def whole(parts: list[TableFile]) -> TableFile:
    """A stand-in for all the parts of a table, to name them in messages."""
    first = parts[0]
    return replace(first, path=Path(f"{first.path} and its other parts")) if parts[1:] else first


def read_small_tables(db: Connection, tables: Tables, small: Columns) -> dict[str, pd.DataFrame]:
    return {name: _read_small(db, name, tables[name], small[name]) for name in small}


def _read_small(
    db: Connection, name: str, parts: list[TableFile], columns: Mapping[str, str]
) -> pd.DataFrame:
    optional = SUBGROUP_COLUMNS.get(name, [])
    present = [each for each in optional if all(each in part.columns for part in parts)]
    columns = {**columns, **dict.fromkeys(present[-1:], TEXT)}
    select = ", ".join(f"{sql.format(column)} AS {column}" for column, sql in columns.items())
    aliases, table = {column: column for column in columns}, whole(parts)
    pieces = (stream(db, part, aliases, f"SELECT {select} FROM rows") for part in parts)
    found = gather(table, chain.from_iterable(pieces))
    frame = found.to_pandas()
    sheet = Sheet.of(table.path, zip(found.column_names, found.columns, strict=True))
    for column in columns:
        if _UNIQUE.get(COMMON_NAMES.get(column, column)) == name:
            refuse_repeats(sheet, column, frame[column].to_numpy())
    if "los" in columns:
        frame["los"] = read_numbers(sheet, ["los"])[:, 0]
    if "hospital_expire_flag" in columns:
        frame["hospital_expire_flag"] = read_flags(sheet, ["hospital_expire_flag"])
    sheet.check()
    return frame.rename(columns=COMMON_NAMES)


def _subfolders(folder: Path, edition: Edition) -> list[Path]:
    found = (find_file(folder, name) for name in edition.folders)
    return [path for path in found if path and path.is_dir()]


def _refuse_other_edition(
    folder: Path, edition: Edition, tables: Tables, required: dict[str, list[str]]
) -> None:
    [other] = (each for each in EDITIONS if each is not edition)
    if (not tables["ICUSTAYS"] and _subfolders(folder, other)) or any(
        other.own_columns & set(part.columns) and part.missing(required[name])
        for name, parts in tables.items()
        for part in parts
    ):
        raise InputError(
            f"{folder} holds {other.name}, whose tables, items and codes differ from those of "
            f"{edition.name}. Set source: {other.source}."
        )


def _refuse_mixed_time_zones(tables: Tables, required: dict[str, list[str]]) -> None:
    """Times with a zone are read as UTC, which moves them against any that have none."""
    zones = [
        (part.path, column, zone)
        for name, parts in tables.items()
        for part in parts
        for column, zone in _zones(part).items()
        if column in required[name]
    ]
    shifted = [(path, column, zone) for path, column, zone in zones if zone and zone not in _UTC]
    if shifted and not all(zone for *_, zone in zones):
        path, column, zone = shifted[0]
        raise InputError(
            f"{path}: column {column} has the time zone {zone}, and other times have none, so "
            "they cannot be compared. Export the table again, without a zone offset."
        )


def _zones(table: TableFile) -> dict[str, str | None]:
    if table.delimiter:
        return dict.fromkeys(_TIMES & set(table.columns))
    with table.path.open("rb") as stored:
        columns = [each for each in pq.read_schema(stored) if key(each.name) in _TIMES]
    return {key(each.name): getattr(each.type, "tz", None) for each in columns}
