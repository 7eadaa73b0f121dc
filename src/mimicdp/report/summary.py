"""What a co-author needs first, in sentences made from the tables."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from mimicdp.evaluation.families import REFINED, family_title
from mimicdp.evaluation.overview import Overview
from mimicdp.report.figures.names import epsilon_name, group_name, setting_name, value_name, words

MOST_SETTINGS = 3


def series(items: list[str], last: str = "and") -> str:
    return f"{', '.join(items[:-1])} {last} {items[-1]}" if len(items) > 1 else "".join(items)


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _number(value: float) -> str:
    return f"{round(value, 3) + 0:.3f}".replace("-", "−")


def _between(low: float, high: float) -> str:
    return f"{_number(low)} to {_number(high)}"


def data_sentence(run: Overview, metrics: pd.DataFrame) -> str:
    data, rows = run.data, run.data.rows
    labels = f"the label “{data.labels[0]}”"
    if len(data.labels) > 1:
        labels = f"{len(data.labels)} {'classes' if data.kind == 'multiclass' else 'labels'}"
    text = (
        f"{data.name} has {rows['train']:,} training, {rows['val']:,} validation and "
        f"{rows['test']:,} test rows. Models predict {labels} from "
        f"{plural(data.features, 'feature')}."
    )
    if len(metrics) and data.kind != "multiclass":
        share = metrics.value[metrics.metric == "prevalence"].iloc[-1]
        average = " for the average label" if len(data.labels) > 1 else ""
        text += f" Of the test rows, {share:.1%} are positive{average}."
    return text


def best_models(utility: pd.DataFrame, metric: str) -> list[dict[str, str]]:
    """The non-private reference, then each epsilon from the loosest to the strictest."""
    best = (
        utility[utility.best].sort_values("epsilon", ascending=False) if len(utility) else utility
    )
    return [
        {"lead": _privacy(row.epsilon), "text": _score(row, metric) + _cost(row)}
        for row in best.itertuples()
    ]


def _privacy(epsilon: float) -> str:
    return "Without privacy" if np.isinf(epsilon) else f"At {epsilon_name(epsilon)}"


def _score(row: Any, metric: str) -> str:
    return (
        f"the best model ({family_title(row.family, row.model)}) has a test {metric} of "
        f"{_number(row.auc)} ({_between(row.low, row.high)})."
    )


def _cost(row: Any) -> str:
    if np.isinf(row.epsilon) or np.isnan(row.loss):
        return ""
    if row.loss_high < 0:
        gain = f"{_number(-row.loss)} ({_between(-row.loss_high, -row.loss_low)})"
        return f" It beats the non-private model by {gain}; that one may need more tuning."
    loss = f"{_number(row.loss)} ({_between(row.loss_low, row.loss_high)})"
    if row.loss_low > 0:
        return f" Privacy costs {loss}."
    return f" Privacy has no clear cost: the loss is {loss}."


def model_notes(utility: pd.DataFrame) -> Iterator[str]:
    if not len(utility) or not utility.best.any():
        yield "No model was compared."
        return
    best = utility[utility.best]
    if not np.isinf(best.epsilon).any():
        yield "The cost of privacy needs a result of `logistic_regression` or `non_private`."
    if used := ", ".join(best.refinements[best.family == REFINED]):
        yield f"“Refined training” here uses {series([*dict.fromkeys(used.split(', '))])}."


def settings_that_mattered(studies: pd.DataFrame, run: Overview) -> list[dict[str, str]]:
    """An experiment's best and worst values are picked on the selection split, at each epsilon."""
    if not len(studies):
        return []
    scored = studies[(studies.status == "trained") & np.isfinite(studies.epsilon)]
    ranked = scored.sort_values("test_auc" if run.select_on == "test" else "val_auc")
    cells = ranked.groupby(["experiment", "epsilon", "variant"], dropna=False)
    ends = cells[["value", "test_auc"]].agg(["first", "last"])[cells.size() > 1]
    ends.columns = ["worst", "best", "low", "high"]
    ends = ends.assign(gap=ends.high - ends.low).reset_index()
    gaps = ends.groupby("experiment").gap.mean().nlargest(MOST_SETTINGS)
    return [_setting(ends[ends.experiment == name], run) for name in gaps[gaps > 0].index]


def _setting(ends: pd.DataFrame, run: Overview) -> dict[str, str]:
    row = ends.loc[ends.gap.idxmax()]
    factor, title = run.factors.get(row.experiment), words(row.experiment)
    if factor and factor != row.experiment:
        title = f"{setting_name(factor)} (experiment {row.experiment})"
    best, worst = (_value(factor, each) for each in (row.best, row.worst))
    text = (
        f"{best} beat {worst} by {_number(row.gap)} at {epsilon_name(row.epsilon)} "
        f"({_number(row.high)} against {_number(row.low)})."
    )
    if len(ends) > 1:
        text += f" The mean gap over epsilons is {_number(ends.gap.mean())}."
    return {"lead": title, "text": text}


def _value(factor: str | None, value: str) -> str:
    if not value[0].isdigit():
        return value_name(value)
    return f"{value} groups" if factor == "normalization" else f"a value of {value}"


def who_pays(subgroups: pd.DataFrame) -> str:
    """At the smallest epsilon. Among many groups, some differ from the rest by chance."""
    if not len(subgroups) or subgroups.loss.isna().all():
        return ""
    rows = subgroups[subgroups.epsilon == subgroups.epsilon.min()]
    everyone, groups = rows.iloc[0], rows[rows.group.notna() & rows.note.isna()]
    if groups.empty:
        return "No subgroup has enough cases in the test split to say what privacy costs it."
    worst = groups.loc[groups.loss.idxmax()]
    text = (
        f"At {epsilon_name(worst.epsilon)}, the largest loss among {plural(len(groups), 'group')} "
        f"is that of “{group_name(worst.column, worst.group)}”: {_number(worst.loss)} "
        f"({_between(worst.loss_low, worst.loss_high)}), against {_number(everyone.loss)} for "
        "everyone, with the first seed's models. "
    )
    if more := int((groups.excess_low > 0).sum()):
        return text + (
            f"For {plural(more, 'group')} the loss exceeds everyone's by more than its interval, "
            "as it would for 1 group in 40 by chance."
        )
    return text + "No group's loss is clearly larger than everyone's."
