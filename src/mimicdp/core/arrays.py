"""Files of named arrays. They carry a format version, and never hold a pickle."""

from pathlib import Path
from typing import Any

import numpy as np

from mimicdp.core.errors import InputError
from mimicdp.core.files import atomic
from mimicdp.core.migrations import FORMAT_VERSION, upgrade


def save_arrays(path: Path, arrays: dict[str, Any]) -> None:
    with atomic(path, private=True) as scratch, scratch.open("wb") as file:
        np.savez(file, format_version=FORMAT_VERSION, **arrays)


def load_arrays(path: Path) -> dict[str, np.ndarray]:
    try:
        with np.load(path, allow_pickle=False) as stored:
            arrays = dict(stored)
    except Exception as error:  # numpy raises many kinds for a damaged archive
        raise InputError(
            f"{path} is missing, damaged or not written by mimicdp ({type(error).__name__}). "
            "Restore it from a copy, or export the model again."
        ) from None
    return upgrade("arrays", path, arrays.pop("format_version", None), arrays)
