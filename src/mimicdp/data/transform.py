"""From raw features to standard scores.

Research fits a Transform here, in the clear. A release fits one through its ledger, in
mimicdp.data.private.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mimicdp.core.columns import Column

NO_LIMIT = 1e12  # it only keeps squared norms finite in 32 bits
BLOCK_ROWS = 1024


@dataclass(frozen=True, eq=False)
class Transform:
    """A score is (value - centre) * factor, kept within the limit. Each array has one per column.

    A logarithmic column enters as log(1 + value). A factor of 0 leaves a column out.
    """

    columns: Sequence[Column]
    centre: np.ndarray
    factor: np.ndarray
    limit: np.ndarray
    logarithmic: np.ndarray

    @classmethod
    def linear(
        cls, columns: Sequence[Column], centre: np.ndarray, factor: np.ndarray
    ) -> "Transform":
        count = len(centre)
        return cls(columns, centre, factor, np.full(count, NO_LIMIT), np.zeros(count, bool))

    @classmethod
    def fit(cls, columns: Sequence[Column], raw: np.ndarray) -> "Transform":
        """Standardise by the exact means and deviations. This is not private."""
        mean, factor = np.zeros(raw.shape[1]), np.zeros(raw.shape[1])
        for index, column in enumerate(raw.T):
            seen = column[~np.isnan(column)].astype(np.float64)
            if len(seen) and seen.min() < seen.max():
                mean[index] = seen.mean()
                # Imputed values count in the deviation, as they do in the benchmark.
                factor[index] = (np.square(seen - mean[index]).sum() / len(column)) ** -0.5
        return cls.linear(columns, mean, factor)

    def apply(self, raw: np.ndarray) -> np.ndarray:
        """All scores, in 32 bits. A missing value scores 0, as the centre does."""
        scores = np.empty(raw.shape, np.float32)
        for start in range(0, len(raw), BLOCK_ROWS):
            block = self._scores(raw[start : start + BLOCK_ROWS], slice(None))
            block[np.isnan(block)] = 0
            scores[start : start + BLOCK_ROWS] = block
        return scores

    def scores(self, raw: np.ndarray, index: int) -> np.ndarray:
        """One column's scores, in 64 bits, and NaN where its value is missing."""
        return self._scores(raw[:, index, None], slice(index, index + 1))[:, 0]

    def _scores(self, raw: np.ndarray, at: slice) -> np.ndarray:
        values = raw.astype(np.float64)
        if (logarithmic := self.logarithmic[at]).any():
            values[:, logarithmic] = np.log1p(values[:, logarithmic].clip(0))
        values -= self.centre[at]
        values *= self.factor[at]
        return values.clip(-self.limit[at], self.limit[at], out=values)
