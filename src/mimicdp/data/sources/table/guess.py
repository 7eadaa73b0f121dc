"""The likely role of each column of a table that has no config yet.

A guess follows from the header, or from a Poll of the patients. Any other look at the values may
only leave a choice to the user.
"""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from mimicdp.data import checks
from mimicdp.data.checks import MANY_PATIENTS
from mimicdp.data.reading import cells
from mimicdp.data.reading.columns import category_name, read_categories
from mimicdp.data.reading.sheet import Sheet
from mimicdp.data.sources.table import names
from mimicdp.data.sources.table.categories import MAX_CATEGORIES, merged_as_missing
from mimicdp.data.sources.table.columns import MISSING_MARK, SPLIT_NAMES
from mimicdp.data.sources.table.poll import Poll

Role = Literal["numeric", "categorical", "ignore", "id", "split", "undecided"]
MAY_BE_THE_PATIENT = "may be the patient's id: name it in `patient`, `ignore` or `confirmed`"
_YES, _NO = re.compile("yes|true|y|t"), re.compile("no|false|n|f")
_EMPTY = re.compile("|".join(re.escape(each) for each in cells.BLANK if each != "none"))
# Among words, "unknown" is a category like any other, and + or - may be a result.
_MARK_AMONG_WORDS = re.compile(r"[?.]")
_ONE_CODE = re.compile(r"(?!\d+[-/.]\d+[-/.])[\w-]*\d[\w-]*")
_LETTER_AND_DIGITS = re.compile(r"[a-z]+-?\d.*")  # as in V58, among the numbers of ICD-9
_NEVER_A_VALUE = -999  # nor any code below it, so these need not be listed column by column


@dataclass
class Guess:
    rows: int
    patients: int = 0
    features: int = 0
    id: str | None = None
    patient: str | None = None
    has_patients: bool = False  # even if their column is left to the user
    split: str | None = None
    categorical: dict[str, str] = field(default_factory=dict)  # each with a comment
    ignore: dict[str, str] = field(default_factory=dict)
    undecided: dict[str, str] = field(default_factory=dict)
    marks: list[str] = field(default_factory=list)  # of a missing value in any column
    codes: dict[str, list[str]] = field(default_factory=dict)  # of a missing value in one column
    numeric: list[str] = field(default_factory=list)
    two_valued: list[str] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)  # of the table, when it is read as guessed

    def leave_to_user(self, name: str, comment: str) -> None:
        self.categorical.pop(name, None)
        self.ignore.pop(name, None)
        self.id = None if self.id == name else self.id
        self.undecided[name] = comment


class _Cells:
    """One column, with each cell taken alone as a number, a word or nothing."""

    def __init__(self, sheet: Sheet, name: str) -> None:
        self.name, column = name, sheet[name]
        self.words = pd.Categorical.from_codes(np.full(sheet.rows, -1), [])
        if not (cells.is_text(column) or pa.types.is_boolean(column.type)):
            self.numbers = cells.parse_numbers(column, ".")[0]
            return
        text, (first, second) = sheet.text(name), ",." if sheet.delimiter == ";" else ".,"
        numbers, unread = cells.parse_numbers(text, first, letters=False)
        if unread.any():
            numbers = np.where(unread, cells.parse_numbers(text, second, letters=False)[0], numbers)
        has_digit = pc.match_substring_regex(text, r"\d").fill_null(False).to_numpy()
        self.numbers = np.where(has_digit | np.isinf(numbers), numbers, np.nan)
        self.words = read_categories(pc.if_else(self.is_number, None, text), missing=()).array

    @cached_property
    def is_number(self) -> np.ndarray:
        return ~np.isnan(self.numbers)

    @cached_property
    def is_word(self) -> np.ndarray:
        return (self.words.codes >= 0) & ~self.matches(_EMPTY, _MARK_AMONG_WORDS)

    @cached_property
    def is_filled(self) -> np.ndarray:
        return self.is_number | self.is_word

    @cached_property
    def kinds(self) -> np.ndarray:
        """A number for each row, equal where the cells are."""
        words = pd.factorize(self.words.categories.map(category_name))[0]
        numbers = pd.factorize(self.numbers)[0] + len(words)
        return np.where(self.is_number, numbers, np.append(words, -1)[self.words.codes])

    def matches(self, *patterns: re.Pattern) -> np.ndarray:
        found = [any(each.fullmatch(word) for each in patterns) for word in self.words.categories]
        return np.array([*found, False])[self.words.codes]

    def distinct(self, rows: np.ndarray) -> int:
        return len(pd.unique(self.kinds[rows]))


