"""The model card. It is drawn from the model alone, so it tells no more than the model's file."""

from importlib.metadata import version
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

LARGEST = 10  # coefficients on the page; the others are folded away below it


def model_card(model: Any) -> str:
    template = Path(__file__).with_name("card.html").read_text(encoding="utf-8")
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    coefficients = model.coefficients.to_numpy()
    features = [
        {"name": name, **scaling, "coefficients": row}
        for name, scaling, row in zip(
            model.features, model.scaling.to_dict("records"), coefficients, strict=True
        )
    ]
    largest = np.argsort(-np.abs(coefficients), axis=None)[:LARGEST]
    return environment.from_string(template).render(
        model=model,
        privacy=model.privacy,
        ledger=_by_subject(model.privacy["ledger"]),
        features=[each for each in features if each["coefficients"].any()],
        largest=[
            (features[row], model.labels[column], coefficients[row, column])
            for row, column in zip(*np.unravel_index(largest, coefficients.shape), strict=True)
        ],
        opendp=version("opendp"),
    )


def _by_subject(entries: list[dict[str, Any]]) -> dict[str, list[dict[str, Any]]]:
    """The rounds of one look share a line."""
    subjects: dict[str, list[dict[str, Any]]] = {}
    for entry in entries:
        subjects.setdefault(entry["look"].partition(":")[0], []).append(entry)
    return subjects
