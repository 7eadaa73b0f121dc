"""What the tables say of one search. It is cached, so that a journal is parsed only once."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean, median
from typing import Self

import numpy as np

from mimicdp.config.space import Range
from mimicdp.config.study import Study
from mimicdp.evaluation.edges import EdgeScores, edge_scores
from mimicdp.privacy.accounting import Mechanism
from mimicdp.search.axes import distributions, to_unit
from mimicdp.search.edges import without_checks
from mimicdp.search.outcome import Outcome, best_of
from mimicdp.search.view import SearchView

BEST_SHARE, FEWEST_BEST, EDGE_SHARE = 0.05, 3, 0.05


@dataclass(frozen=True)
class SearchSummary:
    trials: int  # as SearchView.done
    shown: int  # how many trials the rest describes
    best: Outcome | None
    devices: list[str]
    revisions: list[str]
    mechanisms: list[Mechanism]  # of those that took a step
    trainings: int
    accountants: list[str]
    at_edge: str
    edge_scores: EdgeScores
    lead: float
    late_gain: float
    resampled_luck: float
    picked_on_validation: float  # the test score of the trial that wins there
    picked_on_test: float
    best_file: int | None = None
    search_epsilon: float | None = None

    @property
    def shows_every_trial(self) -> bool:
        return self.shown == self.trials

    def to_json(self) -> str:
        return json.dumps(vars(self) | {"best": self.best and self.best.record()})

    @classmethod
    def from_json(cls, text: str) -> Self:
        stored = json.loads(text)
        stored["best"] = stored["best"] and Outcome.from_record(stored["best"])
        stored["mechanisms"] = list(map(tuple, stored["mechanisms"]))
        return cls(**stored)


def summarize_view(study: Study, view: SearchView) -> SearchSummary:
    summary = summarize(study, view.outcomes)
    return replace(
        summary, trials=view.done, best_file=view.best_file, search_epsilon=view.search_epsilon
    )


def summarize(study: Study, outcomes: Sequence[Outcome]) -> SearchSummary:
    trained = [each for each in outcomes if each.status == "trained"]
    on_validation = max(trained, key=lambda each: fmean(each.val_auc), default=None)
    searched = without_checks(study, outcomes)
    return SearchSummary(
        trials=len(outcomes),
        shown=len(outcomes),
        best=best_of(outcomes),
        devices=sorted({each.device for each in outcomes}),
        revisions=sorted({each.code for each in outcomes}),
        mechanisms=[each.mechanism for each in outcomes if each.steps],
        trainings=sum(len(each.steps) for each in outcomes),
        accountants=sorted({each.settings.accountant for each in outcomes if study.private}),
        at_edge=edges(study, searched),
        edge_scores=edge_scores(study, outcomes),
        lead=_lead(searched),
        late_gain=_late_gain(searched),
        resampled_luck=_resampled_luck(searched),
        picked_on_validation=fmean(on_validation.test_auc) if on_validation else math.nan,
        picked_on_test=max((fmean(each.test_auc) for each in trained), default=math.nan),
    )


def _ranked(outcomes: Sequence[Outcome]) -> list[Outcome]:
    return sorted((each for each in outcomes if each.status == "trained"), key=lambda o: -o.score)


def edges(study: Study, outcomes: Sequence[Outcome]) -> str:
    """The searched settings for which the best trials crowd one end of the range."""
    best, found = _ranked(outcomes)[: max(math.ceil(len(outcomes) * BEST_SHARE), FEWEST_BEST)], []
    for name, axis in distributions(study).items():
        if len(best) >= FEWEST_BEST and isinstance(study.space[name], Range):
            position = median(to_unit(axis, outcome.params[name]) for outcome in best)
            if not EDGE_SHARE < position < 1 - EDGE_SHARE:
                found.append(f"{name} {'low' if position < 0.5 else 'high'}")
    return "; ".join(found)


def _lead(outcomes: Sequence[Outcome]) -> float:
    """How far the best trial is ahead of the next. A search that has settled has several alike."""
    scores = sorted((each.score for each in outcomes), reverse=True)
    return scores[0] - scores[1] if len(scores) > 1 and scores[1] else 0.0


def _late_gain(outcomes: Sequence[Outcome]) -> float:
    early = _ranked(outcomes[: len(outcomes) // 2])
    return fmean(_ranked(outcomes)[0].val_auc) - fmean(early[0].val_auc) if early else 0.0


def _resampled_luck(outcomes: Sequence[Outcome]) -> float:
    """The deviation of the winner's test score, were the trials drawn again with replacement."""
    scores = np.array([fmean(each.test_auc) for each in _ranked(outcomes)])
    if len(scores) < 2:
        return 0.0
    chances = -np.diff((1 - np.arange(len(scores) + 1) / len(scores)) ** len(scores))
    return math.sqrt(chances @ (scores - chances @ scores) ** 2)
