"""The rows of a release, read so that none depends on another, and those that are held out.

The stored data set is of no use here: its columns, its name and its split follow from all rows.
"""

import hashlib
import logging
import os
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from mimicdp.config.data import DataSettings, TableSettings
from mimicdp.config.description import Reading
from mimicdp.config.settings import Settings
from mimicdp.config.sources import SOURCES
from mimicdp.core.errors import InputError
from mimicdp.data import build, download, locations
from mimicdp.data.extract import Extract, Workspace
from mimicdp.data.sources.table import indicators, read_declared
from mimicdp.data.sources.table.doubts import PATIENT_NAME
from mimicdp.model.model import nearest_existing
from mimicdp.training.additive.recipe import Rows

logger = logging.getLogger(__name__)

MAX_THREADS, MEMORY_MB = 8, 4000
DEVELOPMENT_DATA = "physionet2012"


@dataclass(frozen=True)
class Cohort:
    # These follow from the config and the header.
    name: str
    synthetic: bool
    reading: Reading
    numeric: Sequence[str]
    label_names: Sequence[str]
    # These have an entry for each row.
    numbers: np.ndarray
    categories: Mapping[str, pd.Series]
    labels: np.ndarray
    patient: np.ndarray | None
    stay: np.ndarray | None  # never a row number, which a removal would shift
    declared_test: np.ndarray | None

    @property
    def owners(self) -> np.ndarray:
        """Equal numbers for the rows of one patient."""
        if self.patient is None:
            return np.arange(len(self.labels))
        return pd.factorize(self.patient)[0]

    def rows(self, categories: Mapping[str, Sequence[str]]) -> Rows:
        flags = [f"{column}={each}" for column in categories for each in categories[column]]
        columns = [indicators(self.categories[name], each) for name, each in categories.items()]
        features = np.vstack([self.numbers.T, *(each.T for each in columns)]).T
        names, owners = [*self.numeric, *flags], self.owners
        if self.reading.source != "table":
            flags = [name for name in names if "=" in name]
        return Rows(features, names, self.labels, np.bincount(owners)[owners], set(flags))

    def only(self, kept: np.ndarray) -> "Cohort":
        return replace(
            self,
            numbers=self.numbers.T[:, kept].T,
            categories={name: column[kept] for name, column in self.categories.items()},
            labels=self.labels[kept],
            patient=None if self.patient is None else self.patient[kept],
            stay=None,
            declared_test=None,
        )


def read_cohort(settings: Settings) -> tuple[Cohort, Cohort]:
    """The rows to train on, and those to test on."""
    locations.check_source(settings)
    if settings.source == "table":
        cohort = table_cohort(locations.data_location(settings), settings.table)
    else:
        cohort = _source_cohort(settings, _extract(settings, settings.results_dir))
    name = settings.dataset_name or cohort.name
    if settings.source == DEVELOPMENT_DATA:
        name += " (development data: the method's settings were chosen on it)"
    cohort = replace(cohort, name=name)
    test = held_out(cohort, settings.release.test_share)
    return cohort.only(~test), cohort.only(test)


def held_out(cohort: Cohort, share: float) -> np.ndarray:
    """Each patient's place is settled without regard to the others."""
    if cohort.declared_test is not None:
        return cohort.declared_test
    ids = cohort.stay if cohort.patient is None else cohort.patient
    if ids is None:  # a hash of the values would send all equal rows one way, so each tosses a coin
        return np.random.default_rng().random(len(cohort.labels)) < share
    hashes = [int.from_bytes(hashlib.sha256(name.encode()).digest()[:6]) for name in ids]
    return np.array(hashes) / 2**48 >= 1 - share


def table_cohort(source: Path | pd.DataFrame, options: TableSettings) -> Cohort:
    table = read_declared(source, options)
    for name in [*table.numeric, *table.categories]:
        if PATIENT_NAME.fullmatch(name):
            logger.warning(
                "The column %r is used as a feature. If it holds patient ids, name it as the "
                "patient column, or the guarantee is for a row and not for a patient.",
                name,
            )
    return Cohort(
        name="table",
        synthetic=False,
        reading=Reading(table=options.model_copy(update={"decimal": options.decimal or "."})),
        numeric=table.numeric,
        label_names=options.labels,
        numbers=table.numbers,
        categories=table.categories,
        labels=table.labels,
        patient=table.patient,
        stay=table.stay if options.id else None,
        declared_test=None if table.split is None else table.split == "test",
    )


def _source_cohort(settings: DataSettings, found: Extract) -> Cohort:
    if found.kind != "multilabel":
        raise InputError(
            f"A release predicts 0/1 labels from a table, and source: {settings.source} has images."
        )
    source, stays = SOURCES[settings.source], found.stays
    return Cohort(
        name=settings.source,
        synthetic=found.synthetic,
        reading=Reading(source=settings.source, task=settings.task, table=found.table),
        numeric=found.feature_names,
        label_names=found.label_names,
        numbers=found.features,
        categories={},
        labels=found.labels.astype(np.float32),
        patient=stays["patient"].to_numpy() if source.has_patients else None,
        stay=stays["stay"].to_numpy(),
        declared_test=(stays["split"] == "test").to_numpy() if source.declares_test else None,
    )


def _extract(settings: DataSettings, results: Path) -> Extract:
    for each in locations.downloads(settings):
        download.fetch(each)
    # Scratch files hold patients' records, so they belong where the results do.
    with tempfile.TemporaryDirectory(prefix=".release-", dir=nearest_existing(results)) as scratch:
        threads = min(os.cpu_count() or 1, MAX_THREADS)
        return build.extract(settings, Workspace(Path(scratch), threads, MEMORY_MB))
