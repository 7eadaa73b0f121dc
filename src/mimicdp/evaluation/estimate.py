"""A score with its uncertainty, from resampled patients. Every interval of a model is made here."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from mimicdp.core.metrics import METRICS, RowMean
from mimicdp.evaluation.bootstrap import bootstrap, bootstrap_aucs, interval, whole_then_resampled
from mimicdp.evaluation.cache import NO_CACHE, Cache


@dataclass(frozen=True, eq=False)
class Estimate:
    """A statistic's value, and its value in each resample.

    Estimates from one `Resampler` share their resamples, so their differences are paired.
    """

    value: float
    draws: np.ndarray

    @classmethod
    def of(cls, value_then_draws: np.ndarray) -> "Estimate":
        return cls(float(value_then_draws[0]), value_then_draws[1:])

    @classmethod
    def mean(cls, estimates: Iterable["Estimate"]) -> "Estimate":
        values, draws = zip(*((each.value, each.draws) for each in estimates), strict=True)
        return cls(float(np.mean(values)), np.mean(draws, axis=0))

    def interval(self, alpha: float = 0.05) -> tuple[float, float]:
        return interval(self.draws, alpha)

    def with_interval(self) -> tuple[float, float, float]:
        return self.value, *self.interval()

    def with_noise(self, noise: np.ndarray) -> "Estimate":
        """The same value, with a further source of variation, such as seeds, in its draws."""
        return Estimate(self.value, self.draws + noise)

    def __add__(self, other: "Estimate | float") -> "Estimate":
        if isinstance(other, Estimate):
            return Estimate(self.value + other.value, self.draws + other.draws)
        return Estimate(self.value + other, self.draws + other)

    def __mul__(self, factor: float) -> "Estimate":
        return Estimate(self.value * factor, self.draws * factor)

    def __neg__(self) -> "Estimate":
        return self * -1

    def __sub__(self, other: "Estimate | float") -> "Estimate":
        return self + -other

    def __rsub__(self, other: float) -> "Estimate":
        return -self + other


@dataclass(frozen=True, eq=False)
class Resampler:
    """Draws patients with replacement. A patient who is drawn brings all of their rows."""

    patients: np.ndarray  # each row's patient, by any kind of id
    resamples: int
    cache: Cache = field(default=NO_CACHE, repr=False)

    @cached_property
    def patient_of(self) -> np.ndarray:
        """Each row's patient, numbered in order of appearance."""
        return pd.factorize(self.patients, use_na_sentinel=False)[0]

    @property
    def _counts(self) -> list[np.ndarray]:
        return whole_then_resampled(int(self.patient_of.max()) + 1, self.resamples)

    @property
    def missing(self) -> Estimate:
        return Estimate(np.nan, np.full(self.resamples, np.nan))

    def at_most(self, resamples: int) -> "Resampler":
        return replace(self, resamples=min(resamples, self.resamples))

    def count_patients(self, rows: np.ndarray) -> int:
        return len(np.unique(self.patient_of[rows]))

    def estimates(
        self, metric: str, labels: np.ndarray, scores: np.ndarray, rows: np.ndarray | None = None
    ) -> list[Estimate]:
        """One for each label and then their macro average, on `rows` or else on all rows."""
        kept = slice(None) if rows is None else rows
        given = labels[kept], scores[kept], self._counts, self.patient_of[kept]
        table = bootstrap(METRICS[metric], *given)
        if isinstance(METRICS[metric].score, RowMean):  # resamples are summed in 32 bits only
            values = METRICS[metric].by_label(*given[:2])
            table[0] = [*values, pd.Series(values).mean()]
        return [Estimate.of(column) for column in table.T]

    def intervals(self, metric: str, labels: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """The value, low and high of each of `estimates`. `auroc` has all three AVERAGES."""

        def compute() -> np.ndarray:
            if metric == "auroc":
                table = bootstrap_aucs(labels, scores, self._counts, self.patient_of)
                return np.array([Estimate.of(column).with_interval() for column in table.T])
            return np.array([e.with_interval() for e in self.estimates(metric, labels, scores)])

        inputs = metric, labels, scores, self.patient_of, self.resamples
        return self.cache.get(compute, "intervals", *inputs)

    def macro_auc(
        self, labels: np.ndarray, scores: np.ndarray, rows: np.ndarray | None = None
    ) -> Estimate:
        members = np.arange(len(labels)) if rows is None else rows

        def compute() -> np.ndarray:
            macro = self.estimates("auroc", labels, scores, members)[-1]
            return np.append(macro.value, macro.draws)

        inputs = labels, scores, members, self.patient_of, self.resamples
        return Estimate.of(self.cache.get(compute, "macro AUC", *inputs))

    def first_order(self, value: float, influence: np.ndarray) -> Estimate:
        """The bootstrap to first order, from what one more copy of each row would add to `value`.

        It costs one matrix product, so it suits the means of many models.
        """
        by_patient = np.bincount(self.patient_of, influence).astype(np.float32)
        return Estimate(value, value + np.concatenate([by_patient @ c for c in self._counts[1:]]))
