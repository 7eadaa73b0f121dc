"""The keys of `source: events`. The `table` keys give the roles in its table of samples."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from mimicdp.config.base import Positive, as_list
from mimicdp.config.fields import Cells, DialectSettings, Names, Text, UserPath

MAX_VARIABLES = 1000
Kind = Literal["numeric", "code", "fixed_number", "fixed_code", "birth"]


def _numeric_unless_said(variables: object) -> object:
    if isinstance(variables, dict):
        return variables
    names = as_list(variables)
    assert isinstance(names, list | tuple)
    if not all(isinstance(name, str) for name in names):
        raise ValueError('give a list of names, or `name: kind` pairs. Quote a name like "50912"')
    return dict.fromkeys(names, "numeric")


def _hours_or_column(value: object) -> object:
    # `--config` passes a number as text.
    is_number = isinstance(value, str) and value.replace(".", "", 1).isdecimal()
    return float(str(value)) if is_number else value


Variables = Annotated[
    dict[Text, Kind],
    BeforeValidator(_numeric_unless_said),
    Field(min_length=1, max_length=MAX_VARIABLES),
]
Hours = Annotated[Positive, Field(le=1_000_000)]


class EventSettings(DialectSettings):
    """The files, their columns, and which events become features. Unset columns take MEDS's
    names."""

    samples: UserPath | None = None
    facts: UserPath | None = None  # a table with one row for each patient

    # The columns of the events. Without a column of variables, the table is wide.
    patient: Text | None = None
    time: Text | None = None
    variable: Text | None = None
    value: Text | None = None
    # A column of the samples, or the same number of hours for all of them.
    prediction_time: Annotated[Hours | str | None, BeforeValidator(_hours_or_column)] = None
    time_format: Annotated[Text, Field(pattern="%")] | None = None

    lookback_hours: Hours | None = None
    series_hours: int = Field(default=48, ge=0, le=10_000)
    variables: Variables | None = None
    max_variables: int = Field(default=50, ge=1, le=MAX_VARIABLES)

    categorical: Names = ()
    ignore: Names = ()
    missing: Cells = ()
