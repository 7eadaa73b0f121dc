"""Finds the ranges that hold a search back, because its score still rises at one of their ends."""

import math
from collections.abc import Sequence
from statistics import fmean

import numpy as np

from mimicdp.config.space import Range, is_whole
from mimicdp.config.study import Study
from mimicdp.search.outcome import Outcome

# A trial is at an end if it lies within EDGE of it, and inside if it lies further than INSIDE.
# Both are shares of the range.
EDGE, INSIDE = 0.1, 0.2
SLIGHT_RISE = 0.0025  # in AUC: half the default margin of the claims

# For each end of a range, such as "epochs high": the best validation AUC of the trials at that
# end, of those inside, and of all. It is 0 where there is no such trial.
EdgeScores = dict[str, tuple[float, float, float]]


def edge_scores(study: Study, outcomes: Sequence[Outcome]) -> EdgeScores:
    trained = [each for each in outcomes if each.status == "trained"]
    scores, found = np.array([fmean(each.val_auc) for each in trained]), {}
    for name, dimension in study.space.items():
        if isinstance(dimension, Range):
            for end, gaps in _gaps_to_ends(name, dimension, trained).items():
                groups = scores[gaps <= EDGE], scores[gaps > INSIDE], scores
                at_end, inside, best = (float(each.max(initial=0)) for each in groups)
                found[f"{name} {end}"] = at_end, inside, best
    return found


def _gaps_to_ends(name: str, dimension: Range, trials: list[Outcome]) -> dict[str, np.ndarray]:
    """Each trial's distance from the ends that could be widened, on a log scale if possible."""
    low, high = dimension.low, dimension.high
    values = np.array([each.params[name] for each in trials], float)
    # More epochs would change nothing in a training that epsilon or the clock cut short.
    used = [max(each.steps) * each.sample_rate for each in trials] if name == "epochs" else values
    scale = np.log if low > 0 else np.asarray
    span = scale(high) - scale(low)
    gaps = {"low": (scale(values) - scale(low)) / span, "high": (scale(high) - scale(used)) / span}
    if low == 0 or (low == 1 and is_whole(name, dimension)):
        del gaps["low"]
    if name == "batch_size" and any(high * t.sample_rate >= t.expected_batch_size for t in trials):
        del gaps["high"]  # the range reaches the full batch
    return gaps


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
