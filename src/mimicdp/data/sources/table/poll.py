"""Guesses that no single patient can swing.

What `mimicdp init` writes into a config shapes a released model, outside its epsilon. So each
question about the values is asked as a margin that one patient moves by at most 1, however many
rows they have. A margin just below 0 is noted as close, and leaves the guess to the user. If two
tables differ in one patient and no margin is close, both therefore get the same answers.
"""

from dataclasses import dataclass

import numpy as np

from mimicdp.data.checks import MANY_PATIENTS, count_patients

CLOSE = 2


@dataclass
class Poll:
    owners: np.ndarray  # a number from 0 for each row, equal for the rows of one patient
    close: bool = False  # whether any answer so far was

    def reaches(self, margin: float) -> bool:
        self.close |= -CLOSE <= margin < 0
        return margin >= 0

    def many(self, rows: np.ndarray) -> bool:
        """Whether many patients have one of these rows."""
        return self.reaches(self.above_many(rows))

    def above_many(self, rows: np.ndarray) -> int:
        return self.count(rows) - MANY_PATIENTS

    def count(self, rows: np.ndarray) -> int:
        return count_patients(self.owners, rows)

    def firsts(self, rows: np.ndarray) -> np.ndarray:
        """The position of each patient's first among these rows."""
        places = np.flatnonzero(rows)
        return places[np.unique(self.owners[places], return_index=True)[1]]
