"""The evidence for claim 2: how each noise multiplier's best schedule scores at the others."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mimicdp.evaluation.estimate import Estimate
from mimicdp.evaluation.evidence import Evidence, Variance


class _Transfer(NamedTuple):
    """One schedule, trained at one noise multiplier."""

    row: Any  # of the table of transfers
    source: pd.Series  # the study that found the schedule
    score: Estimate
    variance: Variance

    def seen_in(self, evidence: Evidence) -> Estimate:
        name = self.row.study, self.row.schedule_study
        score = evidence.with_variance(self.score, self.variance, name)
        return evidence.resting_on(score, self.source)


def larger_schedules_gain(evidence: Evidence, size: str, *, at_more_noise: bool) -> Estimate:
    """The score of the larger schedule minus that of the smaller, where `size` measures them.

    Each pair of noise multipliers has two best schedules. Both are scored at the pair's higher
    multiplier, or else at its lower. The result is the mean over all pairs and epsilons.
    """
    gains = []
    for own, other in evidence.once("transfers", lambda: _pairs(evidence)):
        if (own.row.noise_multiplier > other.row.schedule_of) == at_more_noise:
            lead = own.seen_in(evidence) - other.seen_in(evidence)
            gains.append(lead * np.sign(getattr(own.row, size) - getattr(other.row, size)))
    return evidence.mean(gains)


def _pairs(evidence: Evidence) -> list[tuple[_Transfer, _Transfer]]:
    """Each multiplier's own schedule beside each of the others, both trained at that multiplier."""
    table, studies = evidence.transfers, evidence.rows("noise_multiplier")
    if table is None:
        return []
    # A study whose final seeds diverged has no score, and is left out as it is in other claims.
    table = table[table.study.isin(studies.study) & table.schedule_study.isin(studies.study)]
    found = {
        (row.study, row.schedule_study): _transfer(evidence, row, rows[rows.epochs_trained > 0])
        for _, rows in table.groupby("epsilon")
        for row in rows.itertuples()
    }
    return [(found[at, at], each) for (at, taken), each in found.items() if at != taken]


def _transfer(evidence: Evidence, row: Any, neighbours: pd.DataFrame) -> _Transfer:
    studies = evidence.rows("noise_multiplier")
    source = studies[studies.study == row.schedule_study].iloc[0]
    # A few seeds can agree by chance, so their spread is never taken below the neighbours'.
    seeds = max(row.test_auc_sd**2, np.mean(neighbours.test_auc_sd**2)) / row.seeds
    # The schedule is that of one search, however many the study's score is a mean of.
    search = evidence.variance(source).search * source.repeats
    variance = Variance(seeds, search, int((neighbours.seeds - 1).sum()))
    score = evidence.resampler.first_order(row.test_auc, row.influence)
    return _Transfer(row, source, score, variance)
