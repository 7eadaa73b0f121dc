"""The model card. It is drawn from the model alone, so it tells no more than the model's file."""

from importlib.metadata import version
from itertools import repeat
from pathlib import Path
from typing import Any

import jinja2

from mimicdp.core.columns import pools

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
    return environment.from_string(template).render(
        model=model,
        privacy=model.privacy,
        ledger=_by_subject(model.privacy["ledger"]),
        features=[each for each in features if each["coefficients"].any()],
        largest=_largest(features, model),
        opendp=version("opendp"),
    )


def _largest(features: list[dict[str, Any]], model: Any) -> list[tuple[Any, str, float]]:
    """The windows of a pool share one coefficient, so they count together."""
    found: list[tuple[Any, str, float]] = []
    for name, members in pools(model.transform.columns).items():
        first = features[members[0]]
        pool = (
            first | {"name": f"{name} (mean of {len(members)} windows)"} if members[1:] else first
        )
        found += zip(repeat(pool), model.labels, first["coefficients"] * len(members), strict=False)
    return sorted(found, key=lambda each: -abs(each[2]))[:LARGEST]


def _by_subject(entries: list[dict[str, Any]]) -> dict[str, list[dict[str, Any]]]:
    """The rounds of one look share a line."""
    subjects: dict[str, list[dict[str, Any]]] = {}
    for entry in entries:
        subjects.setdefault(entry["look"].partition(":")[0], []).append(entry)
    return subjects
