"""Differentially private deep learning on ICU data, from raw tables to figures.

`load_model`, `InputError` and `WORKFLOW` are the whole Python interface. All else may change.
"""

from pathlib import Path
from typing import TYPE_CHECKING

from mimicdp.errors import InputError

if TYPE_CHECKING:
    from mimicdp.saved_model import SavedModel

__all__ = ["WORKFLOW", "InputError", "load_model"]

# The rules, for a project's Snakefile to include. A wheel has them inside the package, and a clone
# beside src/.
_PACKAGE = Path(__file__).parent
_TEMPLATE = _PACKAGE / "template" if (_PACKAGE / "template").is_dir() else _PACKAGE.parents[1]
WORKFLOW = _TEMPLATE / "workflow" / "main.smk"


def load_model(path: str | Path) -> "SavedModel":
    """Open a file that `mimicdp export` wrote. No pickle is involved."""
    from mimicdp import saved_model  # here, so that importing the package does not load torch

    return saved_model.load_model(path)
