"""Scores with their uncertainty, in a form that can be added and subtracted.

An estimate is an array: its value, then its draws. Every score is drawn on the same resamples of
the test stays, so a difference of estimates is a paired bootstrap. What was not run is all NaN.
"""

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from mimicdp.config.identity import digest
from mimicdp.evaluation.bootstrap import bootstrap_aucs, resample_counts

Estimate = np.ndarray


class Evidence:
    """`studies` is the table of that name; `predict` gives a row's predictions, per seed."""

    def __init__(
        self,
        studies: pd.DataFrame,
        labels: np.ndarray,
        predict: Callable[[Any], list[np.ndarray]],
        resamples: int,
    ) -> None:
        self.studies = studies[studies.status == "trained"]
        self.labels, self.predict, self.resamples = labels, predict, resamples
        self.missing = np.full(resamples + 1, np.nan)
        self._scores: dict[tuple[str, int], Estimate] = {}

    @cached_property
    def _counts(self) -> list[np.ndarray]:
        return [np.ones((len(self.labels), 1)), *resample_counts(len(self.labels), self.resamples)]

    def macro(self, scores: np.ndarray) -> Estimate:
        return bootstrap_aucs(self.labels, scores, self._counts, micro=False)[:, -3]

    def t_noise(self, freedom: int, name: object) -> Estimate:
        generator = np.random.default_rng(int(digest(name), 16))
        draws = generator.standard_t(freedom, self.resamples) if freedom > 0 else self.missing[1:]
        return np.concatenate([[0], draws])

    def rows(self, experiment: str, epsilon: float | None = None) -> pd.DataFrame:
        rows = self.studies[self.studies.experiment == experiment]
        return rows if epsilon is None else rows[rows.epsilon == epsilon]

    def epsilons(self, experiment: str) -> list[float]:
        return sorted(set(self.rows(experiment).epsilon))

    def numbers(self, experiment: str) -> list[float]:
        """The experiment's numeric values."""
        return sorted(set(_numeric(self.rows(experiment)).dropna()))

    def of(self, row: Any) -> Estimate:
        """The mean test score over seeds, with the error of that mean added to each draw."""
        key = (row.study, int(row.trial))
        if key not in self._scores:
            self._scores[key] = np.mean([self.macro(each) for each in self.predict(row)], axis=0)
        # A few seeds can agree by luck, so the spread is never taken below its neighbours'.
        neighbours = self.rows(row.experiment, row.epsilon)
        spread = max(row.test_auc_sd, np.sqrt(np.mean(neighbours.test_auc_sd**2)))
        noise = self.t_noise(int((neighbours.seeds - 1).sum()), key)
        return self._scores[key] + np.nan_to_num(spread) / np.sqrt(row.seeds) * noise

    def score(self, experiment: str, value: object, epsilon: float, variant: str = "") -> Estimate:
        rows = self.rows(experiment, epsilon)
        same = rows.value == value if isinstance(value, str) else _numeric(rows) == value
        return self.best(rows[same & (rows.variant == variant)])

    def best(self, rows: pd.DataFrame, *, worst: bool = False) -> Estimate:
        """Chosen on validation, so that its test score is free of the choice."""
        if rows.empty:
            return self.missing
        return self.of(rows.iloc[rows.val_auc.argmin() if worst else rows.val_auc.argmax()])

    def best_where(self, experiment: str, epsilon: float, keep: Callable) -> Estimate:
        rows = self.rows(experiment, epsilon)
        return self.best(rows[keep(_numeric(rows))])

    def mean(self, estimates: Iterable[Estimate]) -> Estimate:
        found = [estimate for estimate in estimates if not np.isnan(estimate[0])]
        return np.mean(found, axis=0) if found else self.missing

    def gain(self, experiment: str, value: object, other: object) -> Estimate:
        """The first value's score minus the other's, averaged over the epsilons that have both."""
        return self.mean(
            self.score(experiment, value, epsilon) - self.score(experiment, other, epsilon)
            for epsilon in self.epsilons(experiment)
        )

    def span(self, rows: pd.DataFrame) -> Estimate:
        return self.best(rows) - self.best(rows, worst=True) if len(rows) > 1 else self.missing

    def sensitivity(self, experiment: str) -> Estimate:
        return self.mean(self.span(self.rows(experiment, e)) for e in self.epsilons(experiment))


def _numeric(rows: pd.DataFrame) -> pd.Series:
    return pd.to_numeric(rows.value.replace("layer", "1"), errors="coerce")
