"""Some rows' names and cells -> events, each of one kind of variable."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from mimicdp.data.reading import cells
from mimicdp.data.reading.columns import INFINITE, category_name, read_categories
from mimicdp.data.reading.sheet import Sheet
from mimicdp.data.sources.events.stored import BIRTH_NUMBER, EventRows, Scanned, Word
from mimicdp.data.sources.events.times import Form
from mimicdp.data.sources.events.variables import KINDS, TIMED, WORD_MARK, plain


class Piece(NamedTuple):
    """Some rows of the events, with what is known of each before its values are read."""

    sheet: Sheet
    record: np.ndarray  # -1 if the patient has no sample
    time: np.ndarray
    form: np.ndarray
    usable: np.ndarray  # by some sample
    decimal: str


class RowNames(NamedTuple):
    """The different names of variables, and each row's position among them."""

    names: Sequence[str]
    categorical: np.ndarray  # for each name
    places: np.ndarray


@dataclass(frozen=True)
class ValueReader:
    found: Scanned
    missing: Sequence[str]
    is_wide: bool

    def events(
        self, piece: Piece, column: str | None, named: RowNames, kept: np.ndarray
    ) -> EventRows:
        """The kept rows as events, with their values from `column`."""
        at = np.flatnonzero(kept)
        named = named._replace(places=named.places[at])
        numbers = np.zeros(len(named.names), np.int32)
        for place in np.flatnonzero(np.bincount(named.places)).tolist():
            numbers[place] = self.found.number_of(named.names[place])
        name, value = numbers[named.places], np.full(len(at), np.nan, np.float32)
        if column:
            value, worded = self._numbers(piece, column, named, at)
            if len(worded):
                words = named._replace(places=named.places[worded])
                name[worded] = self._words(piece.sheet, column, words, at[worded])
        no_value, form = np.isnan(value), piece.form[at]
        timeless, birth = form == Form.BLANK, name == BIRTH_NUMBER
        kind = np.where(birth, KINDS.index("birth"), no_value + np.int32(len(TIMED)) * timeless)
        events = EventRows(piece.record[at], name * len(KINDS) + kind, piece.time[at], value)
        # In a wide table, a missing value is no event. In a long one, it makes the row a code.
        void = (no_value & (name == numbers[0])) if self.is_wide else (birth & timeless)
        if void.any():
            events, form = events.take(~void), form[~void]
        self.found.tally(events, form == Form.DATE)
        return events

    def _numbers(
        self, piece: Piece, column: str, named: RowNames, at: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The values of the rows `at`, and the positions among them of those that are words."""
        sheet = piece.sheet
        cell = sheet[column] if len(at) == sheet.rows else sheet[column].take(at)
        value, is_word = cells.parse_numbers(cell, piece.decimal, self.missing, letters=False)
        if (is_word := is_word | named.categorical[named.places]).any():
            value = np.where(is_word, np.nan, value)
        if (infinite := np.abs(value) > cells.FLOAT32_MAX).any():
            sheet.refuse(column, np.isin(np.arange(sheet.rows), at[infinite]), INFINITE)
            sheet.check()
        return value.astype(np.float32), np.flatnonzero(is_word)

    def _words(self, sheet: Sheet, column: str, named: RowNames, at: np.ndarray) -> np.ndarray:
        """The number of the code that each row's word makes, such as rhythm//sinus."""
        text = Sheet.of("", [(column, sheet[column].take(at))]).text(column)
        words = read_categories(text, [*cells.MISSING, *self.missing]).array
        pairs = named.places.astype(np.int64) * (len(words.categories) + 1) + words.codes + 1
        _, firsts, inverse = np.unique(pairs, return_index=True, return_inverse=True)
        numbers = np.empty(len(firsts), np.int32)
        for pair in np.argsort(firsts):
            name, word = named.names[named.places[firsts[pair]]], words[firsts[pair]]
            if not pd.isna(word):
                place = f"{sheet.origin}, {sheet.place(at[firsts[pair]])}"
                self.found.words.setdefault(plain(name), Word(place, word))
                name += WORD_MARK + plain(category_name(word)).replace(WORD_MARK, "/")
            numbers[pair] = self.found.number_of(name)
        return numbers[inverse]
