"""Writing files so that a killed job never leaves half of one."""

import json
import os
import uuid
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from mimicdp.core.errors import InputError
from mimicdp.core.migrations import FORMAT_VERSION, upgrade


@contextmanager
def atomic(path: Path, *, private: bool = False, mode: int = 0o666) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` once the block has ended without error."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex[:8]}.{path.name}")
    scratch.touch(mode=0o600 if private else mode)
    try:
        yield scratch
        with scratch.open("rb") as written:
            os.fsync(written.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def create_all(files: Mapping[Path, bytes], *, private: bool = False) -> None:
    """Write all of these files or none. No file is replaced, even one that appears meanwhile."""
    with ExitStack() as undo:
        with ExitStack() as writing:
            for path, content in files.items():
                writing.enter_context(atomic(path, private=private)).write_bytes(content)
            for path in files:
                try:
                    path.touch(exist_ok=False)
                except FileExistsError:
                    raise _exists(path) from None
                undo.callback(path.unlink)
        undo.pop_all()


def refuse_existing(path: Path) -> None:
    if os.path.lexists(path):
        raise _exists(path)


def _exists(path: Path) -> InputError:
    return InputError(f"{path} exists already. Choose another name, or move that file away.")


def nearest_existing(path: Path) -> Path:
    return next(each for each in (path.absolute(), *path.absolute().parents) if each.exists())


def private_folder(path: Path) -> Path:
    """Create a folder for files that derive from single patients.

    One that exists keeps its mode: it may be the user's, and the files are private by themselves.
    """
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    return path


def write_text(path: Path, text: str, *, private: bool = False) -> None:
    with atomic(path, private=private) as scratch:
        scratch.write_text(text, encoding="utf-8")


def write_json(path: Path, content: dict[str, Any], *, private: bool = False) -> None:
    text = json.dumps({"format_version": FORMAT_VERSION, **content}, indent=1)
    write_text(path, text + "\n", private=private)


def unreadable(path: Path, cause: object) -> InputError:
    return InputError(
        f"{path} cannot be read ({cause}). Delete it if it exists, and run snakemake again."
    )


def read_json(path: Path) -> dict[str, Any]:
    try:
        content = dict(json.loads(path.read_text(encoding="utf-8")))
    except (OSError, ValueError, TypeError) as error:
        raise unreadable(path, error) from error
    return upgrade("json", path, content.pop("format_version", None), content)
