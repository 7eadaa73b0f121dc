"""Judges each claim by its conditions, and says what stands in the way of an undecided one."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from mimicdp.evaluation.claim_rules import CLAIMS, ClaimInputs, Condition, Rule
from mimicdp.evaluation.evidence import Flag, Source, View

COLUMNS = ["claim", "verdict", "effect", "low", "high", "condition", "limit", "remedy"]
LEVEL = 0.05  # of a claim, shared among its conditions
NOT_RUN = "not run", "Add to `run` the experiment, value or analysis that it compares."
ONE_TRAINING = "seeds", "One training shows no spread: raise seeds, final_seeds or repeats."
FLAGS: dict[Flag, tuple[str, str]] = {
    "under_tuned": ("under-tuned", "Raise trials for the studies with under_tuned in studies.csv."),
    "still_rising": ("range", "Widen the ranges that still_rising in studies.csv names."),
}
SOURCES: dict[Source, str] = {
    "test size": "Most of the variance is from the test patients, so more compute will not help.",
    "seeds": "Most of the variance is from the seeds: raise seeds or final_seeds.",
    "search": "Most of the variance is from the search: raise repeats or trials.",
}


def condition_interval(condition: Condition, count: int) -> tuple[float, float]:
    """The interval of one of a claim's `count` conditions."""
    # Bonferroni: a claim with many conditions has many chances to be contradicted by accident.
    tail = LEVEL / count / 2
    # Such quantiles lie among the last few draws, where NumPy's default is too narrow.
    low, high = np.quantile(condition.estimate.draws, [tail, 1 - tail], method="weibull")
    return low - condition.too_high_by, high + condition.too_low_by


def _judge(seen_as: Callable[[View], Condition], count: int) -> list[Any]:
    """A condition's row of the table."""
    condition = seen_as("all")
    effect, (low, high) = condition.estimate.value, condition_interval(condition, count)
    flags = (text for flag, text in FLAGS.items() if np.isnan(seen_as(flag).estimate.draws).all())
    verdict, limit = "inconclusive", ("", "")
    if np.isnan(effect):
        verdict, limit = "not run", NOT_RUN
    elif np.isnan(low):
        limit = ONE_TRAINING
    elif flagged := next(flags, None):
        limit = flagged
    elif low > 0 or high < 0:
        verdict = "supported" if low > 0 else "contradicted"
    else:
        source = max(SOURCES, key=lambda each: np.ptp(seen_as(each).estimate.interval()))
        limit = source, SOURCES[source]
    return [verdict, effect, low, high, condition.text, *limit]


def _conditions(rule: Rule, inputs: ClaimInputs) -> list[list[Any]]:
    @cache
    def conditions(view: View) -> list[Condition]:
        return list(rule(replace(inputs, evidence=inputs.evidence.seen_as(view))))

    def row(index: int) -> list[Any]:
        return _judge(lambda view: conditions(view)[index], count)

    count = len(conditions("all"))
    return [row(index) for index in range(count)]


def _deciding(conditions: pd.DataFrame) -> pd.Series:
    """The condition that settles a claim: one contradiction sinks it, and support needs all."""
    by_verdict = dict(list(conditions.groupby("verdict")))
    if "contradicted" in by_verdict:
        return conditions.loc[by_verdict["contradicted"].high.idxmin()]
    open_ones = by_verdict.get("inconclusive", conditions)
    weakest = open_ones.sort_values(["low", "effect"], kind="stable").iloc[0].copy()
    if weakest.verdict == "supported" and "not run" in by_verdict:
        untested = by_verdict["not run"].iloc[0]
        weakest[["verdict", "limit", "remedy"]] = "inconclusive", untested.limit, untested.remedy
        weakest["condition"] += f" {untested.condition}"
    return weakest


def claim_tables(inputs: ClaimInputs) -> dict[str, pd.DataFrame]:
    conditions = [
        pd.DataFrame([[claim, *row] for row in _conditions(rule, inputs)], columns=COLUMNS)
        for claim, rule in enumerate(CLAIMS.values(), start=1)
    ]
    claims = pd.DataFrame([_deciding(each) for each in conditions]).assign(statement=list(CLAIMS))
    return {"claims": claims, "claim_conditions": pd.concat(conditions)}
