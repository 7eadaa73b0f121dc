"""The keys that say which data to use and where it is."""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field, model_validator

from mimicdp.config.base import Section
from mimicdp.config.events import EventSettings
from mimicdp.config.fields import CellsByColumn, DialectSettings, Names, Text, UserPath
from mimicdp.config.sources import SOURCES

SourceName = Literal[*SOURCES]  # type: ignore[valid-type]
Task = Literal["phenotyping", "mortality"]
DUPLICATE_ROWS = "duplicate rows"  # the entry of table.confirmed that names no column


class SyntheticSettings(Section):
    """The size of the generated hospital."""

    patients: int = Field(default=4000, ge=1, le=1_000_000)
    seed: int = Field(default=0, ge=0)
    rows_per_patient: int = Field(default=250, ge=50, le=100_000)
    gzip: bool = False


class TableSettings(DialectSettings):
    """The roles of the columns in a user's own table. Every other column is a feature."""

    labels: Names = ()
    id: Text | None = None
    patient: Text | None = None
    split: Text | None = None
    categorical: Names = ()
    ignore: Names = ()
    missing: CellsByColumn | None = None  # unset: NA, NaN, NULL and the like
    positive: CellsByColumn | None = None
    # Columns that a check doubts, and that are meant as they are.
    confirmed: Names = ()
    # What `mimicdp init` could not decide. The table is refused until the user has.
    undecided: Names = ()


class DataSettings(Section):
    source: SourceName = "mimic3"
    task: Task = "phenotyping"
    data_dir: UserPath | None = None
    resources_dir: UserPath | None = None
    downloads_dir: UserPath = Path("downloads")
    dataset_name: str | None = None
    synthetic: SyntheticSettings = SyntheticSettings()
    table: TableSettings = TableSettings()
    events: EventSettings = EventSettings()
    subgroups: Names | None = None  # unset: those that the source brings

    @model_validator(mode="after")
    def _check_source_keys(self) -> Self:
        if self.source == "table" and not self.table.labels:
            raise ValueError("source: table needs table.labels, the names of the 0/1 columns")
        if self.source == "events" and not self.events.samples:
            raise ValueError("source: events needs events.samples, the table of what to predict")
        if self.task == "mortality" and not SOURCES[self.source].has_mortality:
            raise ValueError(f"task: mortality does not apply to source: {self.source}")
        return self
