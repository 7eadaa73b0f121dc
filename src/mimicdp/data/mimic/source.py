"""The benchmark's phenotyping and mortality tasks, from a folder of raw tables."""

import logging
import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from mimicdp.config.data import DataSettings, Task
from mimicdp.config.sources import ITEM_MAP
from mimicdp.data.buckets import Buckets
from mimicdp.data.cohort import Cohort, Funnel, Purpose, no_labels, stay_table
from mimicdp.data.download import fetch
from mimicdp.data.locations import data_location, downloads, resources_location
from mimicdp.data.mimic import cohort, diagnoses, published
from mimicdp.data.mimic.editions import EDITIONS, MIMIC_III, Edition
from mimicdp.data.mimic.episodes import summarise
from mimicdp.data.mimic.laboratory import check_laboratory_items
from mimicdp.data.mimic.resources import Item, read_items, read_resources
from mimicdp.data.mimic.scan import scan_events
from mimicdp.data.mimic.tables import Tables, open_tables, read_small_tables, whole
from mimicdp.data.reading.query import Connection, connect
from mimicdp.data.windows import Summary
from mimicdp.data.workspace import Workspace

logger = logging.getLogger(__name__)

PATIENTS_PER_BUCKET = 500
_OBSERVED = "has a value during the period"


def read(settings: DataSettings, workspace: Workspace, purpose: Purpose) -> Cohort:
    if not purpose.labelled:
        return _without_labels(settings, workspace)
    folders = data_location(settings), resources_location(settings)
    return read_folder(*folders, settings.task, workspace, _edition(settings))


def read_folder(
    folder: Path,
    resources_dir: Path,
    task: Task,
    workspace: Workspace,
    edition: Edition = MIMIC_III,
) -> Cohort:
    tables = open_tables(folder, edition, small := edition.small_tables(labelled=True))
    # Only the phenotypes need the ICD-10 groups.
    grouped = edition.has_icd10 and task == "phenotyping"
    resources = read_resources(resources_dir, replace(edition, has_icd10=grouped))
    check_laboratory_items(folder, edition, resources.items)
    funnel = Funnel(folder)
    with _connect(workspace) as db:
        frames = read_small_tables(db, tables, small)
        for name in ("D_ICD_DIAGNOSES", "DIAGNOSES_ICD"):
            path = whole(tables[name]).path
            diagnoses.check_codes(path, frames[name], resources.phenotypes, edition)
        stays = cohort.select_cohort(frames, edition, task, funnel)
        phenotypes, diagnosed, unused = diagnoses.phenotype_labels(
            stays, frames, resources.phenotypes, edition
        )
        kept = cohort.long_enough(stays, task, funnel) & diagnosed
        funnel.record("has a diagnosis in the dictionary", int(kept.sum()))
        summary, dropped, rows = _observe(db, tables, edition, stays, resources.items, workspace)
    stays = funnel.keep(stays, _OBSERVED, kept := kept & summary.observed)
    if task == "mortality":
        labels = edition.died(stays).to_frame(published.MORTALITY_LABEL)
    else:
        labels = pd.DataFrame(phenotypes[kept], columns=resources.phenotypes.names)
    listed = _listed(stays, cohort.splits(stays, resources))
    rows |= {name: len(frame) for name, frame in frames.items()}
    counts = {f"{name} rows": count for name, count in rows.items()} | resources.counts
    if not grouped:
        del counts["ICD-10 codes"]
    if synthetic := (folder / published.MARKER).exists():
        name = published.SYNTHETIC_NAME
    elif edition is MIMIC_III:
        name = published.release_name(counts, listed, labels, task)
    else:
        name = published.mimic_iv_name(counts, summary.counts(published.CHARTED)[kept])
    return Cohort(
        name,
        listed,
        summary.features[kept],
        summary.columns,
        labels.to_numpy(np.int8),
        list(labels.columns),
        funnel,
        Counter({**dropped, **unused}),
        summary.series().only(kept),
        synthetic=synthetic,
        groups=cohort.subgroups(stays),
        ids=_ids(stays, edition),
        identified_by="patient",
    )


def _without_labels(settings: DataSettings, workspace: Workspace) -> Cohort:
    """The stays to which the cohort's rules apply, whether or not they have a diagnosis."""
    folder, edition = data_location(settings), _edition(settings)
    tables = open_tables(folder, edition, small := edition.small_tables(labelled=False))
    for download in downloads(settings):
        if download.path.stem == ITEM_MAP:
            fetch(download)
    items, funnel = read_items(resources_location(settings), edition), Funnel(folder)
    check_laboratory_items(folder, edition, items)
    with _connect(workspace) as db:
        frames = read_small_tables(db, tables, small)
        stays = cohort.select_cohort(frames, edition, settings.task, funnel)
        kept = cohort.long_enough(stays, settings.task, funnel)
        summary, *_ = _observe(db, tables, edition, stays, items, workspace)
    stays = funnel.keep(stays, _OBSERVED, kept := kept & summary.observed)
    if failed := [f"{step} ({removed:,})" for step, removed, _ in funnel.steps if removed]:
        logger.warning("Stays that fail these rules are not scored: %s.", "; ".join(failed))
    return Cohort(
        edition.name,
        _listed(stays, ""),
        summary.features[kept],
        summary.columns,
        no_labels(len(stays)),
        [],
        funnel,
        series=summary.series().only(kept),
        ids=_ids(stays, edition),
        identified_by="patient",
    )


def _ids(stays: pd.DataFrame, edition: Edition) -> dict[str, np.ndarray]:
    """The benchmark numbers a patient's episodes, so its names differ between two extracts."""
    stay_id = "icustay_id" if edition is MIMIC_III else "stay_id"
    return {stay_id: stays["icustay_id"].to_numpy(), "subject_id": stays["subject_id"].to_numpy()}


def _edition(settings: DataSettings) -> Edition:
    return next(each for each in EDITIONS if settings.source.startswith(each.source))


def _connect(workspace: Workspace) -> Connection:
    # The other half of the memory is for Python: one bucket, the features and the series.
    return connect(workspace.folder / "spill", workspace.threads, workspace.memory_mb // 2)


def _observe(
    db: Connection,
    tables: Tables,
    edition: Edition,
    stays: pd.DataFrame,
    items: Mapping[int, Item],
    workspace: Workspace,
) -> tuple[Summary, Counter[str], dict[str, int]]:
    """Features, dropped values and each event table's rows. `stays` must include those that
    are dropped later, as their events are on the patient's timeline."""
    count = math.ceil(stays["subject_id"].nunique() / PATIENTS_PER_BUCKET)
    buckets = Buckets.in_folder(workspace.folder, count)
    rows = scan_events(db, tables, edition, items, buckets)
    return *summarise(db, stays, items, buckets.read("Features"), edition), rows


def _listed(stays: pd.DataFrame, split: object) -> pd.DataFrame:
    hours = stays["period_length"].round(6)
    return stay_table(stays["stay"], split, patient=stays["subject_id"], period_length=hours)
