"""Who pays for privacy: each group's score, and its loss against the non-private model.

Every score is drawn on the same resamples of the test split, so all differences are paired.
"""

import math
import re
from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from mimicdp.evaluation.bootstrap import macro_auc_draws, with_interval
from mimicdp.evaluation.cache import NO_CACHE, Cache
from mimicdp.evaluation.catalogue import FEWEST_SHARED, MOST_RESAMPLES
from mimicdp.evaluation.compared import ComparedModel

COLUMNS = """column group rows labels model family epsilon auc low high reference loss loss_low
loss_high excess_loss excess_low excess_high note"""
FEWEST_CASES = 10  # with fewer rows of a class, a bootstrap interval is too narrow


def subgroups_table(
    best: dict[float, ComparedModel],
    labels: np.ndarray,
    groups: Mapping[str, np.ndarray],
    resamples: int,
    cache: Cache = NO_CACHE,
) -> pd.DataFrame:
    """The rows for everyone come first, and have neither a column nor a group."""
    rows: list[dict] = []
    if best and groups:
        scorer = _GroupScorer(best, labels, min(resamples, MOST_RESAMPLES), cache)
        rows += scorer.rows(np.arange(len(labels)))
        rows += [row for name in groups for row in _column_rows(name, groups[name], scorer)]
    return pd.DataFrame(rows, columns=COLUMNS.split()).astype({"rows": "Int64", "labels": "Int64"})


def _column_rows(column: str, values: np.ndarray, scorer: "_GroupScorer") -> Iterator[dict]:
    """Of a small group not even the name is written, since a rare value can point to a person."""
    members = pd.Series(values).groupby(values).indices
    shown = [group for group in members if len(members[group]) >= FEWEST_SHARED]
    for group in sorted(shown, key=_natural_order):
        yield from ({"column": column, "group": group} | row for row in scorer.rows(members[group]))
    if withheld := len(members) - len(shown):
        count = "1 group" if withheld == 1 else f"{withheld} groups"
        yield {"column": column, "note": f"{count} of under {FEWEST_SHARED} test rows withheld"}


def _natural_order(group: str) -> tuple[float, bool, str]:
    """Bands go by their first number, with "under 45" ahead of "45-64"; other names follow."""
    number = re.search(r"\d+(\.\d+)?", group)
    return float(number[0]) if number else math.inf, not group.startswith(("under", "<")), group


class _GroupScorer:
    def __init__(
        self, best: dict[float, ComparedModel], labels: np.ndarray, resamples: int, cache: Cache
    ) -> None:
        self.best, self.labels, self.resamples, self.cache = best, labels, resamples, cache
        self.overall_losses = self._losses(self._estimates(np.arange(len(labels))))

    def rows(self, members: np.ndarray) -> Iterator[dict]:
        estimates = self._estimates(members)
        losses, about = self._losses(estimates), self._about(members)
        for epsilon, model in self.best.items():
            row = {"model": model.name, "family": model.family, "epsilon": epsilon}
            row |= _named("auc low high", estimates[epsilon])
            if epsilon in losses:
                excess = losses[epsilon] - self.overall_losses[epsilon]
                row |= _named("loss loss_low loss_high", losses[epsilon])
                row |= _named("excess_loss excess_low excess_high", excess)
                row["reference"] = self.best[math.inf].name
            yield about | row

    def _shareable(self, members: np.ndarray) -> np.ndarray:
        """All rows' labels, less those that are known for too few of the group's rows."""
        known = (~np.isnan(self.labels[members])).sum(axis=0)
        return np.where(known >= FEWEST_SHARED, self.labels, np.nan)

    def _estimates(self, members: np.ndarray) -> dict[float, np.ndarray]:
        labels = self._shareable(members)
        return {
            epsilon: macro_auc_draws(labels, model.scores[0], members, self.resamples, self.cache)
            for epsilon, model in self.best.items()
        }

    def _losses(self, estimates: dict[float, np.ndarray]) -> dict[float, np.ndarray]:
        if math.inf not in estimates:
            return {}
        return {e: estimates[math.inf] - estimates[e] for e in estimates if e < math.inf}

    def _about(self, members: np.ndarray) -> dict:
        labels = self._shareable(members)[members]
        rarer = np.minimum((labels == 0).sum(axis=0), (labels == 1).sum(axis=0))
        scored = rarer[rarer > 0]
        few = not len(scored) or np.median(scored) < FEWEST_CASES
        return {"rows": len(members), "labels": len(scored), "note": "few cases" if few else ""}


def _named(columns: str, estimate: np.ndarray) -> dict:
    return dict(zip(columns.split(), with_interval(estimate), strict=True))
