"""Refusing events that can be read, but that would give a wrong result.

Research and a release make the same checks. A message names only variables that are declared, or
that many patients have.
"""

import logging
from collections.abc import Iterable, Iterator, Sequence
from itertools import compress

import numpy as np

from mimicdp.config.data import DUPLICATE_ROWS, DataSettings
from mimicdp.core.columns import Column
from mimicdp.core.errors import InputError
from mimicdp.data import checks
from mimicdp.data.cohort import Cohort, Encoded, Purpose
from mimicdp.data.reading.sheet import Sheet, listed
from mimicdp.data.sources.events.samples import Samples
from mimicdp.data.sources.events.stored import Scanned
from mimicdp.data.sources.events.variables import TIMED, Variable, plain
from mimicdp.data.sources.table.columns import BOUND, MISSING_MARK

logger = logging.getLogger(__name__)

CONFIRM = "If it is meant as it is, list it in table.confirmed"
Problem = tuple[str, str]  # the name that would confirm it, and the message


def refuse_unmatched(found: Scanned, samples: Samples, confirmed: Sequence[str]) -> None:
    """Refuse samples whose patient is not in the events, or that no event precedes."""
    if plain(samples.link) not in map(plain, confirmed) or not found.has_events.any():
        why = (
            "names a patient who has no row in the events. Check that both spell ids alike. If "
            "some patients really have none, list the column in table.confirmed"
        )
        samples.sheet.refuse(samples.link, ~found.has_events[samples.timeline.record], why)
        samples.sheet.check()


def refuse_misread(
    found: Scanned,
    samples: Samples,
    variables: Sequence[Variable],
    settings: DataSettings,
    purpose: Purpose,
) -> None:
    """Refuse variables whose events do not mean what they would be taken for."""
    slots = found.slots(variables)
    counts, dated = (_totals(each, slots, len(variables)) for each in (found.counts, found.dated))
    dates_only = compress(variables, samples.has_time_of_day & (dated > counts / 2))
    _refuse([*_text_among_numbers(found, variables), *_without_time_of_day(dates_only)], settings)
    absent = [f"{name} ({kind})" for name, kind in compress(variables, counts == 0)]
    if absent and purpose.columns is not None and counts.any():
        logger.warning("No sample's window has an event of the model's %s.", listed(absent))
    elif absent:
        raise InputError(
            f"{settings.data_dir}: no sample's window has an event of {listed(absent)}. Check the "
            "names, the kinds and the prediction times."
        )


def refuse_mistakes(cohort: Cohort, encoded: Encoded, settings: DataSettings) -> None:
    """Make a table's checks on the features of the events."""
    if alike := [each.name for each in cohort.columns if Variable.behind(each)]:
        raise InputError(
            f"The samples' {listed(alike)} are named as features of events. Rename them."
        )
    problems = dict([*_missing_codes(encoded, cohort.owners), *_label_copies(encoded, cohort)])
    _refuse([*problems.items(), *_copied_patients(encoded, cohort)], settings)


def _without_time_of_day(variables: Iterable[Variable]) -> Iterator[Problem]:
    for name in (each.name for each in variables if each.kind in TIMED):
        yield (
            name,
            f"{name!r} has dates without a time of day, so an event later on the day of a "
            "prediction would count as before it. Give it times, such as 23:59, or list it in "
            f"events.ignore. {CONFIRM}",
        )


def _refuse(problems: Sequence[Problem], settings: DataSettings) -> None:
    confirmed = set(map(plain, settings.table.confirmed))
    left = [why for name, why in problems if not name or plain(name) not in confirmed]
    Sheet(str(settings.data_dir), (), {}, 0, problems=left).check()


def _totals(counts: dict[int, int], slots: np.ndarray, variables: int) -> np.ndarray:
    return np.bincount(slots[list(counts)] + 1, list(counts.values()), variables + 1)[1:]


def _text_among_numbers(found: Scanned, variables: Sequence[Variable]) -> Iterator[Problem]:
    numeric = {plain(each.name) for each in variables if not each.is_code}
    stems = sorted({plain(each.stem) for each in variables if each.is_code} & set(found.words))
    as_numbers = [Variable(stem, "numeric") for stem in stems]
    counts = _totals(found.counts, found.slots(as_numbers), len(stems))
    numeric |= {stem for stem, count in zip(stems, counts, strict=True) if count}
    for name in sorted(numeric & set(found.words)):
        place, word = found.words[name]
        if MISSING_MARK.fullmatch(word):
            fix = f'If "{word}" marks a missing value, add it to events.missing'
        elif BOUND.fullmatch(word):
            fix = "Replace bounds such as `> 89` or `<0.01` by a number, such as 90 or 0.005"
        else:
            fix = (
                "Correct the cell, name it in events.missing, or list the variable in "
                "events.categorical or events.ignore"
            )
        yield "", f"{name!r} has text among its numbers, first in {place}. {fix}"


def _is_extreme(column: Column) -> bool:
    if column.window:
        return column.window == "all" and column.statistic in ("min", "max")
    return column.kind == "numeric"


def _missing_codes(encoded: Encoded, owners: np.ndarray) -> Iterator[Problem]:
    for place, column in enumerate(encoded.columns):
        if _is_extreme(column):
            for code in checks.missing_codes(encoded.features[:, place], owners):
                # A positive code that few patients have may be a true value, and is not quoted.
                common = checks.count_patients(owners, code.rows) >= checks.MANY_PATIENTS
                what = f"{code.value:g}" if code.value < 0 or common else "a run of nines"
                yield (
                    column.variable,
                    f"{column.variable!r} holds {what}, far from its other values. If that marks "
                    f"a missing value, add it to events.missing. {CONFIRM}",
                )


def _label_copies(encoded: Encoded, cohort: Cohort) -> Iterator[Problem]:
    for label_name, label in zip(cohort.label_names, cohort.labels.T, strict=True):
        for place in checks.label_copies(encoded.features, label):
            yield (
                name := encoded.columns[place].variable,
                f"the label {label_name!r} can be read off the variable {name!r}, so scores would "
                "mean nothing. If it is a consequence of the label, predict earlier or list it in "
                f"events.ignore. {CONFIRM}",
            )


def _copied_patients(encoded: Encoded, cohort: Cohort) -> Iterator[Problem]:
    """Compare one sample of each patient: the one with the most values."""
    places = [at for at, each in enumerate(encoded.columns) if each.statistic == "mean"]
    means = encoded.features[:, places]
    counts = [at for at, each in enumerate(encoded.columns) if each.statistic == "len"]
    values = np.nansum(encoded.features[:, counts], axis=1)
    order = np.argsort(-values, kind="stable")[: np.count_nonzero(values)]
    rows = order[np.unique(cohort.owners[order], return_index=True)[1]]
    if (
        len(rows)
        and (copies := checks.copied_rows([*means[rows].T.copy()], np.arange(len(rows)))).wholesale
    ):
        yield (
            DUPLICATE_ROWS,
            f"{copies.rows.sum():,} patients have the same values as another. Copies flatter the "
            "scores, and a patient who is there twice is protected less. Remove them or, if they "
            f'are real, add "{DUPLICATE_ROWS}" to table.confirmed',
        )
