"""The version of stored files, and the steps that bring older ones up to it as they are read.

To change what a kind of file holds, raise FORMAT_VERSION and add a step under the version that it
upgrades from. A kind without a step did not change in that version. Files are never rewritten.
"""

import json
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any, Literal, TypeVar

import numpy as np

from mimicdp.core.columns import stored_columns
from mimicdp.core.errors import InputError

FORMAT_VERSION = 2

Kind = Literal["json", "arrays", "table", "trial", "model"]
Content = TypeVar("Content")
Arrays = dict[str, Any]


def upgrade(kind: Kind, path: Path, version: object, content: Content) -> Content:
    if not str(version).isdigit() or not 1 <= int(str(version)) <= FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {version}, and this mimicdp reads up to {FORMAT_VERSION}. "
            "Upgrade mimicdp, or choose another results_dir."
        )
    for older in range(int(str(version)), FORMAT_VERSION):
        if step := STEPS.get((kind, older)):
            content = step(path, content)
    return content


def _model_from_1(path: Path, old: Arrays) -> Arrays:
    """Version 1 had one layout for releases and another for exports, and untyped columns."""
    description, arrays = _release_from_1(old) if "release" in old else _export_from_1(old)
    table = description["reading"].get("table", {})
    table |= {"decimal": None, "encoding": None}  # each new file is now read on its own terms
    columns = stored_columns(description.pop("features"), table.get("categorical", ()))
    labels = len(description["labels"])
    return arrays | {
        "model": json.dumps(description | {"columns": [asdict(each) for each in columns]}),
        "calibration/slope": np.ones(labels),
        "calibration/intercept": np.zeros(labels),
    }


def _release_from_1(old: Arrays) -> tuple[dict[str, Any], Arrays]:
    arrays = {f"transform/{name}": old[name] for name in ("centre", "limit", "logarithmic")}
    arrays["transform/factor"] = 1 / old["scale"]
    arrays |= {f"predictor/{name}": old[name] for name in ("coefficients", "intercepts")}
    return json.loads(str(old["release"])) | {"network": None, "about": {}}, arrays


def _export_from_1(old: Arrays) -> tuple[dict[str, Any], Arrays]:
    """An export stated its training's epsilon as if the file had that guarantee."""
    found, features = json.loads(str(old["description"])), old["columns"].tolist()
    privacy = found["privacy"] | {"epsilon": None, "research_epsilon": found["privacy"]["epsilon"]}
    description = {name: found[name] for name in ("labels", "data", "synthetic")} | {
        "features": features,
        "privacy": privacy,
        "reading": found.get("reading", {}),
        "network": {"settings": found["settings"], "shape": found["shape"]},
        "counts": {},
        "about": {"study": found["study"]},
    }
    # The weights had a leading axis for the seed.
    arrays = {f"predictor/{name}": old[name][0] for name in old if name.startswith("weights/")}
    return description, arrays | {
        "transform/centre": old["mean"],
        "transform/factor": old["factor"],
        "transform/limit": np.full(len(features), 1e12),
        "transform/logarithmic": np.zeros(len(features), bool),
    }


# (kind, version) -> a function from the file's path and content to the next version's content.
STEPS: dict[tuple[Kind, int], Callable[[Path, Any], Any]] = {("model", 1): _model_from_1}
