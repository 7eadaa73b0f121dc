"""The keys that say which data to use and where it is."""

import codecs
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from mimicdp.config.base import Section
from mimicdp.config.sources import SOURCES

SourceName = Literal[*SOURCES]  # type: ignore[valid-type]
Task = Literal["phenotyping", "mortality"]


def _as_names(value: object) -> object:
    return [value] if isinstance(value, str) else value


def _not_blank(value: object) -> object:
    # Path("") is the working folder, which an unset shell variable must not select.
    if isinstance(value, str) and not value.strip():
        raise ValueError("the path is empty")
    return value


def _known_encoding(name: str) -> str:
    try:
        "".encode(name)
    except LookupError:
        raise ValueError(f"{name!r} is not an encoding; try utf-8 or cp1252") from None
    return codecs.lookup(name).name


Names = Annotated[tuple[str, ...], BeforeValidator(_as_names)]
UserPath = Annotated[Path, BeforeValidator(_not_blank), AfterValidator(Path.expanduser)]


class SyntheticSettings(Section):
    """The size of the generated hospital."""

    patients: int = Field(default=4000, ge=1, le=1_000_000)
    seed: int = Field(default=0, ge=0)
    rows_per_patient: int = Field(default=250, ge=50, le=100_000)
    gzip: bool = False


class TableSettings(Section):
    """The roles of the columns in a user's own table. Every other column is a feature."""

    labels: Names = ()
    id: str | None = None
    patient: str | None = None
    split: str | None = None
    categorical: Names = ()
    ignore: Names = ()
    decimal: Literal[".", ","] | None = None
    encoding: Annotated[str, AfterValidator(_known_encoding)] | None = None


class DataSettings(Section):
    source: SourceName = "mimic3"
    task: Task = "phenotyping"
    data_dir: UserPath | None = None
    resources_dir: UserPath | None = None
    downloads_dir: UserPath = Path("downloads")
    dataset_name: str | None = None
    synthetic: SyntheticSettings = SyntheticSettings()
    table: TableSettings = TableSettings()
    subgroups: Names | None = None  # unset: those that the source brings

    @model_validator(mode="after")
    def _check_source_keys(self) -> Self:
        if self.source == "table" and not self.table.labels:
            raise ValueError("source: table needs table.labels, the names of the 0/1 columns")
        if self.task == "mortality" and not SOURCES[self.source].has_mortality:
            raise ValueError(f"task: mortality does not apply to source: {self.source}")
        return self
