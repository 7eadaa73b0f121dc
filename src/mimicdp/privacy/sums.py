"""Sums over patients, each with the most that one patient can move it.

A patient with k rows gives each of them a k-th of their allowance. The terms are whole numbers,
rounded towards zero, and their totals stay below 2**53. So floating point adds them exactly and in
any order, and the sensitivities hold for the computed sums and not only for ideal ones.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

ALLOWANCE = 2**29  # one patient's largest contribution, in steps of the grid
MAX_ROWS = 2**53 // (ALLOWANCE + 1)


@dataclass(frozen=True)
class Sum:
    """`values` and their L2 `sensitivity` are in steps of a grid, with ALLOWANCE steps to 1."""

    values: np.ndarray
    sensitivity: int


def histograms(columns: Iterable[np.ndarray], bins: int, rows_of_patient: np.ndarray) -> Sum:
    """Columns x bins, in patients. A column holds each row's bin, or -1 for none."""
    weights = ALLOWANCE // rows_of_patient
    counts = np.array([np.bincount(column + 1, weights, bins + 1)[1:] for column in columns])
    return Sum(counts, math.isqrt(len(counts) * ALLOWANCE**2) + 1)


@dataclass(frozen=True)
class Vectors:
    """A vector of whole numbers for each row, in a dense or sparse array."""

    values: Any
    rows_of_patient: np.ndarray

    @cached_property
    def squared_norms(self) -> np.ndarray:
        return (self.values * self.values).sum(axis=1)

    def clipped_sum(self, factors: np.ndarray, bound: float) -> Sum:
        """The sum of each vector's outer product with its `factors`, clipped to norm `bound`.

        It is in units of `bound`. `factors` are whole numbers too, so that their norms are exact.
        """
        norms = np.sqrt(self.squared_norms * np.einsum("ij,ij->i", factors, factors))
        shrinking = ALLOWANCE / (np.maximum(norms, bound) * self.rows_of_patient)
        terms = np.trunc(factors * shrinking[:, None])
        # The added step is a million times the rounding error of `shrinking`.
        return Sum(self.values.T @ terms, ALLOWANCE + 1)

    def times(self, weights: np.ndarray) -> np.ndarray:
        """Rounding the weights makes the product exact, and so the same wherever a row stands."""
        step = 2.0 ** (np.frexp(np.abs(weights).max())[1] - 22)
        return self.values @ np.rint(weights / step) * step
