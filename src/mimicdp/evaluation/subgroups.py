"""Who pays for privacy: each group's score, and its loss against the non-private model.

Every score is drawn on the same resamples of the test patients, so all differences are paired.
"""

import math
from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from mimicdp.evaluation.catalogue import MOST_RESAMPLES
from mimicdp.evaluation.compared import ComparedModel
from mimicdp.evaluation.disclosure import Group, describe_group, shareable_groups
from mimicdp.evaluation.estimate import Estimate, Resampler

COLUMNS = """column group rows labels model family epsilon auc low high reference loss loss_low
loss_high excess_loss excess_low excess_high note patients"""


def subgroups_table(
    best: dict[float, ComparedModel],
    labels: np.ndarray,
    groups: Mapping[str, np.ndarray],
    resampler: Resampler,
) -> pd.DataFrame:
    """The rows for everyone come first, and have neither a column nor a group."""
    rows: list[dict] = []
    if best and groups:
        everyone = describe_group(np.arange(len(labels)), labels, resampler)
        scorer = _GroupScorer(best, everyone, resampler.at_most(MOST_RESAMPLES))
        rows += scorer.rows(everyone)
        for column, values in groups.items():
            shown, withheld = shareable_groups(values, labels, resampler)
            for name, group in shown.items():
                rows += [{"column": column, "group": name} | row for row in scorer.rows(group)]
            rows += [{"column": column, "note": withheld}] if withheld else []
    whole_numbers = dict.fromkeys(("rows", "labels", "patients"), "Int64")
    return pd.DataFrame(rows, columns=COLUMNS.split()).astype(whole_numbers)


class _GroupScorer:
    def __init__(
        self, best: dict[float, ComparedModel], everyone: Group, resampler: Resampler
    ) -> None:
        self.best, self.resampler = best, resampler
        self.overall_losses = _losses(self._aucs(everyone))

    def rows(self, group: Group) -> Iterator[dict]:
        aucs = self._aucs(group)
        losses = _losses(aucs)
        size = {"rows": len(group.rows), "patients": group.patients, "labels": len(group.cases)}
        for epsilon, model in self.best.items():
            row = {"model": model.name, "family": model.family, "epsilon": epsilon}
            row |= _named("auc low high", aucs[epsilon])
            if epsilon in losses:
                excess = losses[epsilon] - self.overall_losses[epsilon]
                row |= _named("loss loss_low loss_high", losses[epsilon])
                row |= _named("excess_loss excess_low excess_high", excess)
                row["reference"] = self.best[math.inf].name
            yield size | row | {"note": group.note}

    def _aucs(self, group: Group) -> dict[float, Estimate]:
        return {
            epsilon: self.resampler.macro_auc(group.labels, model.scores[0], group.rows)
            for epsilon, model in self.best.items()
        }


def _losses(aucs: dict[float, Estimate]) -> dict[float, Estimate]:
    if math.inf not in aucs:
        return {}
    return {epsilon: aucs[math.inf] - auc for epsilon, auc in aucs.items() if epsilon < math.inf}


def _named(columns: str, estimate: Estimate) -> dict:
    return dict(zip(columns.split(), estimate.with_interval(), strict=True))
