"""The kinds of variable, and the columns that each becomes."""

import unicodedata
from collections.abc import Iterable
from itertools import product
from typing import NamedTuple, get_args

from mimicdp.config.events import Kind
from mimicdp.core.columns import STATISTICS, WINDOWS, Column
from mimicdp.data.reading.layout import key

# If one name has events of several kinds, the earliest of these wins.
KINDS: tuple[Kind, ...] = get_args(Kind)
TIMED, FIXED = KINDS[:2], KINDS[2:]
BIRTH = "MEDS_BIRTH"
AGE = "age|prediction|years"
# A word among the values is a code of its own, named as MEDS would name it: rhythm//sinus.
WORD_MARK = "//"
_ENDINGS: dict[Kind, str] = {
    "code": "|all|count",
    "fixed_number": "|fixed|value",
    "fixed_code": "|fixed|present",
}
_HOURLY_ENDINGS: dict[Kind, str] = {"numeric": "|hour|last", "code": "|hour|present"}


class Variable(NamedTuple):
    name: str
    kind: Kind

    @classmethod
    def of(cls, name: str, kind: Kind) -> "Variable":
        return cls(BIRTH, "birth") if is_birth(name) else cls(name, kind)

    @classmethod
    def from_ballot(cls, text: str) -> "Variable":
        name, _, kind = text.rpartition(" ")
        return cls(name, KINDS[KINDS.index(kind)])

    @classmethod
    def behind(cls, column: Column) -> "Variable | None":
        """The variable that gives this column of a model, unless the samples' table gives it."""
        if column.window:
            return cls(column.variable, "numeric")
        for kind, ending in (*_ENDINGS.items(), *_HOURLY_ENDINGS.items()):
            if column.name.endswith(ending):
                return cls(column.name.removesuffix(ending), kind)
        return cls(BIRTH, "birth") if column.name == AGE else None

    @property
    def ballot(self) -> str:
        """The text that patients vote for. The kind is in it, as it too depends on the data."""
        return f"{self.name} {self.kind}"

    @property
    def columns(self) -> list[Column]:
        if self.kind == "numeric":
            return [Column.in_window(self.name, *each) for each in product(WINDOWS, STATISTICS)]
        if self.kind == "birth":
            return [Column(AGE, "numeric", "age")]
        name = self.name + _ENDINGS[self.kind]
        if self.kind == "code":
            return [Column(name, "count", self.name)]
        return [Column(name, "indicator" if self.kind == "fixed_code" else "numeric", self.name)]

    @property
    def hourly_name(self) -> str:
        return self.name + _HOURLY_ENDINGS[self.kind]

    @property
    def is_code(self) -> bool:
        return self.kind in ("code", "fixed_code")

    @property
    def stem(self) -> str:
        """The name without its last word: `rhythm` for the code rhythm//sinus."""
        return self.name.rpartition(WORD_MARK)[0]


def plain(name: str) -> str:
    """A variable's name without regard to case, padding or the width of its letters."""
    return key(unicodedata.normalize("NFKC", name))


def is_birth(name: str) -> bool:
    return plain(name) == plain(BIRTH)


def one_kind_each(variables: Iterable[Variable]) -> list[Variable]:
    """In name order. A result whose time or value is sometimes blank stays one variable."""
    ranked = sorted(variables, key=lambda each: KINDS.index(each.kind), reverse=True)
    return sorted({each.name: each for each in ranked}.values())
