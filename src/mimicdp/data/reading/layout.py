"""What is known of a table before its rows are read: its columns and its dialect."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from mimicdp.config.fields import MAX_TITLE_LINES
from mimicdp.core.errors import InputError

MAX_LINE_LENGTH = 1_000_000
MAX_COLUMNS = 10_000


def key(name: str) -> str:
    """A column's name without regard to case, padding or the mark between its words."""
    return re.sub(
        r"[\s_]+", "_", unicodedata.normalize("NFC", name).strip().lstrip("\ufeff")
    ).casefold()


@dataclass(frozen=True)
class Dialect:
    """How a text table is written. Given this, each row can be read without any other."""

    encoding: str | None  # see open_text
    delimiter: str
    header_line: int
    lines_before_rows: int
    fields: int  # in every row. Those that the header does not name are a row name, or empty
    row_names: bool = False
    # Whether the other choice of row_names would fit the rows too, or even fit them as well.
    other_reading: Literal["impossible", "possible", "as likely"] = "impossible"


@dataclass(frozen=True)
class TableFile:
    """A file whose header is known. `columns` holds keys. A Parquet file has no dialect."""

    path: Path
    columns: tuple[str, ...]
    dialect: Dialect | None = None

    @property
    def delimiter(self) -> str | None:
        return self.dialect.delimiter if self.dialect else None

    @property
    def named_columns(self) -> int:
        """How many columns there are, up to the last one that has a name."""
        return max((place for place, name in enumerate(self.columns, 1) if name), default=0)

    def missing(self, names: Sequence[str]) -> list[str]:
        present = set(self.columns)
        return [name for name in names if key(name) not in present]

    def require(self, names: Sequence[str]) -> None:
        """Refuse a file that lacks one of these columns, or whose columns may be shifted."""
        if self.dialect and self.dialect.row_names and self.dialect.other_reading == "as likely":
            raise InputError(
                f"{self.path}: its rows have more fields than its header. If they start with a "
                "name, as R writes them, save the table again with row.names = FALSE."
            )
        if missing := self.missing(names):
            raise InputError(
                f"{self.path} has no column named {', '.join(map(repr, missing))}. Check that it "
                f"is the right file, with a header in its first {MAX_TITLE_LINES} lines."
            )
        counts = Counter(self.columns)
        for name in names:
            if counts[key(name)] > 1:
                raise InputError(f"{self.path} has two columns named {name!r}. Remove one.")


def refuse_long_line(path: Path, line: str) -> None:
    if len(line) > MAX_LINE_LENGTH:
        raise InputError(
            f"{path} has a line longer than the limit of {MAX_LINE_LENGTH:,} characters. "
            "Check that it is a CSV file."
        )
