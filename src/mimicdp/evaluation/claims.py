"""Conditions -> a verdict on each claim."""

import numpy as np
import pandas as pd

from mimicdp.evaluation.bootstrap import interval
from mimicdp.evaluation.claim_rules import CLAIMS, ClaimInputs
from mimicdp.evaluation.evidence import Estimate

COLUMNS = ["claim", "verdict", "effect", "low", "high", "condition"]


def _judge(claim: int, condition: str, estimate: Estimate, alpha: float) -> list:
    low, high = interval(estimate[1:], alpha)
    verdict = "supported" if low > 0 else "contradicted" if high < 0 else "inconclusive"
    if np.isnan(estimate[0]):
        verdict = "not run"
    return [claim, verdict, estimate[0], low, high, condition.replace("nan", "(none given)")]


def _deciding(conditions: pd.DataFrame) -> pd.Series:
    """One contradicted condition sinks a claim; support needs all of them."""
    verdicts = set(conditions.verdict)
    if "contradicted" in verdicts:
        return conditions.loc[conditions.high.idxmin()]
    weakest = conditions.sort_values(["low", "effect"], kind="stable").iloc[0].copy()
    if weakest.verdict == "supported" and verdicts != {"supported"}:
        untested = conditions[conditions.verdict != "supported"].iloc[0]
        weakest["verdict"] = "inconclusive"
        weakest["condition"] += f" holds, but this could not be tested: {untested.condition}"
    return weakest


def claim_tables(inputs: ClaimInputs) -> dict[str, pd.DataFrame]:
    conditions = []
    for claim, rule in enumerate(CLAIMS.values(), start=1):
        found = list(rule(inputs))
        # Bonferroni: a claim with many conditions has many chances to be contradicted by luck.
        rows = [_judge(claim, *condition, alpha=0.05 / len(found)) for condition in found]
        conditions.append(pd.DataFrame(rows, columns=COLUMNS))
    claims = pd.DataFrame([_deciding(each) for each in conditions]).assign(statement=list(CLAIMS))
    return {"claims": claims, "claim_conditions": pd.concat(conditions)}
