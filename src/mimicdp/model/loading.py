"""Opening a model's file. It holds arrays and JSON, and nothing that it names is ever run."""

import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from mimicdp.config.description import Reading
from mimicdp.core.arrays import load_arrays
from mimicdp.core.calibration import Calibration
from mimicdp.core.columns import Column
from mimicdp.core.errors import InputError
from mimicdp.data.transform import Transform
from mimicdp.model.model import DESCRIBED, Model
from mimicdp.model.new_rows import blank_row
from mimicdp.training.additive.predictor import Additive


def load_model(path: Path, build: Callable[..., Any] | None = None) -> Model:
    try:
        model = _from_arrays(load_arrays(path, kind="model"), build)
        if _is_whole(model):
            return model
    except (AttributeError, LookupError, RuntimeError, TypeError, ValueError):
        pass
    raise InputError(
        f"{path} is damaged, or is not a saved model. Restore it from a copy, or name a file "
        "that `mimicdp export` or `mimicdp release` wrote."
    )


def _is_whole(model: Model) -> bool:
    """Arrays that do not fit each other fail here, and not later among a user's rows."""
    sizes = (
        {len(each) for each in vars(model.transform).values()},
        {len(model.labels), *map(len, vars(model.calibration).values())},
    )
    logits = model.predictor.logits(model.transform, blank_row(model.transform))
    fits = logits.shape == (1, len(model.labels)) and np.isfinite(logits).all()
    if isinstance(model.predictor, Additive):
        fits = fits and model.predictor.coefficients.shape == (len(model.features), logits.size)
    return bool(fits) and all(len(each) == 1 for each in sizes)


def _from_arrays(arrays: Mapping[str, np.ndarray], build: Callable[..., Any] | None) -> Model:
    def part(name: str) -> dict[str, np.ndarray]:
        prefix = f"{name}/"
        return {key.removeprefix(prefix): arrays[key] for key in arrays if key.startswith(prefix)}

    description = json.loads(str(arrays["model"]))
    predictor: Any
    if description["network"] is None:
        predictor = Additive.from_arrays(part("predictor"))
    else:
        from mimicdp.model.network import Network  # an additive model needs no torch

        predictor = Network.from_stored(description["network"], part("predictor"), build)
    return Model(
        Transform([Column(**each) for each in description["columns"]], **part("transform")),
        predictor,
        Calibration(**part("calibration")),
        reading=Reading(**description["reading"]),
        **{name: description[name] for name in DESCRIBED},
    )
