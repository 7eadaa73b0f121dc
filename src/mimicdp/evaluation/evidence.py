"""Scores with their uncertainty, in a form that can be added and subtracted.

An estimate is an array: its value, then its draws. Every score is drawn on the same resamples of
the test patients, so a difference of estimates is a paired bootstrap. What was not run is all NaN.
"""

import copy
from collections.abc import Callable, Iterable
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from mimicdp.config.expansion import Point
from mimicdp.config.identity import digest
from mimicdp.evaluation.bootstrap import whole_then_resampled
from mimicdp.evaluation.cache import NO_CACHE, Cache
from mimicdp.evaluation.results import Results
from mimicdp.evaluation.study_tables import repeats_table, studies_table

Estimate = np.ndarray
# Which luck the draws hold. `tuned` holds all of it, but has no draws for an under-tuned study.
View = Literal["all", "tuned", "test size", "seeds", "search"]

# A study's own searches are few, so those of its epsilon count as this many more.
POOLED_WEIGHT = 3


def macro_auc_influence(labels: np.ndarray, scores: np.ndarray) -> tuple[float, np.ndarray]:
    """Macro AUC, and what one more copy of each row would add to it (DeLong et al., 1988)."""
    aucs, influence = [], np.zeros(len(labels))
    for label, score in zip(labels.T, scores.T, strict=True):
        positive, negative = np.flatnonzero(label == 1), np.flatnonzero(label == 0)
        if len(positive) and len(negative):
            beats = _share_below(score[positive], score[negative])
            beaten = 1 - _share_below(score[negative], score[positive])
            aucs.append(beats.mean())
            influence[positive] += (beats - aucs[-1]) / len(positive)
            influence[negative] += (beaten - aucs[-1]) / len(negative)
    return (float(np.mean(aucs)), influence / len(aucs)) if aucs else (np.nan, influence)


def _share_below(scores: np.ndarray, others: np.ndarray) -> np.ndarray:
    others = np.sort(others)
    return (others.searchsorted(scores) + others.searchsorted(scores, "right")) / (2 * len(others))