def guess_roles(sheet: Sheet, patient: str | None = None) -> Guess:
    """`patient` is the patient column, if the user has named it."""
    guess = Guess(sheet.rows)
    named = [name for name in sheet.columns if not names.UNNAMED.fullmatch(name)]
    owners = _guess_patient(guess, sheet, patient)
    guess.patients, guess.has_patients = int(owners.max()) + 1, guess.patient is not None
    taken = {guess.patient, *guess.undecided, *guess.ignore}
    marks, ids = _Marks(owners), {}
    for name in (each for each in named if each not in taken):
        column, poll = _Cells(sheet, name), Poll(owners)
        role, comment = _role(column, poll, has_patient=guess.patient is not None)
        if poll.close and role != "undecided":
            role, comment = "undecided", _CLOSE_CALLS[role]
        if role == "id":
            ids[name] = column.distinct(column.is_filled) == sheet.rows
        else:
            _assign(guess, column, role, comment)
        marks.add(column, role)
    _choose_id(guess, ids)
    marks.write(guess, sheet)
    return guess


def _guess_patient(guess: Guess, sheet: Sheet, named: str | None) -> np.ndarray:
    """Only its name, or the user, makes a column the patient. Returns the owner of each row."""
    candidates = [name for name in sheet.columns if names.PATIENT.fullmatch(name)]
    if named:
        guess.patient = named
        guess.ignore |= {name: "another id" for name in candidates if name != named}
    elif len(candidates) == 1 and count_ids(sheet, candidates[0]) >= MANY_PATIENTS:
        guess.patient = candidates[0]
    else:
        guess.undecided |= dict.fromkeys(candidates, MAY_BE_THE_PATIENT)
    return _owners(sheet, guess.patient) if guess.patient else np.arange(sheet.rows)


def count_ids(sheet: Sheet, name: str) -> int:
    return int(_owners(sheet, name).max()) + 1


def _owners(sheet: Sheet, name: str) -> np.ndarray:
    ids = cells.without_zero_fraction(cells.trimmed(sheet.text(name)))
    return pd.factorize(ids.to_numpy(), use_na_sentinel=False)[0]


_CLOSE_CALLS = {
    "numeric": "probably a number: delete this line, or give the column a role",
    "categorical": "probably belongs in `categorical`",
    "ignore": "probably belongs in `ignore`",
    "id": "probably the `id`",
    "split": "probably the `split`",
}


def _role(column: _Cells, poll: Poll, *, has_patient: bool) -> tuple[Role, str]:
    if not poll.many(column.is_filled):
        return "ignore", "hardly any values"
    if names.SURE_ID.fullmatch(column.name):
        return _role_of_ids(column, poll, has_patient)
    if names.CODE.fullmatch(column.name):
        return _role_of_codes(column, poll, has_patient)
    if not poll.many(column.is_number):
        return _role_of_words(column, poll, has_patient)
    other = column.is_word & ~column.matches(MISSING_MARK, _YES, _NO, re.compile("none"))
    if poll.many(other):
        codes = other & column.matches(_LETTER_AND_DIGITS)
        if column.distinct(column.is_number) > 10 and column.distinct(codes) <= 5:
            return "undecided", "numbers, and some text: correct it, or name it in `missing`"
        return _role_of_codes(column, poll, has_patient)
    if _is_numeric_id(column, poll):
        return _role_of_ids(column, poll, has_patient)
    return "numeric", ""


def _role_of_words(column: _Cells, poll: Poll, has_patient: bool) -> tuple[Role, str]:
    def mostly(*kinds: np.ndarray, besides: np.ndarray) -> bool:
        """Whether many patients have each kind of cell, and few have any besides."""
        return poll.reaches(min(*map(poll.above_many, kinds), -poll.above_many(besides)))

    words = column.is_word & ~column.matches(MISSING_MARK)
    yes, no = column.matches(_YES), column.matches(_NO)
    if mostly(yes, no, besides=words & ~yes & ~no):
        return "numeric", ""
    splits = column.matches(re.compile("|".join(SPLIT_NAMES)))
    if mostly(column.matches(re.compile("train(ing)?")), besides=words & ~splits):
        return "split", ""
    return _role_of_codes(column, poll, has_patient)


def _role_of_codes(column: _Cells, poll: Poll, has_patient: bool) -> tuple[Role, str]:
    count = column.distinct(column.is_filled)
    if not poll.reaches(_above_categories(column, poll)):
        if count > MAX_CATEGORIES:
            return "undecided", f"{count:,} categories are too many: group them, or ignore it"
        return "categorical", "1 category" if count == 1 else f"{count} categories"
    if names.ID.fullmatch(column.name) or (
        not names.CODE.fullmatch(column.name)
        and poll.reaches(_share(poll, column.matches(_ONE_CODE), column.is_filled, 0.9))
    ):
        return _role_of_ids(column, poll, has_patient)
    return "ignore", f"{count:,} different words or codes: too many for categories"


def _above_categories(column: _Cells, poll: Poll) -> float:
    """By how much the values are too many for categories. Each patient shows their first."""
    firsts = poll.firsts(column.is_filled)
    return column.distinct(firsts) - float(np.clip(len(firsts) / 2, 10, MAX_CATEGORIES + 1))


def _share(poll: Poll, rows: np.ndarray, among: np.ndarray, share: float) -> float:
    """By how many patients the first cells that are in `rows` pass this share."""
    firsts = poll.firsts(among)
    return rows[firsts].sum() - share * len(firsts)


