"""The parts of a user's dialect that a file may leave open: row names and the decimal mark."""

import logging
from collections.abc import Sequence

from mimicdp.config.fields import DialectSettings
from mimicdp.data.reading import cells
from mimicdp.data.reading.columns import AMBIGUOUS
from mimicdp.data.reading.sheet import Sheet, listed

logger = logging.getLogger(__name__)

_SET_DECIMAL = 'Set table.decimal to "." or ","'
_SURPLUS = "each row has one field more than the header"


def settle_row_names(sheet: Sheet, declared: DialectSettings, *, private: bool = False) -> None:
    """Refuse a guess about R's row names that could shift every column, or else warn of it."""
    dialect = sheet.dialect
    if dialect is None or declared.row_names is not None:
        return
    if dialect.other_reading == "impossible" and not dialect.row_names:
        return
    if private or dialect.other_reading == "as likely":
        sheet.problems[:] = [
            f"{_SURPLUS}. If rows start with a name, as R writes them, set table.row_names: true. "
            "If they end with a spare delimiter, set table.row_names: false. Otherwise, put cells "
            f"that hold {dialect.delimiter!r} in quotes"
        ]
        sheet.check()
    taken = (
        "first is taken for R's row name" if dialect.row_names else "last, being empty, is spare"
    )
    logger.warning("In this table, %s. The %s. Set table.row_names to settle it.", _SURPLUS, taken)


def decimal_mark(sheet: Sheet, names: Sequence[str], *, private: bool = False) -> str | None:
    """The mark that the numbers prove; or None, with the problem noted.

    With `private`, the mark is a point, and numbers that suggest otherwise are a problem.
    """
    marks = cells.find_marks({name: sheet[name] for name in names}, sheet.delimiter)
    # A comma in one column may join codes, as in 2,4, and so proves nothing of another column.
    # Semicolons between the fields are a second sign of a decimal comma.
    unproven = marks.doubtful and marks.decimal == "," and sheet.delimiter != ";"
    if marks.decimal is None or unproven:
        where = (f"{mark!r} in {listed(each)}" for mark, each in marks.columns.items() if each)
        sheet.problems.append(
            f"{AMBIGUOUS} (there is {' and '.join(where)}). {_SET_DECIMAL}, unless the column "
            "holds codes and is no numeric feature"
        )
        return None
    if private and marks.decimal == ",":
        commas = listed(marks.columns[","])
        sheet.problems.append(f'{commas} has decimal commas. Declare them: table.decimal: ","')
    elif marks.doubtful and sheet.delimiter == ";":
        logger.warning(
            "In %s, %r is read as a decimal mark, as in other columns, but could as well separate "
            "thousands. %s to settle it.",
            *(listed(marks.doubtful), marks.decimal, _SET_DECIMAL),
        )
    return marks.decimal
