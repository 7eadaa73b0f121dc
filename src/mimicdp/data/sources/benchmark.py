"""A task folder that the original benchmark's scripts have already built."""

import logging
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from mimicdp.config.data import DataSettings, Task
from mimicdp.core.errors import InputError
from mimicdp.core.progress import progress
from mimicdp.data.cohort import Cohort, Funnel, Purpose, no_labels, stay_table
from mimicdp.data.locations import data_location, find_file, find_table
from mimicdp.data.mimic import published
from mimicdp.data.mimic.variables import VARIABLES, parse_episode_cell
from mimicdp.data.reading import cells, columns
from mimicdp.data.reading.folders import StayFile, as_folder, read_records, visible_files
from mimicdp.data.reading.sheet import Sheet, load_required
from mimicdp.data.reading.sniffing import sniff
from mimicdp.data.reading.text import read_bytes
from mimicdp.data.splits import SPLITS
from mimicdp.data.windows import Summary
from mimicdp.data.workspace import Workspace

logger = logging.getLogger(__name__)

TASK_FOLDERS = {"phenotyping": "phenotyping", "mortality": "in-hospital-mortality"}
STAYS_PER_BATCH = 1000
_EPISODE = r"^(\d+)_episode\d+_timeseries\.csv$"


def read(settings: DataSettings, workspace: Workspace, purpose: Purpose) -> Cohort:
    location = data_location(settings)
    folder = as_folder(location, workspace.folder, TASK_FOLDERS[settings.task])
    if not purpose.labelled:
        return _without_labels(folder, location, settings.task)
    stays = pd.concat([_read_list(folder, s, settings.task) for s in SPLITS], ignore_index=True)
    if (stays.groupby("patient")["split"].nunique() > 1).any():
        raise InputError(
            f"{location}: a patient is in two of the list files. Build the splits again."
        )
    funnel = Funnel(location)
    funnel.record("stays in the list files", len(stays))
    summary, dropped = _summarise(stays, _episode_paths(folder, stays))
    labels = stays[list(_label_columns(settings.task).values())]
    return Cohort(
        published.release_name({}, stays, labels, settings.task),
        stays[["stay", "patient", "split", "period_length"]],
        summary.features,
        summary.columns,
        labels.to_numpy(),
        list(labels.columns),
        funnel,
        dropped,
        summary.series(),
        ids={"subject_id": stays["patient"].to_numpy()},
        identified_by="patient",
    )


def _without_labels(folder: Path, location: Path, task: Task) -> Cohort:
    """From the episode files of a task folder, or of any folder or archive."""
    files = visible_files(folder) | _split_files(folder)
    names = pd.Series(sorted(files), dtype=str)
    patient = names.str.extract(_EPISODE)[0].dropna()
    if patient.empty:
        raise InputError(f"{location} has no file named like SUBJECT_episodeN_timeseries.csv.")
    stays = stay_table(names[patient.index], "", patient=patient)
    stays["description"] = [f"In {location}, episode file {row + 1}" for row in stays.index]
    summary, _ = _summarise(stays, [files[name] for name in stays["stay"]])
    series = summary.series()
    # Without a list file, a stay is taken to end with the hour of its last value.
    hours = pd.Series(series.hour + 1.0).groupby(series.stay).max()
    stays["period_length"] = published.MORTALITY_HOURS if task == "mortality" else hours
    return Cohort(
        location.name,
        stays.drop(columns="description"),
        summary.features,
        summary.columns,
        no_labels(len(stays)),
        [],
        Funnel(location),
        series=series,
        ids={"subject_id": stays["patient"].to_numpy()},
        identified_by="patient",
    )


def _label_columns(task: Task) -> dict[str, str]:
    if task == "mortality":
        return {"y_true": published.MORTALITY_LABEL}
    return {name: name for name in published.PREVALENCE}


