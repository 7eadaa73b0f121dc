"""Validation errors in the words of the config file."""

from collections.abc import Iterable, Iterator
from difflib import get_close_matches

from pydantic import ValidationError

from mimicdp.config.base import Section


def unknown(what: str, name: object, known: Iterable[str]) -> str:
    close = get_close_matches(str(name), list(known), n=1)
    hint = f"did you mean {close[0]!r}?" if close else "docs/configuration.md lists them"
    return f"unknown {what} {name!r}; {hint}"


def describe(error: ValidationError) -> str:
    lines = []
    for problem in error.errors():
        key = ".".join(map(str, problem["loc"]))
        if problem["type"] == "too_short" and len(error.errors()) > 1:
            continue  # only a consequence of an item being refused
        if problem["type"] == "extra_forbidden":
            cause = unknown("key", problem["loc"][-1], _likely_keys(error, problem["loc"]))
        elif problem["type"] in ("value_error", "missing"):
            cause = problem["msg"].removeprefix("Value error, ")
        elif problem["type"] == "less_than_equal":
            cause = f"{problem['input']} is above the limit of {problem['ctx']['le']:,}"
        elif problem["type"] == "string_type" and isinstance(problem["input"], int | float):
            cause = f"YAML read this name as {problem['input']!r}; put it in quotes"
        else:
            cause = f"{problem['msg']}, got {problem['input']!r}"
        lines.append(f"{key}: {cause}" if key else cause)
    return "\n  ".join(lines)


def _sections(section: type[Section]) -> Iterator[type[Section]]:
    for subclass in section.__subclasses__():
        yield from (subclass, *_sections(subclass))


def _likely_keys(error: ValidationError, location: tuple) -> set[str]:
    """The keys of the section that was validated or, deeper down, of any section."""
    sections = (s for s in _sections(Section) if len(location) > 1 or s.__name__ == error.title)
    return {key for section in sections for key in section.model_fields} - {location[-1]}
