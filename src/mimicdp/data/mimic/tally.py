"""Counting unusable values, and telling ordinary junk from a table that an export has rewritten."""

import logging
import re
from collections import Counter

from mimicdp.core.errors import InputError
from mimicdp.data.mimic.variables import VARIABLES

logger = logging.getLogger(__name__)

# Far above the junk in the demo, where under 1% of all values are dropped.
MAX_DROPPED_SHARE = 0.1
WARNING_SHARE = 0.25
FEW_VALUES = 20
_DECIMAL = re.compile(r"\d+([.,])\d+")


class Tally:
    def __init__(self) -> None:
        self.dropped = Counter(dict.fromkeys(VARIABLES, 0))
        self._seen = Counter[str]()
        self._decimal_marks = Counter[str]()

    def add(self, variable: str, text: str, *, seen: int, used: int) -> None:
        self._seen[variable] += seen
        self.dropped[variable] += seen - used
        if decimal := _DECIMAL.fullmatch(text):
            self._decimal_marks[decimal[1]] += seen

    def check(self) -> None:
        if self._decimal_marks[","] > self._decimal_marks["."]:
            raise InputError(
                "The value column of CHARTEVENTS or LABEVENTS has decimal commas, so a "
                "spreadsheet has rewritten it. Use the original files."
            )
        dropped, seen = self.dropped.total(), self._seen.total()
        if dropped > max(MAX_DROPPED_SHARE * seen, FEW_VALUES):
            raise InputError(
                f"{dropped / seen:.0%} of the selected values in CHARTEVENTS and LABEVENTS cannot "
                f"be read or have no charttime, most of all {self.dropped.most_common(1)[0][0]}. "
                "An export may have padded or respelt them; use the original files."
            )
        for variable, count in self.dropped.items():
            if count > max(WARNING_SHARE * self._seen[variable], FEW_VALUES):
                share = 100 * count / self._seen[variable]
                logger.warning("%.0f%% of the values of %s were dropped.", share, variable)
