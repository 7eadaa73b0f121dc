"""The keys that say which data to use and where it is."""

import codecs
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Discriminator, Field, Tag, model_validator

from mimicdp.config.base import Section, as_list
from mimicdp.config.sources import SOURCES

SourceName = Literal[*SOURCES]  # type: ignore[valid-type]
Task = Literal["phenotyping", "mortality"]


def _refuse_unquoted(value: object) -> object:
    if isinstance(value, str):
        return value
    raise ValueError(
        f"YAML reads this as {value!r}, and not as text. Quote it as it stands in the file, "
        'as in "428", "042" or "no"'
    )


def _number_as_text(value: object) -> object:
    return str(value) if type(value) in (int, float) else value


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


def _form(value: object) -> str:
    return "by_column" if isinstance(value, Mapping) else "list"


Text = Annotated[str, BeforeValidator(_refuse_unquoted)]
Names = Annotated[tuple[Text, ...], BeforeValidator(as_list)]
Cells = Annotated[
    tuple[Annotated[Text, BeforeValidator(_number_as_text)], ...], BeforeValidator(as_list)
]
# The same cell values for every column, or a list for each column that is named.
CellsByColumn = Annotated[
    Annotated[Cells, Tag("list")] | Annotated[dict[Text, Cells], Tag("by_column")],
    Discriminator(_form),
]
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
    id: Text | None = None
    patient: Text | None = None
    split: Text | None = None
    categorical: Names = ()
    ignore: Names = ()
    missing: CellsByColumn | None = None  # unset: NA, NaN, NULL and the like
    positive: CellsByColumn | None = None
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
