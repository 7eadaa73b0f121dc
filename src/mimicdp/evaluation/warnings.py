"""What the results say is wrong. Each warning reaches the terminal once, and the report."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator

import numpy as np
import pandas as pd

from mimicdp.config.settings import Settings

# The ratio of mean risk to prevalence, either way, that is too far. Of many labels, one will stray.
FAR_FOR_ONE_LABEL, FAR_FOR_MANY = 1.5, 2
MOST_NAMED = 4
# Among many studies, chance flags a few. Those are in the tables, but are not warned of.
FLAGGED_BY_CHANCE = 0.25
# For each status: its cause, what always helps, and a setting that helps unless it is in use.
FAILURES = {
    "infeasible": (
        "epsilon allowed no step in any trial",
        "Raise epsilon, or lower batch_size.",
        ("noise_multiplier", " Or raise noise_multiplier, or set it to calibrated."),
    ),
    "diverged": (
        "every training diverged",
        "Lower learning_rate.",
        ("feature_limit", " Or cap the features with feature_limit."),
    ),
}


def listed(names: Iterable[str]) -> str:
    names = list(names)
    more = f"; and {len(names) - MOST_NAMED} more" if len(names) > MOST_NAMED else ""
    return "; ".join(names[:MOST_NAMED]) + more


def _point_name(row: pd.Series) -> str:
    parts = [each for each in (row.value, row.variant) if isinstance(each, str) and each]
    privacy = f"epsilon {row.epsilon:g}" if np.isfinite(row.epsilon) else "no privacy"
    return f"{row.experiment} at {', '.join([*parts, privacy])}"


def _is_in_use(name: str, experiment: str, settings: Settings) -> bool:
    own = settings.experiments[experiment].settings if experiment in settings.experiments else {}
    value = {**settings.defaults, **own}.get(name)
    return value == "calibrated" if name == "noise_multiplier" else value is not None


def _starts_warm(experiment: str, settings: Settings) -> bool:
    own = getattr(settings.experiments.get(experiment), "warm_start", None)
    return settings.warm_start if own is None else own


def failed_studies(studies: pd.DataFrame, settings: Settings) -> Iterator[str]:
    for status, (cause, fix, (setting, other_fix)) in FAILURES.items():
        if len(failed := studies[studies.status == status]):
            names = listed(_point_name(row) for _, row in failed.iterrows())
            in_use = all(_is_in_use(setting, each, settings) for each in failed.experiment)
            yield (
                f"No model in {len(failed)} of {len(studies)} studies, because {cause} ({names}). "
                f"{fix}{'' if in_use else other_fix}"
            )


def _flagged(studies: pd.DataFrame, flag: str) -> pd.DataFrame:
    rows = studies[studies[flag].notna() & (studies[flag] != "")]
    return rows if len(rows) > FLAGGED_BY_CHANCE * len(studies) else rows[:0]


def under_tuned(studies: pd.DataFrame, settings: Settings) -> Iterator[str]:
    if len(short := _flagged(studies, "under_tuned")):
        first, is_warm = short.iloc[0], all(_starts_warm(e, settings) for e in short.experiment)
        yield (
            f"{len(short)} of {len(studies)} studies are under-tuned, so their scores may be too "
            f"low ({_point_name(first)}: {first.under_tuned}). "
            f"Raise trials{'' if is_warm else ' or set warm_start'}; the column under_tuned of "
            "tables/studies.csv names the studies."
        )


def narrow_ranges(studies: pd.DataFrame, settings: Settings) -> Iterator[str]:
    flags = _flagged(studies, "still_rising").still_rising
    if ends := Counter(end for flag in flags for end in flag.split("; ")):
        yield (
            f"In {len(flags)} of {len(studies)} studies the score still rises at one end of a "
            f"searched range ({listed(f'{end} in {n}' for end, n in ends.most_common())}). "
            "Widen those ranges; the column still_rising of tables/studies.csv names the studies."
        )


def miscalibrated(metrics: pd.DataFrame, settings: Settings) -> Iterator[str]:
    """Label by label, since errors in opposite directions cancel in an average."""
    by_label = metrics[metrics.groupby(["model", "metric"]).cumcount(ascending=False) > 0]
    risk, truth = (
        by_label[by_label.metric == name].set_index(["model", "task"])
        for name in ("mean_risk", "prevalence")
    )
    far = FAR_FOR_MANY if by_label.task.nunique() > 1 else FAR_FOR_ONE_LABEL
    too_low = (risk.value * far < truth.value) & (risk.high < truth.low)
    too_high = (risk.value > truth.value * far) & (risk.low > truth.high)
    gaps = (risk.value - truth.value).abs()[(too_low | too_high) & (truth.value > 0)]
    if len(gaps):
        model, task = worst = gaps.idxmax()
        names = gaps.sort_values(ascending=False).index.unique("model")
        yield (
            f"Mean predicted risk is far from prevalence in {len(names)} of "
            f"{metrics.model.nunique()} models ({listed(names)}). For “{task}”, {model} predicts "
            f"{risk.value[worst]:.1%} on average where {truth.value[worst]:.1%} are positive. "
            f"AUC does not show this. {_calibration_advice(model, metrics, settings)}"
        )


def _calibration_advice(model: str, metrics: pd.DataFrame, settings: Settings) -> str:
    if model in settings.predictions:
        return "Your own predictions are taken as they are: recalibrate them where they were made."
    if model.startswith("release_recipe"):
        return "A release calibrates itself with noise, which is large for a label with few cases."
    if metrics.calibrated[metrics.model == model].any():
        return (
            "Its risks were calibrated on the validation split, so that split is too small for "
            "this label, or is unlike the test split."
        )
    return "This model was not recalibrated, so read its outputs as ranks and not as risks."


# By the table that each reads.
CHECKS: dict[str, tuple[Callable[[pd.DataFrame, Settings], Iterator[str]], ...]] = {
    "studies": (failed_studies, under_tuned, narrow_ranges),
    "metrics": (miscalibrated,),
}


def table_warnings(name: str, table: pd.DataFrame, settings: Settings) -> list[str]:
    return [text for check in CHECKS.get(name, ()) if len(table) for text in check(table, settings)]
