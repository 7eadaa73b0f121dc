"""The test scores of a run's studies, as estimates that the claims compare.

An estimate's draws hold three sources of variance: the test patients, the seeds and the search.
Every score is drawn on the same resamples of the test patients, so a difference is a paired
bootstrap. The estimate of something that was not run is NaN.
"""

import copy
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from statistics import NormalDist, fmean
from typing import Any, Literal, NamedTuple, Self

import numpy as np
import pandas as pd

from mimicdp.config.expansion import Point
from mimicdp.config.identity import digest
from mimicdp.core.influence import auc_influence, macro_auc_influence
from mimicdp.evaluation.estimate import Estimate, Resampler
from mimicdp.evaluation.results import Results
from mimicdp.evaluation.study_tables import studies_table

# Rules are evaluated once for each view. The view `all` has every source of variance in its draws.
# A source's view has that source alone. A flag is a column of the studies: its view is like `all`,
# except that an estimate has no draws if it rests on a study with that flag.
Source = Literal["test size", "seeds", "search"]
Flag = Literal["under_tuned", "still_rising"]
View = Literal["all"] | Source | Flag

# Two or three searches estimate their variance poorly. So it is averaged with the mean variance
# of all points at that epsilon, which gets the weight of this many degrees of freedom.
POOLED_WEIGHT = 3
# Points this many deviations apart on validation, or fewer, could have been ranked either way.
NEAR_TIE = 4


class Variance(NamedTuple):
    """What seeds and the search add to the variance of a score."""

    seeds: float
    search: float
    freedom: int  # the degrees of freedom with which they were estimated


@dataclass(frozen=True)
class Selected:
    """An estimate that involves picking the best or worst of several points.

    A lucky training scores high on validation and on test alike. So the best of several equal
    points is too high on average, by a known amount at most, and the worst is too low.
    """

    estimate: Estimate
    too_high_by: float = 0.0
    too_low_by: float = 0.0

    def __sub__(self, other: "Selected") -> "Selected":
        biases = self.too_high_by + other.too_low_by, self.too_low_by + other.too_high_by
        return Selected(self.estimate - other.estimate, *biases)


def _t_draws(freedom: int, name: object, count: int) -> np.ndarray:
    generator = np.random.default_rng(int(digest(name), 16))
    return generator.standard_t(freedom, count) if freedom > 0 else np.full(count, np.nan)


def _expected_maximum(count: int) -> float:
    """The mean of the largest of so many standard normal draws, by Blom's approximation."""
    return NormalDist().inv_cdf((count - 0.375) / (count + 0.25))


