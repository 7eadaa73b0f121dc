"""The events as they are kept between the scan and the features."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from mimicdp.config.events import Kind
from mimicdp.core.errors import InputError
from mimicdp.data.buckets import Buckets
from mimicdp.data.sources.events.variables import BIRTH, KINDS, TIMED, Variable, plain

MAX_NAMES = 1_000_000
BIRTH_NUMBER = 0
# An event counts as a code whether or not it has a value.
_COUNTS_AS: dict[Kind, Kind] = {"numeric": "code", "fixed_number": "fixed_code"}


class EventRows(NamedTuple):
    record: np.ndarray
    variable: np.ndarray  # the number of the name, times the number of KINDS, plus that of the kind
    time: np.ndarray
    value: np.ndarray

    @classmethod
    def of(cls, table: pa.Table) -> "EventRows":
        return cls(*(column.to_numpy() for column in table.columns))

    def take(self, rows: np.ndarray) -> "EventRows":
        return EventRows(*(column[rows] for column in self))


class Word(NamedTuple):
    place: str
    text: str


@dataclass
class Scanned:
    """The events that samples may use, and what the checks need to know of them."""

    buckets: Buckets
    has_events: np.ndarray  # for each record
    names: dict[str, int] = field(default_factory=lambda: {BIRTH: BIRTH_NUMBER})
    fixed: list[EventRows] = field(default_factory=list)  # these are in the buckets too
    counts: Counter[int] = field(default_factory=Counter)  # of events, by variable
    dated: Counter[int] = field(default_factory=Counter)  # of those without a time of day
    words: dict[str, Word] = field(default_factory=dict)  # the first among each name's values
    dropped: Counter[str] = field(default_factory=Counter)

    def number_of(self, name: str) -> int:
        if len(self.names) > MAX_NAMES:
            raise InputError(
                f"The events have more than the limit of {MAX_NAMES:,} different variables and "
                "words. List any free text in events.ignore, or declare events.variables."
            )
        return self.names.setdefault(name, len(self.names))

    def slots(self, variables: Sequence[Variable]) -> np.ndarray:
        """For each stored variable, its position among these, or -1.

        A name that is not among them in its own spelling may be in another case of letters.
        """
        exact = {each: place for place, each in enumerate(variables)}
        loose = {Variable(plain(name), kind): place for (name, kind), place in exact.items()}
        keys, slots = {name for name, _ in loose}, np.full((len(self.names), len(KINDS)), -1)
        for name, number in self.names.items():
            for column, kind in enumerate(KINDS if plain(name) in keys else ()):
                kinds = (kind, _COUNTS_AS.get(kind, kind))
                places = [exact.get(Variable(name, each)) for each in kinds]
                places += [loose.get(Variable(plain(name), each)) for each in kinds]
                slots[number, column] = next((at for at in places if at is not None), -1)
        return slots.ravel()

    def count_others(self, variables: Sequence[Variable]) -> int:
        """How many of the stored events belong to none of these variables."""
        slots = self.slots(variables)
        return sum(count for variable, count in self.counts.items() if slots[variable] < 0)

    def tally(self, events: EventRows, dated: np.ndarray) -> None:
        """Count the events, of which the `dated` have no time of day, and keep the fixed ones."""
        counts = np.bincount(events.variable)
        self.counts.update({int(each): int(counts[each]) for each in np.flatnonzero(counts)})
        self.dated.update(events.variable[dated].tolist())
        fixed = np.arange(len(counts)) % len(KINDS) >= len(TIMED)
        if counts[fixed].any():
            self.fixed.append(events.take(fixed[events.variable]))
