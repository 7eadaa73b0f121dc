"""Differentially private deep learning on ICU data, from raw tables to figures.

`load_model` and `InputError` are the whole Python interface; everything else may change.
"""

from pathlib import Path
from typing import TYPE_CHECKING

from mimicdp.errors import InputError

if TYPE_CHECKING:
    from mimicdp.saved_model import SavedModel

__all__ = ["InputError", "load_model"]


def load_model(path: str | Path) -> "SavedModel":
    """Open a file that `mimicdp export` wrote. No pickle is involved."""
    from mimicdp import saved_model  # here, so that importing the package does not load torch

    return saved_model.load_model(path)
