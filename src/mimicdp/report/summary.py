"""What a co-author needs first, in sentences made from the tables."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from mimicdp.config.analyses import ANALYSES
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


def best_models(utility: pd.DataFrame, metric: str, margin: float) -> list[dict[str, str]]:
    """The non-private reference, then each epsilon from the loosest to the strictest."""
    if not len(utility):
        return []
    titles = {row.model: family_title(row.family, row.model) for row in utility.itertuples()}
    shown = utility[utility.best | is_release(utility)]
    shown = shown.sort_values(["epsilon", "best"], ascending=False)
    return [
        {"lead": _privacy(row.epsilon), "text": " ".join(_findings(row, metric, titles, margin))}
        for row in shown.itertuples()
    ]


def is_release(utility: pd.DataFrame) -> pd.Series:
    return np.isfinite(utility.epsilon) & utility.selection_rank.isna()


def _privacy(epsilon: float) -> str:
    return "Without privacy" if np.isinf(epsilon) else f"At {epsilon_name(epsilon)}"


def _findings(row: Any, metric: str, titles: dict[str, str], margin: float) -> Iterator[str]:
    """A model's score, what privacy cost it, and how far it is from the best of any kind."""
    name = (
        f"the best model ({titles[row.model]})" if row.best else "the recipe of `mimicdp release`"
    )
    yield f"{name} has a test {metric} of {_estimate(row.auc, row.low, row.high)}."
    if np.isinf(row.epsilon):
        return
    if row.same_model in titles:
        own = row.same_model_loss, row.same_model_low, row.same_model_high
        other = "the same kind of model without privacy"
        other += (
            "" if titles[row.same_model] == titles[row.model] else f" ({titles[row.same_model]})"
        )
        yield f"Against {other}, {_cost(*own, margin)}"
    if row.reference in titles and row.reference != row.same_model:
        other = f"the best non-private model of any kind ({titles[row.reference]})"
        yield f"Against {other}, it is {_gap(row.loss, row.loss_low, row.loss_high)}."


def _estimate(value: float, low: float, high: float) -> str:
    return f"{_number(value)} ({_between(low, high)})"


def _cost(loss: float, low: float, high: float, margin: float) -> str:
    """A loss below `margin` counts as little."""
    if high < 0:
        return f"it is {_gap(loss, low, high)}; that model may need more tuning."
    if low > 0:
        return f"privacy costs {_estimate(loss, low, high)}."
    if high < margin:
        return f"privacy costs little or nothing: {_estimate(loss, low, high)}."
    return f"we cannot tell what privacy costs: the loss is {_estimate(loss, low, high)}."


def _gap(loss: float, low: float, high: float) -> str:
    gap = f"{_estimate(loss, low, high)} behind"
    if loss < 0:
        gap = f"{_estimate(-loss, -high, -low)} ahead"
    return f"{gap}, so we cannot tell which is better" if low <= 0 <= high else gap


def model_notes(utility: pd.DataFrame) -> Iterator[str]:
    if not len(utility) or not (utility.best | is_release(utility)).any():
        yield "No model was compared."
        return
    best = utility[utility.best]
    if best.same_model[np.isfinite(best.epsilon)].isna().any():
        yield "To measure what privacy costs a model, also run it with `private: false`."
    if is_release(utility).any():
        yield "The release recipe needs no tuning, and its ε is a total for each patient."
    if used := ", ".join(best.refinements[best.family == REFINED]):
        yield f"“Refined training” here uses {series([*dict.fromkeys(used.split(', '))])}."


def risk_notes(tables: Mapping[str, pd.DataFrame], run: Overview) -> Iterator[str]:
    """What privacy did to the raw risks, and which baselines could not be recalibrated."""
    utility, metrics = tables["privacy_utility"], tables["metrics"]
    if not len(utility) or not len(metrics) or run.data.kind == "multiclass":
        return
    macro = metrics.groupby(["metric", "model"]).last()
    risks = utility.merge(macro.loc["mean_risk"].drop(columns=["low", "high"]), on="model")
    private = risks[risks.best & np.isfinite(risks.epsilon) & risks.calibrated]
    for row in private.nsmallest(1, "epsilon").itertuples():
        yield (
            f"Risks are recalibrated on the validation split. At {epsilon_name(row.epsilon)}, this "
            f"moved the best model's mean risk from {row.raw_value:.1%} to {row.value:.1%}."
        )
    stored = risks[risks.family.isin(ANALYSES) & np.isinf(risks.epsilon) & ~risks.calibrated]
    for name in stored.family:
        yield (
            f"`{name}` was stored without validation predictions, so its risks are raw. "
            f"To fit it again, delete `analyses/{name}-*` in the results folder."
        )
    if stored.selection_score.isna().any():
        yield "Until then, the non-private models are ranked by AUC-ROC."


def settings_that_mattered(studies: pd.DataFrame, run: Overview) -> list[dict[str, str]]:
    """An experiment's best and worst values are picked on the selection split, at each epsilon."""
    if not len(studies):
        return []
    scored = studies[(studies.status == "trained") & np.isfinite(studies.epsilon)]
    ranked = scored.sort_values("selection_score")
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


def who_pays(subgroups: pd.DataFrame, margin: float) -> str:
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
        "everyone. These compare the first seed's model with the best non-private one. "
    )
    if more := int((groups.excess_low > 0).sum()):
        return text + (
            f"For {plural(more, 'group')} the loss exceeds everyone's by more than its interval, "
            "as it would for 1 group in 40 by chance."
        )
    if (most := groups.excess_high.max()) < margin:
        return text + "No group loses much more than everyone does."
    return text + (
        f"We cannot tell whether any group loses more than everyone: the intervals allow up to "
        f"{_number(most)} more."
    )