class Evidence:
    """Turns rows of the table `studies` into estimates.

    `predict` gives a row's test predictions, one for each seed of each of its searches.
    `transfers` is what the analysis `schedule_transfer` stored, if it ran.
    """

    def __init__(
        self,
        studies: pd.DataFrame,
        labels: np.ndarray,
        predict: Callable[[Any], list[np.ndarray]],
        resampler: Resampler,
        transfers: pd.DataFrame | None = None,
    ) -> None:
        number = pd.to_numeric(studies.value.replace("layer", "1"), errors="coerce")
        self.studies = studies.assign(number=number)[studies.status == "trained"]
        self._no_rows = self.studies[:0]
        self._groups = dict(list(self.studies.groupby(["experiment", "epsilon"])))
        self._groups |= {(name, None): rows for name, rows in self.studies.groupby("experiment")}
        self._points = {
            (row.experiment, value, row.epsilon, row.variant): row
            for _, row in self.studies.iterrows()
            for value in (row.value, row.number)
        }
        self.labels, self.predict, self.resampler = labels, predict, resampler
        self.transfers, self.missing = transfers, resampler.missing
        self.view: View = "all"
        self._known: dict[Any, Any] = {}

    def seen_as(self, view: View) -> Self:
        """The same evidence in another view. Both share what has been computed."""
        other = copy.copy(self)
        other.view = view
        return other

    def _includes(self, source: Source) -> bool:
        return self.view in ("all", "under_tuned", "still_rising", source)

    def once(self, key: Any, compute: Callable[[], Any]) -> Any:
        """What `compute` gives, remembered under the key for all views."""
        if key not in self._known:
            self._known[key] = compute()
        return self._known[key]

    def with_variance(self, score: Estimate, variance: Variance, name: object) -> Estimate:
        """Add seeds and search to a resampled score. Scores of one name share those draws."""
        if not self._includes("test size"):
            score = Estimate(score.value, np.full_like(score.draws, score.value))
        added = variance.seeds * self._includes("seeds")
        added += variance.search * self._includes("search")
        given = variance.freedom, name, self.resampler.resamples
        noise = self.once(given, lambda: _t_draws(*given))
        return score.with_noise(np.sqrt(added) * noise)

    def resting_on(self, estimate: Estimate, rows: Any) -> Estimate:
        """In a flag's view, drop the draws if this row, or one of these rows, has the flag."""
        if self.view in ("under_tuned", "still_rising") and any(np.atleast_1d(rows[self.view])):
            return Estimate(estimate.value, self.missing.draws)
        return estimate

    def _resampled(self, predict: Callable[[], list[np.ndarray]], *identity: Any) -> Estimate:
        """The mean macro AUC of several predictions, resampled to first order."""

        def compute() -> np.ndarray:
            aucs, rows = zip(*(macro_auc_influence(self.labels, p) for p in predict()), strict=True)
            score = self.resampler.first_order(fmean(aucs), np.mean(rows, axis=0))
            return np.append(score.value, score.draws)

        inputs = self.labels, self.resampler.patient_of, self.resampler.resamples
        stored = self.resampler.cache.get(compute, "first-order draws", *inputs, *identity)
        return Estimate.of(stored)

    def macro(self, scores: np.ndarray) -> Estimate:
        """The score of a model that has no seeds and no search, such as logistic regression."""
        score = self._resampled(lambda: [scores], scores)
        return self.with_variance(score, Variance(0, 0, 1), "")

    def rows(self, experiment: str, epsilon: float | None = None) -> pd.DataFrame:
        return self._groups.get((experiment, epsilon), self._no_rows)

    def epsilons(self, experiment: str) -> list[float]:
        return sorted(set(self.rows(experiment).epsilon))

    def numbers(self, experiment: str) -> list[float]:
        """The experiment's numeric values."""
        return sorted(set(self.rows(experiment).number.dropna()))

    def variance(self, row: Any) -> Variance:
        return self.once(("variance", row.name), lambda: self._variance(row))

    def _variance(self, row: Any) -> Variance:
        neighbours = self.rows(row.experiment, row.epsilon)
        seeds = np.nan_to_num(np.mean(neighbours.test_auc_sd**2))
        alike = self.studies[self.studies.epsilon == row.epsilon].drop_duplicates("study")
        if row.repeats > 1:
            alike = alike[alike.repeats > 1]
            own, freedom = row.repeats - 1, (alike.repeats - 1).sum()
        else:
            # A few seeds can agree by chance, so their spread is never taken below the neighbours'.
            seeds = np.fmax(seeds, row.test_auc_sd**2)
            own, freedom = 1, (neighbours.seeds - 1).sum()
        pooled, alone = np.nan_to_num([np.mean(alike.search_sd**2), row.search_sd**2])
        whole = (POOLED_WEIGHT * pooled + own * alone) / (POOLED_WEIGHT + own)
        seeds /= row.seeds
        return Variance(seeds / row.repeats, max(whole - seeds, 0) / row.repeats, int(freedom))

    def of(self, row: Any) -> Estimate:
        """The test score that a point's search gives on average."""
        key = (row.study, int(row.trial), int(row.repeats * row.seeds))
        # The score tells apart a study that was deleted and came out otherwise the next time.
        identity = *key, row.test_auc
        score = self.once(key, lambda: self._resampled(lambda: self.predict(row), *identity))
        return self.resting_on(self.with_variance(score, self.variance(row), key), row)

    def by_label(self, row: Any) -> list[Estimate]:
        """Like `of`, for each label."""
        scores, spreads = self.once(("by label", row.name), lambda: self._by_label(row))
        macro = self.variance(row)
        # As in `_variance`, no label's spread is taken below that of its neighbours.
        spreads = np.fmax(spreads, np.fmax(pd.Series(spreads).mean(), macro.seeds))
        return [
            self.resting_on(self.with_variance(score, macro._replace(seeds=seeds), row.study), row)
            for score, seeds in zip(scores, spreads, strict=True)
        ]

    def _by_label(self, row: Any) -> tuple[list[Estimate], list[float]]:
        """Each label's mean AUC over the row's trainings, and the variance of that mean."""
        predictions, scores, spreads = self.predict(row), [], []
        for index, label in enumerate(self.labels.T):
            found = [auc_influence(label, each[:, index]) for each in predictions]
            aucs, influences = zip(*found, strict=True)
            scores.append(self.resampler.first_order(fmean(aucs), np.mean(influences, axis=0)))
            spreads.append(pd.Series(aucs).var() / len(aucs))
        return scores, spreads

    def score(self, experiment: str, value: object, epsilon: float, variant: str = "") -> Estimate:
        row = self._points.get((experiment, value, epsilon, variant))
        return self.missing if row is None else self.of(row)

    def best(self, rows: pd.DataFrame, *, worst: bool = False) -> Selected:
        """The test score of the point that is best, or worst, on validation."""
        if rows.empty:
            return Selected(self.missing)
        chosen, bias = self.once((*rows.index, worst), lambda: self._select(rows, worst))
        estimate = self.resting_on(self.of(chosen), rows)
        return Selected(estimate, too_low_by=bias) if worst else Selected(estimate, bias)

    def _select(self, rows: pd.DataFrame, worst: bool) -> tuple[Any, float]:
        """The chosen row, and its bias if it and all rows near it were in truth equal."""
        ranks = rows.selection_score
        chosen = rows.iloc[ranks.argmin() if worst else ranks.argmax()]
        variances = np.array([sum(self.variance(row)[:2]) for _, row in rows.iterrows()])
        gaps = np.abs(rows.val_auc.to_numpy(float) - chosen.val_auc)
        near = gaps <= NEAR_TIE * np.sqrt(variances + sum(self.variance(chosen)[:2]))
        return chosen, _expected_maximum(near.sum()) * np.sqrt(variances[near].mean())

    def best_where(self, experiment: str, epsilon: float, keep: Callable) -> Selected:
        rows = self.rows(experiment, epsilon)
        return self.best(rows[keep(rows.number)])

    def mean(self, estimates: Iterable[Estimate]) -> Estimate:
        """The mean of those that were run."""
        found = [estimate for estimate in estimates if not np.isnan(estimate.value)]
        return Estimate.mean(found) if found else self.missing

    def mean_selected(self, selected: Iterable[Selected]) -> Selected:
        found = [each for each in selected if not np.isnan(each.estimate.value)]
        biases = [(each.too_high_by, each.too_low_by) for each in found] or [(0, 0)]
        return Selected(self.mean(each.estimate for each in found), *np.mean(biases, axis=0))

    def gain(self, experiment: str, value: object, other: object) -> Estimate:
        """The first value's score minus the other's, averaged over the epsilons that have both."""
        return self.mean(
            self.score(experiment, value, epsilon) - self.score(experiment, other, epsilon)
            for epsilon in self.epsilons(experiment)
        )

    def span(self, rows: pd.DataFrame) -> Selected:
        """The best point's score minus the worst's."""
        if len(rows) < 2:
            return Selected(self.missing)
        return self.best(rows) - self.best(rows, worst=True)

    def spans(self, experiment: str) -> dict[float, Selected]:
        return {each: self.span(self.rows(experiment, each)) for each in self.epsilons(experiment)}

    def excess(self, spans: dict[float, Selected], others: dict[float, Selected]) -> Selected:
        """One factor's span less another's, at the epsilons that have both.

        Every factor matters more at a small epsilon, so other epsilons would tilt the comparison.
        """
        return self.mean_selected(spans[each] - others[each] for each in spans if each in others)


def evidence_of(
    results: Results,
    labels: np.ndarray,
    predictions: Callable[[Point], list[np.ndarray]],
    patients: np.ndarray,
) -> Evidence:
    """`predictions` gives a point's test predictions, one for each reported seed."""
    points = results.experiment_points

    def predict(row: Any) -> list[np.ndarray]:
        return [each for point in results.repeats(points[row.name]) for each in predictions(point)]

    resampler = Resampler(patients, results.settings.claims.resamples, results.cache)
    transfers = results.analysis_tables.get("transfer_influence")
    return Evidence(studies_table(results), labels, predict, resampler, transfers)
