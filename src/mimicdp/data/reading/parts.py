"""Finding a table that may come as numbered files, or as a folder of files."""

import logging
import re
from collections.abc import Sequence
from pathlib import Path

from mimicdp.core.errors import InputError
from mimicdp.data.locations import TABLE_ENDINGS, entries

logger = logging.getLogger(__name__)

_ENDING = f"(?:{'|'.join(map(re.escape, TABLE_ENDINGS))})"
_NUMBER = rf"(?P<number>\d+)(?:-of-(?P<total>\d+))?{_ENDING}"


def find_parts(folders: Sequence[Path], name: str) -> list[Path]:
    """The files that hold the table, in any of the folders; none if it is not there."""
    paths = [path for folder in folders for path in entries(folder)]
    files = [path for path in paths if not path.is_dir()]
    whole = [[path] for path in _named(files, name + _ENDING)]
    numbered = _named(files, rf"{name}[-_.]?(?:part[-_]?)?{_NUMBER}")
    inside = [_files_in(path) for path in _named(paths, f"{name}{_ENDING}?") if path.is_dir()]
    in_parts = [parts for parts in (numbered, *inside) if parts]
    if whole and in_parts:
        logger.warning("%s is read, and not the parts such as %s.", whole[0][0], in_parts[0][0])
    found, *others = whole or in_parts or [[]]
    if others:
        raise _two_copies(found[0], others[0][0])
    _check_numbers(found)
    return found


def _named(paths: list[Path], pattern: str) -> list[Path]:
    return [path for path in paths if re.fullmatch(pattern, path.name, re.IGNORECASE)]


def _files_in(folder: Path) -> list[Path]:
    """Tools leave notes such as _SUCCESS and .part-0.crc beside the parts."""
    found = []
    for path in entries(folder):
        if not path.name.startswith((".", "_")):
            found += _files_in(path) if path.is_dir() else _named([path], f".*{_ENDING}")
    return found


def _check_numbers(parts: list[Path]) -> None:
    """Where the names differ in a number alone, a gap in the numbers is a lost part."""
    names = [re.fullmatch(rf"(?P<stem>.*?){_NUMBER}", str(path), re.IGNORECASE) for path in parts]
    matches = [name for name in names if name]
    if len(matches) < len(parts) or len({match["stem"] for match in matches}) != 1:
        return
    numbered: dict[int, Path] = {}
    for match, path in zip(matches, parts, strict=True):
        if (earlier := numbered.setdefault(int(match["number"]), path)) != path:
            raise _two_copies(earlier, path)
    first = 0 if 0 in numbered else 1
    count = max(len(parts), min(int(matches[0]["total"] or 0), len(parts) + 1))
    if absent := [number for number in range(first, first + count) if number not in numbered]:
        raise InputError(
            f"{parts[0]} is one of a table's parts, but part {absent[0]} is missing. Copy it "
            "there; if there is none, number the parts from 0 without gaps."
        )


def _two_copies(first: Path, second: Path) -> InputError:
    folder = next(parent for parent in first.parents if second.is_relative_to(parent))
    return InputError(
        f"{folder} holds both {first.relative_to(folder)} and {second.relative_to(folder)}, "
        "which may differ. Keep one, or link the ones to use into another folder."
    )
