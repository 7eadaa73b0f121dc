"""Every metric of one set of predictions, for everyone and by subgroup, from plain arrays."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from mimicdp.core.metrics import METRICS
from mimicdp.evaluation.disclosure import Group, describe_group, shareable_groups
from mimicdp.evaluation.estimate import Resampler

COLUMNS = "column group patients rows task metric value low high note"


def assess(
    labels: np.ndarray,
    risks: np.ndarray,
    names: Sequence[str],
    *,
    patients: np.ndarray | None = None,
    groups: Mapping[str, np.ndarray] | None = None,
    resamples: int = 2000,
) -> pd.DataFrame:
    """A row for each group, label and metric, with a 95% interval over patients.

    `labels` (0, 1 or NaN) and `risks` have a column for each of `names`. Without `patients`, each
    row is a patient. Everyone's rows come first, and have neither a column nor a group.
    """
    everyone = np.arange(len(labels))
    resampler = Resampler(everyone if patients is None else np.asarray(patients), resamples)
    whole = describe_group(everyone, labels, resampler)._replace(labels=labels)
    rows = list(_rows(whole, risks, names, resampler))
    for column, values in (groups or {}).items():
        shown, withheld = shareable_groups(np.asarray(values), labels, resampler)
        for name, group in shown.items():
            about = {"column": column, "group": name}
            rows += [about | row for row in _rows(group, risks, names, resampler)]
        rows += [{"column": column, "note": withheld}] if withheld else []
    table = pd.DataFrame(rows, columns=COLUMNS.split())
    return table.astype({"patients": "Int64", "rows": "Int64"})


def _rows(
    group: Group, risks: np.ndarray, names: Sequence[str], resampler: Resampler
) -> Iterator[dict]:
    size = {"patients": group.patients, "rows": len(group.rows), "note": group.note}
    tasks = [*names, "macro"] if len(names) > 1 else names
    for metric in METRICS:
        estimates = resampler.estimates(metric, group.labels, risks, group.rows)
        for task, estimate in zip(tasks, estimates, strict=False):
            value, low, high = estimate.with_interval()
            yield size | {"task": task, "metric": metric, "value": value, "low": low, "high": high}
