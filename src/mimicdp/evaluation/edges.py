"""Finds the ranges that hold a search back, because its score still rises at one of their ends."""

import math
from collections.abc import Sequence
from statistics import fmean

import numpy as np

from mimicdp.config.study import Study
from mimicdp.search.edges import EDGE, INSIDE, gaps_to_ends
from mimicdp.search.outcome import Outcome

SLIGHT_RISE = 0.0025  # in AUC: half the default margin of the claims

# For each end of a range, such as "epochs high": the best validation AUC of the trials at that
# end, of those inside, and of all. It is 0 where there is no such trial.
EdgeScores = dict[str, tuple[float, float, float]]


def edge_scores(study: Study, outcomes: Sequence[Outcome]) -> EdgeScores:
    trained = [each for each in outcomes if each.status == "trained"]
    scores, found = np.array([fmean(each.val_auc) for each in trained]), {}
    for (name, end), gaps in gaps_to_ends(study, trained).items():
        groups = scores[gaps <= EDGE], scores[gaps > INSIDE], scores
        at_end, inside, best = (float(each.max(initial=0)) for each in groups)
        found[f"{name} {end}"] = at_end, inside, best
    return found


def still_rising(
    searches: Sequence[EdgeScores], pilots: Sequence[EdgeScores], seed_sd: float
) -> str:
    """The ends at which a point's best trial lies, clearly ahead of every trial further inside.

    The trials of all its searches count together. If none of them lies inside, the pilots' trials
    decide, and without those the score is taken to rise.
    """
    allowed, rising = SLIGHT_RISE + (0 if math.isnan(seed_sd) else seed_sd), []
    for end in searches[0]:
        at_end, inside, best = _pooled(searches, end)
        if best and at_end == best:
            if not inside:
                at_end, inside, _ = _pooled(pilots, end)
            if not inside or at_end - inside > allowed:
                rising.append(end)
    return "; ".join(rising)


def _pooled(searches: Sequence[EdgeScores], end: str) -> np.ndarray:
    return np.max([(0, 0, 0), *(each[end] for each in searches if end in each)], axis=0)
