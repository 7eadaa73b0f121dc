"""How far a search's result can be trusted: its luck, and whether it was plainly too short."""

import math
from collections.abc import Sequence
from statistics import fmean

import numpy as np

from mimicdp.config.study import Study
from mimicdp.search.outcome import Outcome

TRIALS_PER_SETTING = 4
LONE_LEAD = 0.02  # beyond twice the deviation over seeds


def _ranked(outcomes: Sequence[Outcome]) -> list[Outcome]:
    return sorted((each for each in outcomes if each.status == "trained"), key=lambda o: -o.score)


def luck_of_one_search(outcomes: Sequence[Outcome], pilot: Sequence[Outcome]) -> float:
    """Stands in for the deviation between repeated searches.

    A cold sampler crowds its trials into one region, so resampling them shows too little. Its
    gain in its second half is a cautious measure of how much further another search might have got.
    """
    if pilot:
        return math.hypot(_resampled_luck(outcomes), _resampled_luck(pilot))
    return max(_resampled_luck(outcomes), _late_gain(outcomes))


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


def lead(outcomes: Sequence[Outcome]) -> float:
    """How far the best trial is ahead of the next. A search that has settled has several alike."""
    scores = sorted((each.score for each in outcomes), reverse=True)
    return scores[0] - scores[1] if len(scores) > 1 and scores[1] else 0.0


def under_tuned(study: Study, searches: Sequence[Sequence[Outcome]], seed_sd: float) -> str:
    """Why these repeats of a search cannot decide a claim, or nothing."""
    settings = len({"width" if name.startswith("width_") else name for name in study.space})
    trials = len(searches[0]) + study.pilot_trials
    if trials < TRIALS_PER_SETTING * settings:
        return f"{trials} trials are too few for {settings} settings"
    if not all(map(_ranked, searches)):
        return "one of its searches found no model"
    ahead = fmean(map(lead, searches))
    if ahead > LONE_LEAD + 2 * np.nan_to_num(seed_sd):
        return f"its best trial is {ahead:.3f} ahead of every other"
    return ""