class Evidence:
    """`studies` and `searches` are the tables `studies` and `repeats`.

    `predict` gives a row's test predictions, one for each seed of each of its searches.
    """

    def __init__(
        self,
        studies: pd.DataFrame,
        labels: np.ndarray,
        predict: Callable[[Any], list[np.ndarray]],
        resamples: int,
        patients: np.ndarray | None = None,
        searches: pd.DataFrame | None = None,
        cache: Cache = NO_CACHE,
    ) -> None:
        number = pd.to_numeric(studies.value.replace("layer", "1"), errors="coerce")
        self.studies = studies.assign(number=number)[studies.status == "trained"]
        self.searches = self.studies if searches is None else searches[searches.status == "trained"]
        self._no_rows = self.studies[:0]
        self._groups = dict(list(self.studies.groupby(["experiment", "epsilon"])))
        self._groups |= {(name, None): rows for name, rows in self.studies.groupby("experiment")}
        self._points = {
            (row.experiment, value, row.epsilon, row.variant): row
            for _, row in self.studies.iterrows()
            for value in (row.value, row.number)
        }
        self.labels, self.predict, self.resamples = labels, predict, resamples
        self.patient_of = pd.factorize(np.arange(len(labels)) if patients is None else patients)[0]
        self.missing = np.full(resamples + 1, np.nan)
        self.view: View = "all"
        self.cache = cache
        self._scores: dict[tuple[str, int, int], Estimate] = {}
        self._errors: dict[Any, tuple[float, float, Estimate]] = {}

    def seen_as(self, view: View) -> Self:
        """The same evidence, and the same cache of scores."""
        other = copy.copy(self)
        other.view = view
        return other

    def holds(self, luck: View) -> bool:
        return self.view in ("all", "tuned", luck)

    def _resampled(self, predict: Callable[[], list[np.ndarray]], *identity: Any) -> Estimate:
        """The bootstrap to first order: one product for all seeds, where the exact one sorts."""

        def compute() -> Estimate:
            aucs, rows = zip(*(macro_auc_influence(self.labels, p) for p in predict()), strict=True)
            influence = np.bincount(self.patient_of, np.mean(rows, axis=0)).astype(np.float32)
            _, *counts = whole_then_resampled(len(influence), self.resamples)
            return np.mean(aucs) + np.concatenate([[0], *(influence @ each for each in counts)])

        inputs = self.labels, self.patient_of, self.resamples, *identity
        return self.cache.get(compute, "first-order draws", *inputs)

    def _viewed(self, score: Estimate) -> Estimate:
        return score if self.holds("test size") else np.full_like(score, score[0])

    def macro(self, scores: np.ndarray) -> Estimate:
        return self._viewed(self._resampled(lambda: [scores], scores))

    def t_noise(self, freedom: int, name: object) -> Estimate:
        generator = np.random.default_rng(int(digest(name), 16))
        draws = generator.standard_t(freedom, self.resamples) if freedom > 0 else self.missing[1:]
        return np.concatenate([[0], draws])

    def unless_under_tuned(self, estimate: Estimate, reasons: Iterable[str]) -> Estimate:
        if self.view == "tuned" and any(reasons):
            return np.concatenate([estimate[:1], self.missing[1:]])
        return estimate

    def rows(self, experiment: str, epsilon: float | None = None) -> pd.DataFrame:
        return self._groups.get((experiment, epsilon), self._no_rows)

    def epsilons(self, experiment: str) -> list[float]:
        return sorted(set(self.rows(experiment).epsilon))

    def numbers(self, experiment: str) -> list[float]:
        """The experiment's numeric values."""
        return sorted(set(self.rows(experiment).number.dropna()))

    def _error(self, row: Any) -> tuple[float, float, int]:
        """The variance that seeds and the search give a row's score, and its degrees of freedom."""
        neighbours = self.rows(row.experiment, row.epsilon)
        seeds = np.nan_to_num(np.mean(neighbours.test_auc_sd**2))
        alike = self.studies[self.studies.epsilon == row.epsilon].drop_duplicates("study")
        if row.repeats > 1:
            alike = alike[alike.repeats > 1]
            own, freedom = row.repeats - 1, (alike.repeats - 1).sum()
        else:
            # A few seeds can agree by luck, so their spread is never taken below the neighbours'.
            seeds = np.fmax(seeds, row.test_auc_sd**2)
            own, freedom = 1, (neighbours.seeds - 1).sum()
        pooled, alone = np.nan_to_num([np.mean(alike.search_sd**2), row.search_sd**2])
        whole = (POOLED_WEIGHT * pooled + own * alone) / (POOLED_WEIGHT + own)
        seeds /= row.seeds
        return seeds / row.repeats, max(whole - seeds, 0) / row.repeats, int(freedom)

    def of(self, row: Any) -> Estimate:
        """The procedure's expected test score, drawn with the luck of test, seeds and search."""
        key = (row.study, int(row.trial), int(row.repeats * row.seeds))
        if key not in self._scores:
            # The score tells apart a study that was deleted and came out otherwise the next time.
            self._scores[key] = self._resampled(lambda: self.predict(row), *key, row.test_auc)
        if row.name not in self._errors:
            seeds, search, freedom = self._error(row)
            self._errors[row.name] = seeds, search, self.t_noise(freedom, key)
        seeds, search, noise = self._errors[row.name]
        error = np.sqrt(seeds * self.holds("seeds") + search * self.holds("search"))
        estimate = self._viewed(self._scores[key]) + error * noise
        return self.unless_under_tuned(estimate, [row.under_tuned])

    def score(self, experiment: str, value: object, epsilon: float, variant: str = "") -> Estimate:
        row = self._points.get((experiment, value, epsilon, variant))
        return self.missing if row is None else self.of(row)

    def best(self, rows: pd.DataFrame, *, worst: bool = False) -> Estimate:
        """Chosen on validation, so that its test score is free of the choice."""
        if rows.empty:
            return self.missing
        chosen = rows.iloc[rows.val_auc.argmin() if worst else rows.val_auc.argmax()]
        return self.unless_under_tuned(self.of(chosen), rows.under_tuned)

    def best_where(self, experiment: str, epsilon: float, keep: Callable) -> Estimate:
        rows = self.rows(experiment, epsilon)
        return self.best(rows[keep(rows.number)])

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


def evidence_of(
    results: Results,
    labels: np.ndarray,
    predictions: Callable[[Point], list[np.ndarray]],
    patients: np.ndarray | None = None,
) -> Evidence:
    """`predictions` gives a point's test predictions, one for each reported seed."""
    points = results.experiment_points

    def predict(row: Any) -> list[np.ndarray]:
        return [each for point in results.repeats(points[row.name]) for each in predictions(point)]

    resamples = results.settings.claims.resamples
    studies, searches = studies_table(results), repeats_table(results)
    return Evidence(studies, labels, predict, resamples, patients, searches, results.cache)
