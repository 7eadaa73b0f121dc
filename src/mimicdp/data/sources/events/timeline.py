"""When each sample is predicted, and so which events it may use."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mimicdp.data.sources.events.ranges import positions, search

FOREVER = 2**61  # microseconds: more than any record spans, and safe to subtract


@dataclass(frozen=True)
class Timeline:
    """A record is all the events of one id: a patient's, or one stay's. Records count from 0."""

    record: np.ndarray  # of each sample
    time: np.ndarray  # of each sample's prediction, in microseconds
    patient: np.ndarray  # of each record, as a number from 0
    lookback: int = FOREVER

    def only(self, kept: np.ndarray) -> "Timeline":
        return replace(self, record=self.record[kept], time=self.time[kept])

    @cached_property
    def samples_per_record(self) -> np.ndarray:
        return np.bincount(self.record, minlength=len(self.patient))

    @cached_property
    def _order(self) -> np.ndarray:
        return np.lexsort((self.time, self.record))

    @cached_property
    def _starts(self) -> np.ndarray:
        return np.cumsum(self.samples_per_record) - self.samples_per_record

    @cached_property
    def _sorted_time(self) -> np.ndarray:
        return self.time[self._order]

    def samples_of(self, record: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The samples of each of these records in turn, and each one's position in `record`."""
        places, owner = positions(self._starts[record], self.samples_per_record[record])
        return self._order[places], owner

    def uses(self, record: np.ndarray, time: np.ndarray) -> np.ndarray:
        """Whether each event lies in the window of some sample of its record."""
        start = self._starts[record]
        stop = start + self.samples_per_record[record]
        following = search(self._sorted_time, start, stop, time - 1)
        wait = self._sorted_time.take(following, mode="clip") - time
        return (following < stop) & (wait <= self.lookback)
