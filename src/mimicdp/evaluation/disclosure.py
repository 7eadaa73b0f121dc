"""Which groups of patients a shareable table may describe."""

import math
import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from mimicdp.evaluation.estimate import Resampler

FEWEST_SHARED = 20  # no table describes a group of fewer patients
FEWEST_CASES = 10  # with fewer patients in a class, a bootstrap interval is too narrow


class Group(NamedTuple):
    rows: np.ndarray
    patients: int
    labels: np.ndarray  # of all rows, with NaN for each label that is withheld in this group
    cases: np.ndarray  # for each label that is shown, the patients in its rarer class

    @property
    def note(self) -> str:
        return "few cases" if not len(self.cases) or np.median(self.cases) < FEWEST_CASES else ""


def describe_group(rows: np.ndarray, labels: np.ndarray, resampler: Resampler) -> Group:
    """A label is shown if it is known for enough of the group's patients, and has both classes.

    With one class, the table would tell every member's outcome.
    """
    count, columns = resampler.count_patients, labels[rows].T
    known = np.array([count(rows[~np.isnan(column)]) for column in columns])
    cases = np.array([min(count(rows[column == y]) for y in (0, 1)) for column in columns])
    shown = (known >= FEWEST_SHARED) & (cases > 0)
    return Group(rows, count(rows), np.where(shown, labels, np.nan), cases[shown])


def shareable_groups(
    values: np.ndarray, labels: np.ndarray, resampler: Resampler
) -> tuple[dict[str, Group], str]:
    """The groups of a column that have a label to show, and a note that counts the others.

    Not even the name of a withheld group is given, since a rare value can point to a person.
    """
    members = pd.Series(values).groupby(values).indices
    large = [
        name for name, rows in members.items() if resampler.count_patients(rows) >= FEWEST_SHARED
    ]
    groups = {str(name): describe_group(members[name], labels, resampler) for name in large}
    shown = {n: groups[n] for n in sorted(groups, key=_natural_order) if len(groups[n].cases)}
    withheld = len(members) - len(shown)
    count = "1 group" if withheld == 1 else f"{withheld} groups"
    note = f"{count} withheld, for under {FEWEST_SHARED} patients or only one class"
    return shown, note if withheld else ""


def shareable_cohort(steps: pd.DataFrame) -> pd.DataFrame:
    """Join each filter that removed few rows with a neighbour, so that no count is small.

    Blanking such a count would not do, since it follows from the others by subtraction. A file's
    title lines, blank lines and headers are not patients, and alone they change nothing.
    """
    of_patients = steps[~steps.step.str.contains(r"\b(?:lines|headers)$")]
    if not of_patients.removed.between(1, FEWEST_SHARED - 1).any():
        return steps
    joined: list[list] = []
    for step, removed, remaining in steps[["step", "removed", "remaining"]].itertuples(index=False):
        joined.append([step, removed, remaining])
        if len(joined) > 1 and 0 < joined[-2][1] < FEWEST_SHARED:
            joined[-2:] = [_joined(*joined[-2:])]
    while len(joined) > 1 and 0 < joined[-1][1] < FEWEST_SHARED:
        joined[-2:] = [_joined(*joined[-2:])]
    joined[0][1] = None if joined[0][1] else 0  # all filters together removed few
    table = pd.DataFrame(joined, columns=["step", "removed", "remaining"])
    return table.astype({"removed": "Int64"})


def _joined(first: list, second: list) -> list:
    return [f"{first[0]}; {second[0]}", first[1] + second[1], second[2]]


def _natural_order(group: str) -> tuple[float, bool, str]:
    """Bands go by their first number, with "under 45" ahead of "45-64"; other names follow."""
    number = re.search(r"\d+(\.\d+)?", group)
    return float(number[0]) if number else math.inf, not group.startswith(("under", "<")), group
