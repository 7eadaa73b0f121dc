"""Where a model is written. A release cannot be made again for free, so no file is replaced."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mimicdp.core.errors import InputError
from mimicdp.core.files import nearest_existing, refuse_existing
from mimicdp.core.locks import exclusive


def card_path(path: Path) -> Path:
    return path.with_name(path.name.removesuffix(".npz") + ".card.html")


def check_destination(path: Path, *, with_card: bool) -> None:
    refuse_existing(path)
    if with_card:
        refuse_existing(card_path(path))
    folder = nearest_existing(path.parent)
    if not folder.is_dir() or not os.access(folder, os.W_OK | os.X_OK):
        raise InputError(f"{folder} is not a folder that you can write to. Choose another.")


@contextmanager
def reserved(path: Path) -> Iterator[None]:
    """Refuse at once a second release to the same name, before it has spent anything."""
    check_destination(path, with_card=True)
    lock = nearest_existing(path.parent) / f".{card_path(path).name}.lock"
    with exclusive(lock, f"Another release is writing {path}. Choose another name.", wait=False):
        try:
            check_destination(path, with_card=True)
            yield
        finally:
            lock.unlink(missing_ok=True)
