"""Judges a search: how much another would differ from it, and whether it was too short."""

import math
from collections.abc import Sequence
from statistics import fmean

import numpy as np

from mimicdp.config.study import Study
from mimicdp.evaluation.search_summary import SearchSummary

TRIALS_PER_SETTING = 4
# A best trial that leads the next by this much, plus twice the deviation over seeds, was a fluke.
LONE_LEAD = 0.02


def luck_of_one_search(search: SearchSummary, pilot: SearchSummary | None) -> float:
    """Estimates the deviation between repeated searches from the trials of one.

    A cold sampler crowds its trials into one region, so resampling them shows too little. Its
    gain in its second half is a cautious measure of how much further another search might have got.
    """
    if pilot:
        return math.hypot(search.resampled_luck, pilot.resampled_luck)
    return max(search.resampled_luck, search.late_gain)


def under_tuned(study: Study, searches: Sequence[SearchSummary], seed_sd: float) -> str:
    """The reason why a point's searches were too short to decide a claim, or an empty text."""
    settings = len({"width" if name.startswith("width_") else name for name in study.space})
    trials = searches[0].trials + study.pilot_trials
    if trials < TRIALS_PER_SETTING * settings:
        return f"{trials} trials are too few for {settings} settings"
    if not all(each.best for each in searches):
        return "one of its searches found no model"
    ahead = fmean(each.lead for each in searches)
    if ahead > LONE_LEAD + 2 * np.nan_to_num(seed_sd):
        return f"its best trial is {ahead:.3f} ahead of every other"
    return ""
