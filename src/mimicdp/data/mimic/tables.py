"""Finding the raw tables, checking every header, and reading the small ones."""

from pathlib import Path

import pandas as pd

from mimicdp.data.locations import find_file, find_table
from mimicdp.data.reading import cells
from mimicdp.data.reading.layout import Table, inspect_table
from mimicdp.data.reading.query import Connection, read_typed
from mimicdp.errors import InputError

# Column -> the SQL that reads it; {0} is its name.
_ID = "needed(as_id({0}, '{0}'), '{0}')"
_TIME = "as_time({0}, '{0}')"
_DATE = "as_date({0}, '{0}')"
_TEXT = "CASE WHEN NOT is_blank({0}) THEN trim({0}) END"
_SMALL_TABLES = {
    "PATIENTS": {"subject_id": _ID, "dob": _DATE, "dod": _DATE},
    "ADMISSIONS": {
        **dict.fromkeys(["subject_id", "hadm_id"], _ID),
        **dict.fromkeys(["admittime", "dischtime", "deathtime"], _TIME),
    },
    "ICUSTAYS": {
        **dict.fromkeys(["subject_id", "hadm_id", "icustay_id"], _ID),
        **dict.fromkeys(["first_careunit", "last_careunit", "los"], _TEXT),
        **dict.fromkeys(["first_wardid", "last_wardid"], "as_id({0}, '{0}')"),
        "intime": f"needed({_TIME}, 'intime')",
        "outtime": _TIME,
    },
    "DIAGNOSES_ICD": {"subject_id": _ID, "hadm_id": _ID, "icd9_code": _TEXT},
    "D_ICD_DIAGNOSES": {"icd9_code": _TEXT},
}
# Columns for subgroups alone, which an export may have left out.
_OPTIONAL = {"PATIENTS": ["gender"], "ADMISSIONS": ["ethnicity"]}
_UNIQUE = {"PATIENTS": "subject_id", "ADMISSIONS": "hadm_id", "ICUSTAYS": "icustay_id"}
_EVENT_COLUMNS = ["subject_id", "hadm_id", "charttime", "itemid", "value", "valueuom"]
# Smallest first, so that a fault shared by all three shows before the long scan.
EVENT_TABLES = {
    "OUTPUTEVENTS": [*_EVENT_COLUMNS, "icustay_id"],
    "LABEVENTS": _EVENT_COLUMNS,
    "CHARTEVENTS": [*_EVENT_COLUMNS, "icustay_id"],
}
_MIMIC_IV_COLUMNS = {"anchor_age", "stay_id", "icd_version"}


def open_tables(folder: Path) -> dict[str, Table]:
    required = {name: list(columns) for name, columns in (_SMALL_TABLES | EVENT_TABLES).items()}
    paths = {name: path for name in required if (path := find_table(folder, name))}
    tables = {name: inspect_table(path, required[name]) for name, path in paths.items()}
    _refuse_mimic_iv(folder, tables, required)
    if missing := [name for name in required if name not in tables]:
        raise InputError(
            f"{folder} has no table {', '.join(missing)} (as .csv, .csv.gz or .parquet). "
            "Set data_dir to the folder that holds the MIMIC-III tables themselves."
        )
    for name, table in tables.items():
        table.require(required[name])
    return tables


def read_small_tables(db: Connection, tables: dict[str, Table]) -> dict[str, pd.DataFrame]:
    return {name: _read_small(db, name, tables[name]) for name in _SMALL_TABLES}


def _read_small(db: Connection, name: str, table: Table) -> pd.DataFrame:
    expressions = {column: sql.format(column) for column, sql in _SMALL_TABLES[name].items()}
    absent = table.missing(optional := _OPTIONAL.get(name, []))
    expressions |= {column: _TEXT.format(column) for column in optional if column not in absent}
    found = read_typed(db, table, expressions)
    frame = found.to_pandas().assign(**dict.fromkeys(absent))
    if name in _UNIQUE:
        cells.refuse_repeats(table, _UNIQUE[name], frame[_UNIQUE[name]].to_numpy())
    if name == "ICUSTAYS":
        frame["los"] = cells.read_numbers(table, found, ["los"])[:, 0]
    return frame


def _refuse_mimic_iv(
    folder: Path, tables: dict[str, Table], required: dict[str, list[str]]
) -> None:
    has_modules = "ICUSTAYS" not in tables and (
        find_file(folder, "hosp") or find_file(folder, "icu")
    )
    if has_modules or any(
        _MIMIC_IV_COLUMNS & set(table.columns) and table.missing(required[name])
        for name, table in tables.items()
    ):
        raise InputError(
            f"{folder} holds MIMIC-IV, whose tables, items and codes differ. "
            "Set data_dir to MIMIC-III 1.4, or prepare your own features for source: table."
        )