def _is_numeric_id(column: _Cells, poll: Poll) -> bool:
    whole = _share(poll, np.isfinite(column.numbers) & (np.floor(column.numbers) == column.numbers),
                   column.is_number, 0.5)  # fmt: skip
    if names.ID.fullmatch(column.name):
        return poll.reaches(min(whole, _above_categories(column, poll)))
    values = column.numbers[poll.firsts(column.is_number)]
    successive = np.count_nonzero(np.diff(np.unique(values[np.isfinite(values)])) == 1)
    # One patient may close a gap, which makes two pairs.
    return poll.reaches(min(whole, (successive - 0.9 * len(values)) / 2, len(values) - 20))


def _role_of_ids(column: _Cells, poll: Poll, has_patient: bool) -> tuple[Role, str]:
    firsts = poll.firsts(column.is_filled)
    own = pd.DataFrame({"owner": poll.owners, "cell": column.kinds}).duplicated().to_numpy()
    shared = len(firsts) - column.distinct(firsts) - MANY_PATIENTS
    if not poll.reaches(max(shared, poll.above_many(own), poll.above_many(~column.is_filled))):
        return "id", ""
    if not has_patient and column.distinct(column.is_filled) < column.is_filled.sum():
        return "undecided", MAY_BE_THE_PATIENT
    return "ignore", "looks like an id"


def _assign(guess: Guess, column: _Cells, role: Role, comment: str) -> None:
    name, count = column.name, column.distinct(column.is_filled)
    if count == 2:
        guess.two_valued.append(name)
    if role == "split" and guess.split is None:
        guess.split = name
    elif role == "numeric":
        guess.numeric.append(name)
        guess.features += 1
    elif role == "categorical":
        guess.categorical[name] = comment
        guess.features += count
    elif role == "undecided":
        guess.undecided[name] = comment
    else:
        guess.ignore[name] = comment or "another split"


def _choose_id(guess: Guess, unique: dict[str, bool]) -> None:
    """The first candidate is the id. If it has a repeat or a gap, another may serve instead."""
    for place, name in enumerate(unique):
        if place:
            guess.ignore[name] = "looks like an id"
        elif unique[name] or not (guess.patient or any(unique.values())):
            guess.id = name
        else:
            guess.undecided[name] = "nearly unique: correct it and name it in `id`, or ignore it"


class _Marks:
    """The marks of missing values that the columns hold, with the rows that hold each."""

    def __init__(self, owners: np.ndarray) -> None:
        self.owners = owners
        self.rows: defaultdict[str, np.ndarray] = defaultdict(lambda: np.zeros(len(owners), bool))
        self.among_numbers: set[str] = set()
        self.codes: defaultdict[str, list[str]] = defaultdict(list)
        self.unsure: list[str] = []

    def add(self, column: _Cells, role: Role) -> None:
        patterns = {"numeric": [MISSING_MARK], "categorical": [_MARK_AMONG_WORDS, _EMPTY]}
        for word in column.words[column.matches(*patterns.get(role, []))].unique():
            if role == "categorical" or not _EMPTY.fullmatch(word):
                self.rows[word] |= column.words == word
                self.among_numbers |= {word} if role == "numeric" else set()
        for code in checks.codes_in(column.numbers) if role == "numeric" else ():
            self._add_code(column.name, code)

    def _add_code(self, name: str, code: checks.Code) -> None:
        poll, mark = Poll(self.owners), f"{code.value:g}"
        margins = [-poll.count(code.near)]
        if code.value not in checks.SURE_CODES:
            margins += [poll.above_many(code.rows), poll.above_many(code.ordinary)]
        found = poll.reaches(min(margins))
        if found and code.value <= _NEVER_A_VALUE:
            self.rows[mark] |= code.rows
            self.among_numbers.add(mark)
        elif found or poll.close:
            self.codes[name].append(mark)
            if not found or poll.above_many(code.rows) < 0:
                self.unsure.append(f"{mark} in {name!r}")

    def write(self, guess: Guess, sheet: Sheet) -> None:
        guess.codes = dict(self.codes)
        guess.marks = [mark for mark in sorted(self.rows) if self._is_listed(mark, blank=False)]
        if guess.marks:
            # Marks take the place of NA and its like among categories, so those are listed too.
            blanks = (mark for mark in sorted(self.rows) if self._is_listed(mark, blank=True))
            guess.marks += [mark.upper() for mark in blanks]
            merged = (name for name in guess.categorical if merged_as_missing(sheet.text(name)))
            self.unsure += [f"NA in {name!r}" for name in merged]
        if self.unsure:
            guess.undecided["table.missing"] = f"do these mark a gap? {', '.join(self.unsure)}"

    def _is_listed(self, mark: str, *, blank: bool) -> bool:
        """A rare mark among numbers is proposed, as the table cannot be read without it."""
        if bool(_EMPTY.fullmatch(mark)) != blank:
            return False
        poll = Poll(self.owners)
        if poll.many(self.rows[mark]):
            return True
        if proposed := poll.close or mark in self.among_numbers:
            self.unsure.append(repr(mark))
        return proposed
