"""The types of the keys that name files, columns and cells, and the keys of a file's dialect."""

import codecs
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Discriminator, Field, Tag

from mimicdp.config.base import Section, as_list

MAX_TITLE_LINES = 50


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


def _as_names(value: object) -> object:
    # Deleting the last item of a list leaves its key with no value.
    return () if value is None else as_list(value)


def _form(value: object) -> str:
    return "by_column" if isinstance(value, Mapping) else "list"


Text = Annotated[str, BeforeValidator(_refuse_unquoted)]
Names = Annotated[tuple[Text, ...], BeforeValidator(_as_names)]
Cells = Annotated[
    tuple[Annotated[Text, BeforeValidator(_number_as_text)], ...], BeforeValidator(as_list)
]
# The same cell values for every column, or a list for each column that is named.
CellsByColumn = Annotated[
    Annotated[Cells, Tag("list")] | Annotated[dict[Text, Cells], Tag("by_column")],
    Discriminator(_form),
]
UserPath = Annotated[Path, BeforeValidator(_not_blank), AfterValidator(Path.expanduser)]


class DialectSettings(Section):
    """How a text file is written. What is unset is found from the file."""

    encoding: Annotated[str, AfterValidator(_known_encoding)] | None = None
    delimiter: Literal[",", ";", "\t", "|"] | None = None
    header_line: int | None = Field(default=None, ge=1, le=MAX_TITLE_LINES)
    # Whether each row starts with a name for which the header has no field, as R writes it.
    row_names: bool | None = None
    decimal: Literal[".", ","] | None = None
