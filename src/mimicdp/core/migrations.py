"""The version of stored files, and the steps that bring older ones up to it as they are read.

To change what a kind of file holds, raise FORMAT_VERSION and add a step under the version that it
upgrades from. A kind without a step did not change in that version. Files are never rewritten.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal, TypeVar

from mimicdp.core.errors import InputError

FORMAT_VERSION = 1

Kind = Literal["json", "arrays", "table", "trial"]
Content = TypeVar("Content")

# (kind, version) -> a function from the file's path and content to the next version's content.
STEPS: dict[tuple[Kind, int], Callable[[Path, Any], Any]] = {}


def upgrade(kind: Kind, path: Path, version: object, content: Content) -> Content:
    if not str(version).isdigit() or not 1 <= int(str(version)) <= FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {version}, and this mimicdp reads up to {FORMAT_VERSION}. "
            "Upgrade mimicdp, or choose another results_dir."
        )
    for older in range(int(str(version)), FORMAT_VERSION):
        if step := STEPS.get((kind, older)):
            content = step(path, content)
    return content
