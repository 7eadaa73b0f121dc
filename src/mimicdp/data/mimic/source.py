"""The benchmark's phenotyping and mortality tasks, from a folder of raw tables."""

import math
from pathlib import Path

import numpy as np
import pandas as pd

from mimicdp.config.data import DataSettings, Task
from mimicdp.data.extract import Extract, Funnel, Workspace, stay_table
from mimicdp.data.locations import data_location, resources_location
from mimicdp.data.mimic import cohort, diagnoses, published
from mimicdp.data.mimic.episodes import summarise
from mimicdp.data.mimic.resources import read_resources
from mimicdp.data.mimic.scan import read_buckets, scan_events
from mimicdp.data.mimic.tables import open_tables, read_small_tables
from mimicdp.data.reading.query import connect
from mimicdp.data.windows import MARGIN_HOURS

PATIENTS_PER_BUCKET = 500
# Each is an open file during the scan.
MAX_BUCKETS = 200


def extract(settings: DataSettings, workspace: Workspace) -> Extract:
    folders = data_location(settings), resources_location(settings)
    return extract_folder(*folders, settings.task, workspace)


def extract_folder(folder: Path, resources_dir: Path, task: Task, workspace: Workspace) -> Extract:
    tables = open_tables(folder)
    resources = read_resources(resources_dir)
    funnel = Funnel(folder)
    # The other half of the memory is for Python: one bucket, the features and the series.
    with connect(workspace.folder / "spill", workspace.threads, workspace.memory_mb // 2) as db:
        frames = read_small_tables(db, tables)
        for name in ("D_ICD_DIAGNOSES", "DIAGNOSES_ICD"):
            diagnoses.check_codes(tables[name].path, frames[name]["icd9_code"], resources)
        stays = cohort.select_cohort(frames, funnel)
        stays["period_length"] = (
            published.MORTALITY_HOURS if task == "mortality" else 24 * stays["los"]
        )
        phenotypes, diagnosed = diagnoses.phenotype_labels(stays, frames, resources)
        kept = _eligible(stays, diagnosed, task, funnel)
        # Ineligible stays remain until the end, as their events are on the patient's timeline.
        count = min(math.ceil(stays["subject_id"].nunique() / PATIENTS_PER_BUCKET), MAX_BUCKETS)
        buckets = [workspace.folder / f"events{number}.arrow" for number in range(count)]
        rows = scan_events(db, tables, resources.items, buckets)
        summary, dropped = summarise(db, stays, resources.items, read_buckets(buckets))
    kept = kept & summary.observed
    stays = funnel.keep(stays, "has a value during the period", kept)
    if task == "mortality":
        labels = cohort.died_in_hospital(stays).to_frame(published.MORTALITY_LABEL)
    else:
        labels = pd.DataFrame(phenotypes[kept], columns=resources.phenotypes)
    listed = stay_table(
        stays["stay"],
        cohort.splits(stays, resources),
        patient=stays["subject_id"],
        period_length=stays["period_length"].round(6),
    )
    rows |= {name: len(frame) for name, frame in frames.items()}
    counts = {f"{name} rows": count for name, count in rows.items()}
    counts["selected items"] = len(resources.items)
    synthetic = (folder / published.MARKER).exists()
    return Extract(
        published.SYNTHETIC_NAME
        if synthetic
        else published.release_name(counts, listed, labels, task),
        listed,
        summary.features[kept],
        summary.names,
        labels.to_numpy(np.int8),
        list(labels.columns),
        funnel,
        dropped,
        summary.series(kept),
        synthetic=synthetic,
        groups=cohort.subgroups(stays),
    )


def _eligible(stays: pd.DataFrame, diagnosed: np.ndarray, task: Task, funnel: Funnel) -> np.ndarray:
    filters = {"length of stay known": stays["los"].notna()}
    if task == "mortality":
        filters["stayed 48 hours"] = 24 * stays["los"] >= published.MORTALITY_HOURS - MARGIN_HOURS
    filters["has a diagnosis in the dictionary"] = diagnosed
    kept = np.ones(len(stays), bool)
    for step, passed in filters.items():
        kept = kept & np.asarray(passed)
        funnel.record(step, int(kept.sum()))
    return kept
