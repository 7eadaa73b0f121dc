"""Successive halving on a trial's first seed.

The rule reads only the scores that finished trials recorded, so resuming cannot change it.
"""

from collections.abc import Sequence

import numpy as np

# (share of the first seed's training, share of the trials that reach it and may go on)
# Private trainings that end best often start slowly, so an earlier rung would cut them.
RUNGS = ((0.5, 0.7), (0.75, 0.5), (1.0, 0.03))
SCORES_BEFORE_PRUNING = 3


def is_behind(rung: int, score: float, history: Sequence[Sequence[float]]) -> bool:
    earlier = [scores[rung] for scores in history if len(scores) > rung]
    if len(earlier) < SCORES_BEFORE_PRUNING:
        return False
    return bool(score < np.quantile(earlier, 1 - RUNGS[rung][1]))
