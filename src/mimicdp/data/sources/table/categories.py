"""Categories are text: case and padding do not matter, but the code 250.0 is not the code 250."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from mimicdp.core.columns import Column
from mimicdp.core.errors import InputError
from mimicdp.data.cohort import Cohort, Encoded
from mimicdp.data.reading import cells
from mimicdp.data.reading.columns import category_name, read_categories
from mimicdp.data.reading.layout import key

_ZERO_FRACTION = re.compile(cells.ZERO_FRACTION, re.ASCII)
_MAY_BE_A_CATEGORY = {"NA", "N/A", "n/a"}  # North America, or not applicable
MAX_CATEGORIES = 100


@dataclass(frozen=True)
class Categories:
    """The vocabulary of one categorical column."""

    name: str
    cells: pd.Series
    most_names: int = MAX_CATEGORIES
    votes_per_patient: int = 1

    def votes(self, owners: np.ndarray) -> dict[str, int]:
        """Each patient votes for the category in the first of their rows that has one."""
        first = self.cells.astype(object).groupby(owners).first().dropna().value_counts()
        votes = first.groupby(first.index.map(category_name)).sum()
        return {str(name): int(count) for name, count in votes.items()}

    def only(self, kept: np.ndarray) -> "Categories":
        return Categories(self.name, self.cells[kept])

    def encode(self, names: Sequence[str]) -> Encoded:
        columns = [Column.indicator(self.name, each) for each in names]
        return Encoded(indicators(self.cells, names), columns)


def declared_categories(
    declared: Mapping[str, Sequence[str]], cohort: Cohort
) -> dict[str, list[str]]:
    """The categories of `release.categories`, spelt as the reader spells cells."""
    for name, values in declared.items():
        if key(name) not in cohort.vocabularies:
            raise InputError(
                f"release.categories names {name!r}, which table.categorical lacks. Add it there."
            )
        if not 1 <= len(values) <= MAX_CATEGORIES:
            raise InputError(
                f"Column {name!r} has {len(values):,} declared categories, and needs from 1 to "
                f"{MAX_CATEGORIES}. Group them, or declare none to have them selected privately."
            )
    found = {
        key(name): found_in(read_categories(pa.chunked_array([list(values)]), missing=()))
        for name, values in declared.items()
    }
    for name in found.keys() - set(map(key, cohort.reading.table.confirmed)):
        if not cohort.vocabularies[name].encode(found[name]).features.any():
            raise InputError(
                f"No row has any of the categories that release.categories declares for {name!r}. "
                "Spell them as the table does. If the column is meant to be unused, list it in "
                "table.confirmed."
            )
    return found


def merged_as_missing(column: pa.ChunkedArray) -> bool:
    """Whether NA, which may be a category, would be merged with another mark of a missing value."""
    spellings = pc.utf8_trim_whitespace(pc.unique(column)).fill_null("").to_pylist()
    marks = set(spellings) & set(cells.MISSING)
    return len(marks) > 1 and bool(marks & _MAY_BE_A_CATEGORY)


def found_in(column: pd.Series) -> list[str]:
    """The column's categories. Those that differ only in zeros keep their zeros."""
    words = list(column.dropna().unique())
    twins = look_alikes(words)
    return sorted(word if word in twins else _ZERO_FRACTION.sub(r"\1", word) for word in words)


def look_alikes(words: Sequence[str]) -> set[str]:
    counts = Counter(_ZERO_FRACTION.sub(r"\1", word) for word in words)
    return {word for word in words if counts[_ZERO_FRACTION.sub(r"\1", word)] > 1}


def indicators(column: pd.Series, categories: Sequence[str]) -> np.ndarray:
    """A 0/1 column for each category. An empty cell is in none, and so is any other value."""
    exact = {word: place for place, word in enumerate(categories)}
    twins = look_alikes(categories)
    loose = {category_name(word): exact[word] for word in categories if word not in twins}
    codes, words = pd.factorize(column)
    places = [exact.get(word, loose.get(category_name(word), -1)) for word in words]
    return np.array([*places, -1])[codes][:, None] == np.arange(len(categories))
