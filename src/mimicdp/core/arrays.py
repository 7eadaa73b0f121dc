"""Files of named arrays. They carry a format version, and never hold a pickle."""

import io
from pathlib import Path
from typing import Any

import numpy as np

from mimicdp.core.errors import InputError
from mimicdp.core.files import atomic
from mimicdp.core.migrations import FORMAT_VERSION, Kind, upgrade


def array_bytes(arrays: dict[str, Any]) -> bytes:
    np.savez(content := io.BytesIO(), format_version=FORMAT_VERSION, **arrays)
    return content.getvalue()


def save_arrays(path: Path, arrays: dict[str, Any]) -> None:
    with atomic(path, private=True) as scratch:
        scratch.write_bytes(array_bytes(arrays))


def load_arrays(path: Path, kind: Kind = "arrays") -> dict[str, np.ndarray]:
    try:
        with np.load(path, allow_pickle=False) as stored:
            arrays = dict(stored)
        version = arrays.pop("format_version")
    except MemoryError:
        raise
    except Exception:  # numpy and zipfile raise many kinds for a damaged archive
        raise InputError(
            f"{path} is missing, cut short, damaged or not a saved model. Restore it from a copy."
        ) from None
    return upgrade(kind, path, version, arrays)
