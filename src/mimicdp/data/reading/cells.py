"""The rules for cells: what is missing, what is a number, and what is a truth value."""

import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

# What pandas read as missing when the benchmark was written. "None" is an eye-opening value.
MISSING = (
    "", "#N/A", "#N/A N/A", "#NA", "-1.#IND", "-1.#QNAN", "-NaN", "-nan", "1.#IND", "1.#QNAN",
    "<NA>", "N/A", "NA", "NULL", "NaN", "n/a", "nan", "null",
)  # fmt: skip
FLOAT32_MAX = float(np.finfo(np.float32).max)
NUMBER = r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?"
_ANY_NUMBER = re.compile(rf"\s*{NUMBER}\s*", re.ASCII)
# Among numbers, these are missing in any case of letters.
BLANK = sorted({*MISSING, *(token.lower() for token in MISSING), "none", "\\n"})
_TRUTH = {"false": "0", "no": "0", "true": "1", "yes": "1"}
# Alone, these are truth values. Among numbers, "t" may be a trace and "n" not done.
_TRUTH_LETTERS = ({"f": "0", "t": "1"}, {"n": "0", "y": "1"})
_LIKE_A_NUMBER = r"^\W?\d[\d\W]*(?i:e\W?\d+)?$|^\W{1,2}\d+$"
_COMMA_TO_POINT = bytes.maketrans(b",", b".")
# Programs write the code 1 as 1.0 in a column that has gaps. Three zeros may be thousands.
ZERO_FRACTION = r"^(\d+)[.,]0{1,2}$"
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


