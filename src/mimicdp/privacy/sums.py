"""Sums over patients, each with the most that one patient can move it.

A patient's rows share one allowance. The terms are whole numbers, rounded towards zero, and their
totals stay below 2**53. So floating point adds them exactly and in any order, and the
sensitivities hold for the computed sums and not only for ideal ones.

What is computed for a row before a sum does not depend on where the row stands. Matrix products
are of whole numbers, and so exact. All else is done value by value, or in the order of one
patient's rows.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

ALLOWANCE = 2**29  # one patient's largest contribution, in steps of the grid
# Rounding in the shares of a patient's rows can add up to one step, and all other rounding to less.
SENSITIVITY = ALLOWANCE + 2
MAX_ROWS = 2**53 // SENSITIVITY
LARGEST = np.iinfo(np.int16).max  # of a vector's entries
WEIGHT_BITS = 22  # with 15 bits for an entry, this keeps a product of 65,536 terms exact
BLOCK_ROWS = 1024


@dataclass(frozen=True)
class Sum:
    """`values` and their L2 `sensitivity` are in steps of a grid, with ALLOWANCE steps to 1."""

    values: np.ndarray
    sensitivity: int


@dataclass(frozen=True, eq=False)
class Patients:
    """Who owns each row. A patient with more than `cap` rows counts as much as `cap` rows do."""

    owners: np.ndarray  # numbers from 0
    cap: int = 1

    @cached_property
    def shares(self) -> np.ndarray:
        """Each row's share of its patient's allowance."""
        return 1 / np.maximum(np.bincount(self.owners)[self.owners], self.cap)

    def totals(self, values: np.ndarray) -> np.ndarray:
        """The sum of each patient's values."""
        return np.bincount(self.owners, values)


def histogram(bins: np.ndarray, count: int) -> Sum:
    """How many patients are in each of `count` bins. `bins` holds each patient's, or -1."""
    return Sum(np.bincount(bins + 1, minlength=count + 1)[1:] * float(ALLOWANCE), ALLOWANCE)


def histograms(columns: Iterable[np.ndarray], count: int, patients: Patients) -> Sum:
    """Columns x bins, in units of `patients.cap` rows. A column holds each row's bin, or -1."""
    counts = _weighted_counts(columns, count, ALLOWANCE * patients.shares)
    return Sum(counts, math.isqrt(len(counts) * SENSITIVITY**2) + 1)


def profiles(columns: Iterable[np.ndarray], count: int, patients: Patients) -> Sum:
    """Like `histograms`, for when only the shape matters.

    A row that has a bin in m columns weighs 1 / sqrt(m). So columns that are seldom filled add
    little to each other's noise.
    """
    bins = [column.astype(np.int16) for column in columns]
    filled = np.maximum(sum(column >= 0 for column in bins), 1)
    weights = ALLOWANCE * patients.shares / np.sqrt(filled)
    return Sum(_weighted_counts(bins, count, weights), SENSITIVITY)


def _weighted_counts(columns: Iterable[np.ndarray], count: int, weights: np.ndarray) -> np.ndarray:
    whole = np.floor(weights)
    return np.array([np.bincount(column + 1, whole, count + 1)[1:] for column in columns])


def whole_numbers(values: np.ndarray) -> np.ndarray:
    """The nearest numbers that a vector can hold."""
    return np.rint(values).clip(-LARGEST, LARGEST).astype(np.int16)


@dataclass(frozen=True, eq=False)
class Vectors:
    """A vector of 16-bit whole numbers for each row, in a dense or sparse array."""

    values: Any
    patients: Patients

    @classmethod
    def ones(cls, patients: Patients) -> "Vectors":
        return cls(np.ones((len(patients.owners), 1), np.int16), patients)

    @property
    def width(self) -> int:
        return self.values.shape[1]

    @cached_property
    def squared_norms(self) -> np.ndarray:
        return np.concatenate([(block * block).sum(axis=1) for _, block in self._blocks()])

    def loads(self, factors: np.ndarray, bound: float) -> np.ndarray:
        """The share of their allowance that each patient uses in `clipped_sum`, from 0 to 1."""
        return self._loads(self._norms(factors), bound)

    def clipped_sum(self, factors: np.ndarray, bound: float, load: float = 1.0) -> Sum:
        """The sum of each vector's outer product with its `factors`, which are whole numbers too.

        Each product is clipped to norm `bound`. A patient's products are then clipped together, to
        `load` times the most that they could come to. The unit is bound * load * patients.cap.
        """
        norms = self._norms(factors)
        if load < 1:
            load = np.maximum(self._loads(norms, bound), load)[self.patients.owners]
        shrinking = ALLOWANCE * self.patients.shares / (np.maximum(norms, bound) * load)
        total = np.zeros((self.width, factors.shape[1]))
        for rows, block in self._blocks():
            total += block.T @ np.trunc(factors[rows] * shrinking[rows, None])
        return Sum(total, SENSITIVITY)

    def times(self, weights: np.ndarray) -> np.ndarray:
        """Each vector times a matrix of weights, which are rounded so that it is exact."""
        return np.concatenate(list(self._products(weights)))

    def mapped(self, matrix: np.ndarray) -> "Vectors":
        """The vectors times a matrix, rounded to whole numbers again."""
        blocks = [whole_numbers(block) for block in self._products(matrix)]
        return Vectors(np.concatenate(blocks), self.patients)

    def _products(self, weights: np.ndarray) -> Iterator[np.ndarray]:
        steps = 2.0 ** (np.frexp(np.abs(weights).max(axis=0))[1] - WEIGHT_BITS)
        rounded = np.rint(weights / steps) * steps
        return (block @ rounded for _, block in self._blocks())

    def _norms(self, factors: np.ndarray) -> np.ndarray:
        return np.sqrt(self.squared_norms * np.einsum("ij,ij->i", factors, factors, dtype=float))

    def _loads(self, norms: np.ndarray, bound: float) -> np.ndarray:
        return self.patients.totals(self.patients.shares * np.minimum(norms / bound, 1))

    def _blocks(self) -> Iterator[tuple[slice, Any]]:
        """The vectors are kept in 16 bits, and widened a few at a time."""
        for start in range(0, max(self.values.shape[0], 1), BLOCK_ROWS):
            rows = slice(start, start + BLOCK_ROWS)
            yield rows, self.values[rows].astype(np.float64)
