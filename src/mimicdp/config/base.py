"""What the sections of the config have in common."""

from typing import Annotated

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, PositiveFloat

MAX_SEEDS = 1000


class Section(BaseModel):
    """Frozen settings that refuse unknown keys."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


def as_list(value: object) -> object:
    return value if isinstance(value, list | tuple) else [value]


def _count_or_list(seeds: object) -> object:
    is_count = isinstance(seeds, int | str) and str(seeds).isdigit()
    count = int(str(seeds)) if is_count else len(seeds) if isinstance(seeds, list) else 0
    if count > MAX_SEEDS:
        raise ValueError(f"{count:,} seeds are above the limit of {MAX_SEEDS:,}")
    return range(count) if is_count else seeds


def _distinct(values: tuple) -> tuple:
    return tuple(sorted(set(values)))


def _refuse_booleans(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("should be a number")
    return value


# Names become file names and table cells.
Name = Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_]{0,63}$")]
Positive = Annotated[PositiveFloat, BeforeValidator(_refuse_booleans)]
Numbers = Annotated[
    tuple[Positive, ...], BeforeValidator(as_list), AfterValidator(_distinct), Field(min_length=1)
]
Seeds = Annotated[
    tuple[Annotated[int, Field(ge=0, lt=2**32)], ...],
    BeforeValidator(_count_or_list),
    AfterValidator(_distinct),
    Field(min_length=1),
]
Trials = Annotated[int, BeforeValidator(_refuse_booleans), Field(ge=1, le=100_000)]