def _open_list(folder: Path, split: str, required: list[str], task: Task) -> Sheet:
    if not (path := find_table(folder, f"{split}_listfile")):
        raise InputError(
            f"{folder} has no {split}_listfile.csv. Set data_dir to the benchmark's {task} folder, "
            "after its step `python -m mimic3models.split_train_val` has run there."
        )
    table = sniff(path, required, whole_file=True)
    if "stay" in table.columns and ("y_true" in table.columns) != (task == "mortality"):
        raise InputError(f"{path} does not have the label columns of task: {task}. Check that key.")
    return load_required(table, required)


def _read_list(folder: Path, split: str, task: Task) -> pd.DataFrame:
    labels = _label_columns(task)
    required = ["stay", *labels, *["period_length"] * (task == "phenotyping")]
    sheet = _open_list(folder, split, required, task)
    names = pd.Series(columns.read_ids(sheet, "stay")).str.lower()
    columns.refuse_repeats(sheet, "stay", names.to_numpy())
    patient = names.str.extract(_EPISODE)[0]
    why = "is not of the form SUBJECT_episodeN_timeseries.csv"
    sheet.refuse("stay", patient.isna().to_numpy(), why)
    length = np.full(len(names), published.MORTALITY_HOURS)
    if task == "phenotyping":
        length = columns.read_numbers(sheet, ["period_length"])[:, 0]
        sheet.refuse("period_length", ~(length >= 0), "is empty or negative")
    stays = stay_table(names, split, patient=patient, period_length=length)
    stays[list(labels.values())] = columns.read_flags(sheet, list(labels))
    sheet.check()
    stays["description"] = [
        f"The episode file of data row {row} of {sheet.origin}" for row in range(1, len(names) + 1)
    ]
    return stays


def _split_files(folder: Path) -> dict[str, Path]:
    subfolders = filter(None, (find_file(folder, split) for split in SPLITS))
    return {name: path for each in subfolders for name, path in visible_files(each).items()}


def _episode_paths(folder: Path, stays: pd.DataFrame) -> list[Path]:
    files = _split_files(folder)
    if (absent := ~stays["stay"].isin(files.keys())).any():
        raise InputError(
            f"{stays['description'][absent].iloc[0]} is in neither train/ nor test/ "
            f"({absent.sum():,} are missing). Copy the whole folder again."
        )
    if unlisted := sum("_episode" in name for name in files) - len(stays):
        logger.warning("%d episode files are in no list file; one may be cut short.", unlisted)
    return [files[name] for name in stays["stay"]]


def _summarise(stays: pd.DataFrame, paths: list[Path]) -> tuple[Summary, Counter[str]]:
    summary, dropped = Summary(len(stays), VARIABLES), Counter[str]()
    descriptions = stays["description"].tolist()
    with progress("Episodes", len(stays), "file") as report:
        for start in range(0, len(stays), STAYS_PER_BATCH):
            batch = range(start, min(start + STAYS_PER_BATCH, len(stays)))
            files = (
                StayFile.of(descriptions[i], read_bytes(paths[i], descriptions[i])) for i in batch
            )
            stay, text = read_records(files, ["Hours", *VARIABLES])
            stay += start
            hours = cells.map_distinct(text["Hours"], cells.parse_number)
            if len(untimed := stay[np.isnan(hours)]):
                raise InputError(f"{descriptions[untimed[0]]} has Hours that are not a number.")
            values = _values(text, dropped)
            row, variable = np.nonzero(~np.isnan(values))
            order = np.lexsort((values[row, variable], hours[row]))
            row, variable = row[order], variable[order]
            summary.add(stay[row], variable, hours[row], values[row, variable])
            report(batch.stop)
    if not summary.observed.all():
        raise InputError(f"{descriptions[summary.observed.argmin()]} has no value. Copy it again.")
    return summary, dropped


def _values(text: pa.Table, dropped: Counter[str]) -> np.ndarray:
    found = []
    for variable in VARIABLES:
        found.append(cells.map_distinct(text[variable], partial(parse_episode_cell, variable)))
        missing = pc.is_in(text[variable], pa.array(cells.MISSING)).to_numpy()
        dropped[variable] += int((np.isnan(found[-1]) & ~missing).sum())
    return np.column_stack(found)
