"""Differentially private deep learning on ICU data, from raw tables to figures.

`fit`, `PrivateClassifier`, `load_model`, `InputError` and `WORKFLOW` are the whole Python
interface. All else may change.
"""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mimicdp.core.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from mimicdp.model.estimator import PrivateClassifier
    from mimicdp.model.model import Model

__all__ = ["WORKFLOW", "InputError", "PrivateClassifier", "fit", "load_model"]

# The rules, for a project's Snakefile to include. A wheel has them inside the package, and a clone
# beside src/.
_PACKAGE = Path(__file__).parent
_TEMPLATE = _PACKAGE / "template" if (_PACKAGE / "template").is_dir() else _PACKAGE.parents[1]
WORKFLOW = _TEMPLATE / "workflow" / "main.smk"


def load_model(path: str | Path, build: Callable[..., Any] | None = None) -> "Model":
    """Open a file that `mimicdp export`, `mimicdp release` or `fit(...).save` wrote.

    No pickle is involved. A model of your own architecture needs the function that builds it.
    """
    # The imports are here so that `import mimicdp` is quick.
    from mimicdp.model import loading

    return loading.load_model(Path(path), build)


def fit(
    table: "pd.DataFrame",
    labels: Sequence[str] | str,
    epsilon: float,
    *,
    delta: float = 1e-5,
    patient: str | None = None,
    categories: Mapping[str, Sequence[object] | None] | Sequence[str] | None = None,
    ignore: Sequence[str] | str = (),
    confirmed: Sequence[str] | str = (),
    model: str = "additive",
    settings: Mapping[str, Any] | None = None,
) -> "Model":
    """Train a model that may be published on every row, with everything inside (epsilon, delta).

    `labels` are 0/1 columns. With `patient`, the column of ids, the guarantee covers all of a
    patient's rows, and otherwise one row. `categories` maps columns to their categories; where it
    gives none, the common ones are selected privately. Every other column that is not in `ignore`
    must hold numbers. `confirmed` names columns that the checks doubt, but that are meant as they
    are. `model` is "additive", "linear", "mlp" or "module:function", and a network may have fixed
    `settings`. Each call spends its epsilon anew. See docs/release.md.
    """
    from mimicdp.model.fitting import fit_table
    from mimicdp.privacy.budget import Budget

    roles = {"patient": patient, "categories": categories, "ignore": ignore, "confirmed": confirmed}
    return fit_table(table, labels, Budget(epsilon, delta), **roles, model=model, settings=settings)


def __getattr__(name: str) -> Any:
    """Import scikit-learn only for those who use the estimator."""
    if name != "PrivateClassifier":
        raise AttributeError(f"module 'mimicdp' has no attribute {name!r}")
    from mimicdp.model.estimator import PrivateClassifier

    return PrivateClassifier
