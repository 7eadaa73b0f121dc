"""Text cells -> numbers, refusing what could be read in two ways."""

import math
import re
from collections.abc import Callable, Iterable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mimicdp.data.reading.layout import Table
from mimicdp.data.reading.query import MISSING
from mimicdp.errors import InputError

FLOAT32_MAX = float(np.finfo(np.float32).max)
NUMBER = r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?"
_ANY_NUMBER = re.compile(rf"\s*{NUMBER}\s*", re.ASCII)
_BLANK = pa.array(sorted({token.lower() for token in MISSING} | {"none", "\\n"}))
_TRUTH = {"false": "0", "no": "0", "true": "1", "yes": "1"}
_SPACE_GROUPED = "^[+-]?\\d{1,3}(?:[ '\u2019\u00a0\u202f]\\d{3})+(?:[.,]\\d+)?$"


def parse_number(text: str) -> float:
    """A number that fits in 32 bits, or NaN."""
    value = float(text) if _ANY_NUMBER.fullmatch(text) else math.nan
    return value if abs(value) <= FLOAT32_MAX else math.nan


def map_distinct(column: pa.ChunkedArray, parse: Callable[[str], float]) -> np.ndarray:
    """Parse each distinct text once."""
    encoded = column.combine_chunks().dictionary_encode()
    parsed = np.array([parse(text) for text in encoded.dictionary.to_pylist()], float)
    return parsed[encoded.indices.to_numpy()]


def trimmed(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Cells without their padding, and null where nothing is left."""
    text = pc.utf8_trim_whitespace(column)
    return pc.if_else(pc.equal(text, ""), None, text)


def read_names(table: Table, cells: pa.Table, name: str) -> np.ndarray:
    """A column of ids that has no gap. `123.0` is the id 123."""
    text = trimmed(cells[name])
    blank = pc.or_kleene(pc.is_null(text), pc.is_in(text, pa.array(MISSING)))
    refuse_rows(table, name, blank, "is empty. Fill it in, or remove the row")
    rounded = pc.match_substring_regex(text, r"^\d[.,]\d+[eE]\+\d+$")
    refuse_rows(table, name, rounded, "is an id rounded to the form 1.2E+15. Export ids as text")
    return _without_zero_fraction(text).to_numpy()


def read_categories(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Text in lower case, and null where missing. "None" is a category like any other."""
    text = trimmed(pc.utf8_normalize(column, "NFKC"))
    text = pc.if_else(pc.is_in(text, pa.array(MISSING)), None, pc.utf8_lower(text))
    return _without_zero_fraction(text)


def read_numbers(
    table: Table,
    cells: pa.Table,
    names: Sequence[str],
    *,
    decimal: str | None = None,
    fix_text: str = "Correct the cell",
    fix_mark: str = "Write numbers with a decimal point and no thousands separator",
) -> np.ndarray:
    """Rows x names as float64, NaN where blank. The columns share one decimal mark."""
    mark = decimal or _decimal_mark(table, (cells[name] for name in names), fix_mark)
    numbers = np.empty((cells.num_rows, len(names)))
    for index, name in enumerate(names):
        text = _plain_spelling(cells[name], mark)
        infinite = pc.match_substring_regex(text, "^[+-]?(inf|infinity|∞)$")
        refuse_rows(table, name, infinite, "is infinite. Leave the cell empty, or correct it")
        is_text = pc.invert(pc.match_substring_regex(text, f"^{NUMBER}$"))
        refuse_rows(table, name, is_text, f"is not a number. {fix_text}")
        numbers[:, index] = pc.cast(text, pa.float64()).to_numpy()
        too_large = np.abs(numbers[:, index]) > FLOAT32_MAX
        refuse_rows(table, name, too_large, "is infinite as a 32-bit number. Correct it")
    return numbers


def read_flags(table: Table, cells: pa.Table, names: Sequence[str]) -> np.ndarray:
    """Rows x names as 0 or 1."""
    flags = np.empty((cells.num_rows, len(names)), np.int8)
    for index, name in enumerate(names):
        text = pc.replace_substring_regex(_plain_spelling(cells[name], "."), r"[.,]0+$", "")
        wrong = pc.invert(pc.is_in(text, pa.array(["0", "1"])))
        refuse_rows(table, name, wrong, "must be 0 or 1 (or true/false, yes/no), and not empty")
        flags[:, index] = pc.equal(text, "1").to_numpy()
    return flags


def refuse_rows(table: Table, name: str, wrong: pa.ChunkedArray | np.ndarray, why: str) -> None:
    if not isinstance(wrong, np.ndarray):
        wrong = pc.fill_null(wrong, False).to_numpy()
    if len(rows := np.flatnonzero(wrong)):
        others = f" (and {len(rows) - 1:,} more)" if len(rows) > 1 else ""
        raise InputError(f"{table.path}: column {name!r}, data row {rows[0] + 1:,}{others}, {why}.")


def refuse_repeats(table: Table, name: str, values: np.ndarray) -> None:
    repeated = np.ones(len(values), bool)
    repeated[np.unique(values, return_index=True)[1]] = False
    refuse_rows(table, name, repeated, "is a duplicate of an earlier id. Each may have one row")


def _without_zero_fraction(text: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.replace_substring_regex(text, r"^(\d+)[.,]0{1,2}$", r"\1")


def _grouped(mark: str) -> str:
    return rf"[+-]?[1-9]\d{{0,2}}(?:{re.escape(mark)}\d{{3}})+"


def _decimal_mark(table: Table, columns: Iterable[pa.ChunkedArray], fix: str) -> str:
    seen, proven = set(), set()
    for column in columns:
        for mark in ".,":
            marked = pc.utf8_trim_whitespace(column.filter(pc.match_substring(column, mark)))
            if mark in proven or not len(marked):
                continue
            marked = marked.filter(
                pc.match_substring_regex(marked, r"^\W?\d[\d\W]*(?i:e\W?\d+)?$|^\W{1,2}\d+$")
            )
            if len(marked):
                seen.add(mark)
                if not pc.all(pc.match_substring_regex(marked, f"^{_grouped(mark)}$")).as_py():
                    proven.add(mark)
    if seen <= {"."} and (seen == proven or table.delimiter in (",", None)):
        return "."
    if seen == proven == {","}:
        return ","
    raise InputError(
        f"{table.path}: its numbers are ambiguous, as in 1,234 or 1.234, where the mark may be "
        f"a decimal mark or a thousands separator. {fix}."
    )


def _plain_spelling(column: pa.ChunkedArray, mark: str) -> pa.ChunkedArray:
    """Cells respelt with a decimal point and no grouping, and null where blank."""
    text = pc.replace_substring(pc.utf8_lower(pc.utf8_trim_whitespace(column)), "−", "-")
    text = pc.if_else(pc.is_in(text, _BLANK), None, text)
    if mark == "." and not pc.any(pc.match_substring_regex(text, r"[^\d.+-]")).as_py():
        return text
    truth = pc.take(pa.array(_TRUTH.values()), pc.index_in(text, pa.array(_TRUTH.keys())))
    other = "," if mark == "." else "."
    pattern = rf"^{_grouped(other)}(?:{re.escape(mark)}\d*)?$|{_SPACE_GROUPED}"
    ungrouped = pc.replace_substring_regex(text, rf"[^\d{mark}+-]", "")
    text = pc.if_else(pc.match_substring_regex(text, pattern), ungrouped, text)
    # A mark of the other kind that does not group thousands must not pass as a decimal point.
    text = pc.replace_substring(pc.replace_substring(text, other, "?"), mark, ".")
    return pc.coalesce(truth, text)
