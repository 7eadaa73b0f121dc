"""The model card. It is drawn from the model alone, so it tells no more than the model's file."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from mimicdp.model import plots
from mimicdp.training.additive.effects import effects, left_out
from mimicdp.training.additive.predictor import Additive

if TYPE_CHECKING:
    from mimicdp.model.model import Model

STRONGEST, CALIBRATION_PLOTS = 9, 3
LARGEST_TELLING_EPSILON = 10  # above it, e to that power is too large to mean anything


def model_card(model: "Model") -> str:
    environment = Environment(
        loader=PackageLoader("mimicdp.model", "."), autoescape=True, undefined=StrictUndefined
    )
    epsilon = model.privacy["epsilon"]
    return environment.get_template("card.html").render(
        model=model,
        about=model.about,
        privacy=model.privacy,
        kind=_kind(model),
        times_as_likely=_rounded_up(math.exp(min(epsilon, LARGEST_TELLING_EPSILON))),
        promises_little=epsilon > LARGEST_TELLING_EPSILON,
        roles=_roles(model),
        ledger=_ledger_lines(model.privacy["ledger"]),
        calibration=_calibration_plots(model),
        strongest=_strongest_effects(model),
        left_out=left_out(model.transform),
        coefficients=_coefficient_rows(model),
        frame=plots,
    )


def _kind(model: "Model") -> str:
    if not isinstance(model.predictor, Additive):
        return f"neural network ({model.predictor.settings.kind.title})"
    return "additive" if len(model.predictor.curved) else "linear"


def _rounded_up(factor: float) -> str:
    digits = 0 if factor >= 100 else 1 if factor >= 5 else 2
    return f"{math.ceil(factor * 10**digits) / 10**digits:,.{digits}f}"


def _roles(model: "Model") -> dict[str, list[str]]:
    columns, patient = model.transform.columns, model.reading.table.patient
    roles = {
        "Patient id": [patient] if patient else [],
        "Labels": model.labels,
        "Numbers and counts": [each.variable for each in columns if each.kind != "indicator"],
        "Categories": [each.variable for each in columns if each.kind == "indicator"],
    }
    return {role: list(dict.fromkeys(names)) for role, names in roles.items() if names}


def _ledger_lines(entries: list[dict[str, Any]]) -> dict[str, dict[str, list[dict[str, Any]]]]:
    """The entries by the patients that they read, and then by their subject, such as `scales`."""
    lines: dict[str, dict[str, list[dict[str, Any]]]] = {}
    for entry in entries:
        subjects = lines.setdefault(entry.get("patients", "training"), {})
        subjects.setdefault(entry["look"].partition(":")[0], []).append(entry)
    return lines


def _calibration_plots(model: "Model") -> list[plots.CardPlot]:
    """Those of the commonest labels, whose curves have the least noise."""
    measured = {name: each["curve"] for name, each in (model.accuracy or {}).items()}
    commonest = sorted(measured, key=lambda name: -model.counts["prevalence"][name])
    return [plots.calibration_plot(measured[name], name) for name in commonest[:CALIBRATION_PLOTS]]


def _strongest_effects(model: "Model") -> list[plots.CardPlot]:
    """The strongest variables, each drawn for the label that it moves most."""
    if not isinstance(model.predictor, Additive):
        return []
    found = [each for each in effects(model.transform, model.predictor) if each.log_odds.any()]
    pairs = [(each, int(np.argmax(each.strength))) for each in found[:STRONGEST]]
    reach = 1.05 * max((np.abs(each.log_odds[:, at]).max() for each, at in pairs), default=1)
    suffixes = [f" → {name}" if len(model.labels) > 1 else "" for name in model.labels]
    return [plots.effect_plot(each, at, each.variable + suffixes[at], reach) for each, at in pairs]


def _coefficient_rows(model: "Model") -> list[dict[str, Any]]:
    """With curves or hidden layers, the coefficients alone would not give a risk."""
    if _kind(model) != "linear":
        return []
    rows = zip(
        model.features, model.scaling.to_dict("records"), model.coefficients.values, strict=True
    )
    return [{"name": name, **scaling, "row": row} for name, scaling, row in rows if row.any()]
