"""The PhysioNet/CinC Challenge 2012: in-hospital death, from the first 48 hours of a stay."""

import logging
import re
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from mimicdp.config.data import DataSettings
from mimicdp.core.columns import Column
from mimicdp.core.errors import InputError
from mimicdp.data import groups
from mimicdp.data.cohort import Cohort, Funnel, Purpose, no_labels, stay_table
from mimicdp.data.locations import data_location, find_file
from mimicdp.data.mimic.published import MORTALITY_LABEL
from mimicdp.data.reading import cells, columns
from mimicdp.data.reading.folders import StayFile, as_folder, file_contents, read_records
from mimicdp.data.reading.sheet import read_required
from mimicdp.data.reading.text import read_bytes
from mimicdp.data.windows import Summary
from mimicdp.data.workspace import Workspace

logger = logging.getLogger(__name__)

SETS = {"a": "train", "b": "val", "c": "test"}
STAYS_PER_SET = 4000
PERIOD_HOURS = 48
UNKNOWN = -1
ICU_TYPES = {1: "coronary care", 2: "cardiac surgery recovery", 3: "medical", 4: "surgical"}
SEXES = {0: "female", 1: "male"}
DESCRIPTORS = ("Age", "Gender", "Height", "ICUType")
VARIABLES = (
    "ALP", "ALT", "AST", "Albumin", "BUN", "Bilirubin", "Cholesterol", "Creatinine", "DiasABP",
    "FiO2", "GCS", "Glucose", "HCO3", "HCT", "HR", "K", "Lactate", "MAP", "MechVent", "Mg",
    "NIDiasABP", "NIMAP", "NISysABP", "Na", "PaCO2", "PaO2", "Platelets", "RespRate", "SaO2",
    "SysABP", "Temp", "TroponinI", "TroponinT", "Urine", "WBC", "Weight", "pH",
)  # fmt: skip
NO_PARAMETER = "(no known parameter)"


def read(settings: DataSettings, workspace: Workspace, purpose: Purpose) -> Cohort:
    location = data_location(settings)
    if not purpose.labelled:
        return _without_labels(location)
    folder = as_folder(location, workspace.folder)
    sets = [_read_set(folder, letter) for letter in SETS]
    stays = pd.concat([outcomes for outcomes, _ in sets], ignore_index=True)
    if stays["stay"].duplicated().any():
        raise InputError(f"{location}: two sets have duplicate RecordIDs. Download them again.")
    records = [record for _, records in sets for record in records]
    found = _summarise(stays, records, location)
    if not (complete := all(len(outcomes) == STAYS_PER_SET for outcomes, _ in sets)):
        logger.warning("The published sets have %d stays each, and these do not.", STAYS_PER_SET)
    return replace(
        found,
        name=found.name if complete else f"{found.name} (subset)",
        labels=stays[["died"]].to_numpy(),
        label_names=[MORTALITY_LABEL],
    )


def _without_labels(location: Path) -> Cohort:
    """From one stay's file, or a folder or an archive of them, or a folder of sets."""
    files = _stay_files(location)
    names = sorted(name for name in files if re.fullmatch(r"\d+\.txt", name))
    if not names:
        raise InputError(f"{location} has no stay's file, named by its RecordID as in 132539.txt.")
    records = [
        StayFile.of(f"In {location}, file {place} in the order of names", files[name])
        for place, name in enumerate(names, 1)
    ]
    stays = pd.DataFrame({"stay": [name.removesuffix(".txt") for name in names], "split": ""})
    return _summarise(stays, records, location)


def _stay_files(location: Path) -> dict[str, bytes]:
    if location.suffix.lower() == ".txt":
        return {location.name.lower(): read_bytes(location)}
    sets = [_find_set(location, letter) for letter in SETS if location.is_dir()]
    sources = [source for source in sets if source] or [location]
    return {name: text for source in sources for name, text in file_contents(source).items()}


def _summarise(stays: pd.DataFrame, records: list[StayFile], location: Path) -> Cohort:
    """The stays' features and subgroups, without labels."""
    events, dropped = _events(records, location)
    summary = Summary(len(stays), VARIABLES)
    timed = events[events["variable"] >= 0].sort_values(["stay", "hours", "value"])
    summary.add(*(timed[column].to_numpy() for column in ("stay", "variable", "hours", "value")))
    descriptors = _descriptors(events, len(stays))
    admission = _admission_features(descriptors)
    funnel = Funnel(location)
    funnel.record("ICU stays", len(stays))
    return Cohort(
        "PhysioNet 2012",
        stay_table(stays["stay"], stays["split"], period_length=PERIOD_HOURS),
        np.hstack([summary.features, admission.to_numpy(np.float32)]),
        [*summary.columns, *map(_admission_column, admission)],
        no_labels(len(stays)),
        [],
        funnel,
        dropped,
        summary.series(),
        groups=groups.known(
            sex=groups.named(descriptors["Gender"], SEXES),
            age=groups.age_bands(descriptors["Age"]),
            care_unit=groups.named(descriptors["ICUType"], ICU_TYPES),
        ),
    )