def without_zero_fraction(text: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.replace_substring_regex(text, ZERO_FRACTION, r"\1")


def parse_flags(
    column: pa.ChunkedArray, missing: Sequence[str] = ()
) -> tuple[np.ndarray, np.ndarray]:
    """0, 1 or NaN; and which cells are neither a truth value nor missing."""
    if is_text(column):
        column = pc.replace_substring_regex(column, r"^\s*([01]),0+\s*$", r"\1")
    missing = [mark for mark in missing if mark_value(mark) not in (0, 1)]
    values, wrong = parse_numbers(column, ".", missing)
    wrong = wrong | ~(np.isnan(values) | (values == 0) | (values == 1))
    return np.where(wrong, np.nan, values), wrong


def parse_numbers(
    column: pa.ChunkedArray, mark: str, missing: Sequence[str] = (), *, letters: bool = True
) -> tuple[np.ndarray, np.ndarray]:
    """The values, with NaN where missing or not a number; and which cells are not a number.

    With `letters`, a column that holds only y and n, or only t and f, is read as truth values.
    """
    values, wrong = _plain_numbers(column, mark, missing), np.zeros(len(column), bool)
    if values is None:
        encoded = column.fill_null("").combine_chunks().dictionary_encode()
        text = _respelt(encoded.dictionary, mark, missing, letters)
        unread = pc.invert(pc.match_substring_regex(text, f"^({NUMBER}|[+-]?inf(inity)?)$"))
        numbers = pc.if_else(unread, None, text).cast(pa.float64())
        values = numbers.take(encoded.indices).to_numpy(zero_copy_only=False)
        wrong = unread.fill_null(False).take(encoded.indices).to_numpy(zero_copy_only=False)
    if sentinels := [value for value in map(mark_value, missing) if not math.isnan(value)]:
        # A file may store -99.9 in 32 bits.
        sentinels += [float(np.float32(each)) for each in sentinels if abs(each) < FLOAT32_MAX]
        values = np.where(np.isin(values, sentinels), np.nan, values)
    return values, wrong


def mark_value(mark: str) -> float:
    """The number that a missing mark spells, so that -999 also finds -999.0; or NaN."""
    try:
        return float(mark.replace(",", "."))
    except ValueError:
        return math.nan


def is_text(column: pa.ChunkedArray) -> bool:
    return pa.types.is_string(column.type)


@dataclass(frozen=True)
class Marks:
    """What the numbers of a table say of their decimal mark."""

    decimal: str | None  # None if they leave it open, or contradict each other
    columns: dict[str, list[str]]  # by mark, those in which it stands
    doubtful: list[str]  # those in which it could as well group thousands, as in 371,050


def find_marks(columns: Mapping[str, pa.ChunkedArray], delimiter: str | None) -> Marks:
    text = {name: column for name, column in columns.items() if is_text(column)}
    commas, usual = dict(_proofs(text, ",")), delimiter in (",", None)
    if usual and not commas:
        return Marks(".", {}, [])
    points = dict(_proofs(text, "."))
    mark, proofs = (",", commas) if commas else (".", points)
    settled = not (commas and points) and (not proofs or any(proofs.values()))
    doubtful = [name for name, proven in proofs.items() if not proven]
    return Marks(mark if settled else None, {",": [*commas], ".": [*points]}, doubtful)


def _grouped(mark: str) -> str:
    return rf"[+-]?[1-9]\d{{0,2}}(?:{re.escape(mark)}\d{{3}})+"


def _may_hold(column: pa.ChunkedArray, mark: str) -> bool:
    """A search of the raw bytes, which is a hundred times as fast as one cell by cell."""
    buffers = (chunk.buffers()[2] for chunk in column.chunks)
    return any(mark.encode() in each.to_pybytes() for each in buffers if each is not None)


def _proofs(columns: Mapping[str, pa.ChunkedArray], mark: str) -> Iterator[tuple[str, bool]]:
    """Each column whose numbers have the mark, and whether it cannot be grouping thousands."""
    for name, column in columns.items():
        if not _may_hold(column, mark):
            continue
        for part in (column[:64], column):
            marked = pc.utf8_trim_whitespace(part.filter(pc.match_substring(part, mark)))
            marked = marked.filter(pc.match_substring_regex(marked, _LIKE_A_NUMBER))
            grouped = pc.match_substring_regex(marked, f"^{_grouped(mark)}$")
            if proven := not pc.all(grouped, min_count=0).as_py():
                break
        if len(marked):
            yield name, proven


def _plain_numbers(column: pa.ChunkedArray, mark: str, missing: Sequence[str]) -> np.ndarray | None:
    """The fast way, for a column in which no cell needs more than its decimal mark changed."""
    if not is_text(column):
        return column.cast(pa.float64(), safe=False).to_numpy()
    if mark == ",":
        if _may_hold(column, "."):
            return None
        column = pa.chunked_array(map(_with_points, column.chunks), pa.string())

    def without_blanks(cells: pa.ChunkedArray) -> pa.ChunkedArray:
        cells = pc.ascii_trim_whitespace(cells) if _may_hold(cells, " ") else cells
        return pc.if_else(pc.is_in(cells, pa.array([*BLANK, *missing])), None, cells)

    for clean in (lambda cells: cells, _without_na, without_blanks):
        with suppress(pa.ArrowInvalid):
            clean(column[:64]).cast(pa.float64())  # a failure is found sooner in the first cells
            return clean(column).cast(pa.float64()).to_numpy()
    return None


def _without_na(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """R's mark alone is found several times as fast as any of a set."""
    return pc.if_else(pc.equal(cells, "NA"), None, cells)


def _with_points(cells: pa.Array) -> pa.Array:
    """Commas are replaced in the raw bytes, as doing so cell by cell costs more than parsing."""
    *layout, content = cells.buffers()
    buffers = [*layout, pa.py_buffer(bytes(content or b"").translate(_COMMA_TO_POINT))]
    return pa.Array.from_buffers(cells.type, len(cells), buffers, offset=cells.offset)


def _respelt(cells: pa.Array, mark: str, missing: Sequence[str], letters: bool) -> pa.Array:
    """Cells with a decimal point and no grouping, and null where missing."""
    text = pc.replace_substring(pc.utf8_lower(pc.utf8_trim_whitespace(cells)), "−", "-")
    blank = pa.array([*BLANK, *(each.strip().lower() for each in missing)])
    text = pc.if_else(pc.is_in(text, blank), None, pc.replace_substring(text, "∞", "inf"))
    words = _truth_words(text) if letters else _TRUTH
    truth = pc.take(pa.array(words.values()), pc.index_in(text, pa.array(words.keys())))
    other = "," if mark == "." else "."
    pattern = rf"^{_grouped(other)}(?:{re.escape(mark)}\d*)?$|{_SPACE_GROUPED}"
    ungrouped = pc.replace_substring_regex(text, rf"[^\d{mark}+-]", "")
    text = pc.if_else(pc.match_substring_regex(text, pattern), ungrouped, text)
    # A mark of the other kind that does not group thousands must not pass as a decimal point.
    text = pc.replace_substring(pc.replace_substring(text, other, "?"), mark, ".")
    return pc.coalesce(truth, text)


def _truth_words(text: pa.Array) -> dict[str, str]:
    for letters in _TRUTH_LETTERS:
        if pc.all(pc.is_in(text.drop_null(), pa.array([*letters, *_TRUTH]))).as_py():
            return _TRUTH | letters
    return _TRUTH
