"""Which trials lie at an end of a range, and which trials check whether that end matters."""

from collections.abc import Sequence

import numpy as np

from mimicdp.config.space import Range, is_whole
from mimicdp.config.study import Study
from mimicdp.search.outcome import Outcome, best_of

# A trial is at an end if it lies within EDGE of it, and inside if it lies further than INSIDE.
# Both are shares of the range.
EDGE, INSIDE = 0.1, 0.2
CHECK_EVERY = 5  # trials

End = tuple[str, str]  # a setting, and "low" or "high"


def gaps_to_ends(study: Study, trials: Sequence[Outcome]) -> dict[End, np.ndarray]:
    """Each trial's distance from the ends that could be widened, on a log scale if possible."""
    return {
        (name, end): gaps
        for name, dimension in study.space.items()
        if isinstance(dimension, Range)
        for end, gaps in _gaps(name, dimension, trials).items()
    }


def _gaps(name: str, dimension: Range, trials: Sequence[Outcome]) -> dict[str, np.ndarray]:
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


def ends_to_check(study: Study, earlier: Sequence[Outcome]) -> list[End]:
    """The ends that the next trial moves the best one away from. If none, it searches as usual.

    With `check_edges`, every fifth trial is such a check, unless the best has had one already.
    """
    if not study.check_edges or (len(earlier) + 1) % CHECK_EVERY:
        return []
    best = best_of(earlier)
    if best is None or best.number < len(earlier) - CHECK_EVERY:
        return []
    return [end for end, (gap,) in gaps_to_ends(study, [best]).items() if gap <= EDGE]


def without_checks(study: Study, outcomes: Sequence[Outcome]) -> list[Outcome]:
    """The trials that searched. A check is a near copy, which would make a search look settled."""
    return [each for n, each in enumerate(outcomes) if not ends_to_check(study, outcomes[:n])]
