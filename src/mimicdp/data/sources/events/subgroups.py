"""Subgroups from the events themselves: age from the birth, and others from fixed codes."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from mimicdp.core.errors import InputError
from mimicdp.data import groups
from mimicdp.data.sources.events.features import fixed_columns
from mimicdp.data.sources.events.stored import Scanned
from mimicdp.data.sources.events.timeline import Timeline
from mimicdp.data.sources.events.variables import BIRTH, KINDS, WORD_MARK, Variable, plain
from mimicdp.data.sources.table.groups import MAX_GROUPS

USUAL = ("sex", "age")


def read_subgroups(
    found: Scanned, timeline: Timeline, names: Sequence[str] | None
) -> dict[str, np.ndarray]:
    """Without `names`, the usual ones that the events have."""
    columns = {name: _groups(found, timeline, name) for name in (USUAL if names is None else names)}
    known = groups.known(**columns)
    for name in names or ():
        if name not in known:
            raise InputError(
                f"subgroups: the samples have no column named {name!r}, and the events have no "
                f"codes such as {name}{WORD_MARK}A without a time."
            )
    return known


def _groups(found: Scanned, timeline: Timeline, name: str) -> np.ndarray:
    if plain(name) == "age":
        years = fixed_columns(found, timeline, [Variable(BIRTH, "birth")])[:, 0]
        return groups.age_bands(pd.Series(years))
    stems = ("sex", "gender") if plain(name) == "sex" else (plain(name),)
    codes = sorted(
        Variable(code, "fixed_code")
        for code, number in found.names.items()
        if found.counts[number * len(KINDS) + KINDS.index("fixed_code")]
        and plain(code.rpartition(WORD_MARK)[0]) in stems
    )
    if len(codes) > MAX_GROUPS:
        raise InputError(f"subgroups: {name!r} has more groups than the limit of {MAX_GROUPS}.")
    has = fixed_columns(found, timeline, codes)
    words = np.array([*(each.name.rpartition(WORD_MARK)[2] for each in codes), None], object)
    # A patient with two of the codes is in no group.
    column = words[np.where(has.sum(axis=1) == 1, has @ np.arange(len(codes)), -1).astype(int)]
    sexes = groups.sex(pd.Series(column))
    return np.where(pd.notna(sexes), sexes, column) if plain(name) == "sex" else column
