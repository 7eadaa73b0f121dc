"""Conditions -> a verdict on each claim, and what stands in the way where there is none."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any, get_args

import numpy as np
import pandas as pd

from mimicdp.evaluation.bootstrap import interval
from mimicdp.evaluation.claim_rules import CLAIMS, ClaimInputs, Condition, Conditions
from mimicdp.evaluation.evidence import Estimate, View

COLUMNS = ["claim", "verdict", "effect", "low", "high", "condition", "limit", "remedy"]
MORE: dict[View, str] = {"test size": "test patients", "seeds": "seeds", "search": "repeats"}
OUT_OF_REACH = 100  # times the data and the compute


def _limit(views: dict[View, Estimate], low: float, high: float) -> tuple[str, str]:
    """The largest source of doubt, and how much more would decide if the effect stays as it is."""
    variances = {luck: np.ptp(interval(views[luck][1:])) ** 2 for luck in MORE}
    luck, effect = max(variances, key=variances.__getitem__), views["all"][0]
    reach = effect - low if effect > 0 else high - effect
    if reach**2 >= OUT_OF_REACH * effect**2:
        return luck, "The effect is too near the claim's threshold for any practical run to decide."
    allowed, share = (effect / reach) ** 2, variances[luck] / sum(variances.values())
    if allowed > 1 - share + share / OUT_OF_REACH:
        times, more = share / (allowed - 1 + share), MORE[luck]
    else:
        times, more = 1 / allowed, "test patients and repeats"
    times = max(math.ceil(times), 2)
    return luck, f"About {times} times the {more} would decide it, if the effect stays."


def _judge(condition: Condition, views: dict[View, Estimate], alpha: float) -> list[Any]:
    effect, (low, high) = views["all"][0], interval(views["all"][1:], alpha)
    verdict, limit = "inconclusive", ("", "")
    if np.isnan(effect):
        verdict, limit = "not run", ("not run", "Add the experiment or value that it compares.")
    elif np.isnan(views["tuned"][1:]).all() and not np.isnan(low):
        limit = "under-tuned", "Raise trials or set warm_start; see under_tuned in studies.csv."
    elif np.isnan(low):
        limit = "seeds", "One training shows no spread: raise seeds, final_seeds or repeats."
    elif low > 0 or high < 0:
        verdict = "supported" if low > 0 else "contradicted"
    else:
        limit = _limit(views, low, high)
    return [verdict, effect, low, high, condition.text, *limit]


def _conditions(rule: Callable[[ClaimInputs], Conditions], inputs: ClaimInputs) -> list[list[Any]]:
    found = {
        view: list(rule(replace(inputs, evidence=inputs.evidence.seen_as(view))))
        for view in get_args(View)
    }
    # Bonferroni: a claim with many conditions has many chances to be contradicted by luck.
    alpha = 0.05 / len(found["all"])
    return [
        _judge(condition, {view: each[index].estimate for view, each in found.items()}, alpha)
        for index, condition in enumerate(found["all"])
    ]


def _deciding(conditions: pd.DataFrame) -> pd.Series:
    """One contradicted condition sinks a claim; support needs all of them."""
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