def _find_set(folder: Path, letter: str) -> Path | None:
    # An archive stays beside the folder unpacked from it, and it is the one with a checksum.
    name = f"set-{letter}"
    return find_file(folder, f"{name}.tar.gz", f"{name}.tar") or find_file(folder, name)


def _read_set(folder: Path, letter: str) -> tuple[pd.DataFrame, list[StayFile]]:
    name, listing = f"set-{letter}", f"Outcomes-{letter}.txt"
    source = _find_set(folder, letter)
    if not source or not (path := find_file(folder, listing, listing + ".gz")):
        raise InputError(
            f"{folder} must hold {listing} and {name}.tar.gz, or the folder {name}. "
            "Unset data_dir to have them downloaded."
        )
    sheet = read_required(path, names := ["RecordID", "In-hospital_death"])
    ids = columns.read_unique_ids(sheet, "RecordID")
    died = columns.read_flags(sheet, names[1:])[:, 0]
    sheet.check()
    files = file_contents(source)
    absent = np.array([f"{stay}.txt" not in files for stay in ids])
    sheet.refuse("RecordID", absent, f"has no file in {source}, which is incomplete")
    sheet.check()
    if sum(file.removesuffix(".txt").isdigit() for file in files) > len(ids):
        raise InputError(f"{path} lacks some stays of {source}, and may be truncated.")
    records = [
        StayFile.of(f"In {source}, the file of data row {row} of {listing}", files[f"{stay}.txt"])
        for row, stay in enumerate(ids, 1)
    ]
    return pd.DataFrame({"stay": ids, "split": SETS[letter], "died": died}), records


def _events(records: list[StayFile], location: Path) -> tuple[pd.DataFrame, Counter[str]]:
    """The usable rows; `variable` is -1 for a descriptor."""
    stay, text = read_records(records, ["Time", "Parameter", "Value"])
    events = pd.DataFrame(
        {
            "stay": stay,
            "name": text["Parameter"].dictionary_encode().to_pandas(),
            "hours": cells.map_distinct(text["Time"], _hours),
            "value": cells.map_distinct(text["Value"], cells.parse_number),
        }
    )
    if not events["hours"].between(0, PERIOD_HOURS).all():
        raise InputError(f"{location}: a record has a Time that is not HH:MM, from 00:00 to 48:00.")
    events = events[(events["name"] != "RecordID") & (events["value"] != UNKNOWN)]
    known = events["name"].isin(VARIABLES + DESCRIPTORS)
    usable = known & events["value"].notna()
    dropped = Counter(dict.fromkeys([*VARIABLES, *DESCRIPTORS, NO_PARAMETER], 0))
    dropped.update(
        events["name"].astype(str).where(known, NO_PARAMETER)[~usable].value_counts().to_dict()
    )
    events = events[usable]
    return events.assign(variable=pd.Index(VARIABLES).get_indexer(events["name"])), dropped


def _hours(clock: str) -> float:
    hours, _, minutes = clock.partition(":")
    return int(hours) + int(minutes) / 60 if hours.isdecimal() and minutes.isdecimal() else np.nan


def _descriptors(events: pd.DataFrame, stays: int) -> pd.DataFrame:
    table = (
        events[events["variable"] < 0]
        .astype({"name": str})
        .groupby(["stay", "name"])["value"]
        .max()
        .unstack()
    )
    return table.reindex(index=range(stays), columns=DESCRIPTORS)


def _admission_column(name: str) -> Column:
    variable, _, category = name.partition("=")
    kind: Literal["indicator", "numeric"] = "indicator" if category else "numeric"
    return Column(f"{name}|admission|value", kind, variable, category=category or None)


def _admission_features(descriptors: pd.DataFrame) -> pd.DataFrame:
    units = {f"ICUType={kind}": descriptors["ICUType"] == kind for kind in ICU_TYPES}
    return descriptors.drop(columns="ICUType").assign(**units)
