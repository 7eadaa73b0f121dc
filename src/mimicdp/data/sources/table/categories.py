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
from mimicdp.data.reading.layout import key

_ZERO_FRACTION = re.compile(r"^(\d+)[.,]0{1,2}$", re.ASCII)
# Data ids depend on the pattern above, which names the features. This one only matches cells.
_SIGNED_ZERO_FRACTION = re.compile(r"^(-?\d+)[.,]0{1,2}$", re.ASCII)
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
    return {
        key(name): found_in(read_categories(pa.chunked_array([list(values)]), missing=()))
        for name, values in declared.items()
    }


def read_categories(column: pa.ChunkedArray, missing: Sequence[str] | None) -> pd.Series:
    """Text in lower case, and NaN where missing. `missing` takes the place of NA and its like."""
    encoded = column.fill_null("").combine_chunks().dictionary_encode()
    text = pc.utf8_trim_whitespace(pc.utf8_normalize(encoded.dictionary, "NFKC"))
    words = pd.Series(pc.utf8_lower(text).to_pylist(), dtype=object)
    if missing is None:
        absent = pc.is_in(text, pa.array(cells.MISSING)).to_numpy(zero_copy_only=False)
    else:
        numbers = [value for value in map(cells.mark_value, missing) if not np.isnan(value)]
        absent = words.isin(["", *map(_plain, missing)])
        absent |= words.map(cells.mark_value).isin(numbers)
    distinct = pd.Categorical(words.mask(absent))
    return pd.Series(distinct.take(encoded.indices.to_numpy()))


def _plain(text: str) -> str:
    return pc.utf8_lower(pc.utf8_trim_whitespace(pc.utf8_normalize(text, "NFKC"))).as_py()


def category_name(text: str) -> str:
    """Programs write the code 1 as 1.0 in a column that has gaps."""
    return _SIGNED_ZERO_FRACTION.sub(r"\1", _plain(text))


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
