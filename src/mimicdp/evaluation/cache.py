"""Slow results, kept under a digest of their inputs, so that a new epsilon redoes only its own."""

import hashlib
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from mimicdp.core.arrays import load_arrays, save_arrays
from mimicdp.core.files import private_folder
from mimicdp.search.store import is_intact

Input = np.ndarray | bytes | str | float


@dataclass(frozen=True)
class Cache:
    folder: Path | None = None  # without one, nothing is kept

    @classmethod
    def of_code(cls, root: Path, code: str) -> Self:
        """That of one version of the code. Those of other versions are removed."""
        for folder in {*private_folder(root).iterdir()} - {root / code}:
            shutil.rmtree(folder, ignore_errors=True)  # another job may be removing it too
        return cls(private_folder(root / code))

    def get(self, compute: Callable[[], np.ndarray], *inputs: Input) -> np.ndarray:
        """`inputs` must name the computation, and hold everything that its result depends on."""
        if self.folder is None:
            return compute()
        name = hashlib.sha256()
        for each in map(np.asarray, inputs):
            name.update(f"{each.dtype}{each.shape}".encode() + each.tobytes())
        path = self.folder / f"{name.hexdigest()[:32]}.npz"
        if not is_intact(path):
            save_arrays(path, {"value": compute()})
        return load_arrays(path)["value"]

    def text(self, compute: Callable[[], str], *inputs: Input) -> str:
        return self.get(lambda: np.frombuffer(compute().encode(), "u1"), *inputs).tobytes().decode()


NO_CACHE = Cache()
