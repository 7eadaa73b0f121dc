"""The project's releases so far, and what they cost together.

The log lies in the project's folder and not among its results, so that deleting those, or choosing
another results_dir, does not reset it. A file per release needs no lock.
"""

import math
import uuid
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from pydantic import Field, ValidationError

from mimicdp.config.base import Section
from mimicdp.core.errors import InputError
from mimicdp.core.files import read_json, write_json
from mimicdp.model.model import Model
from mimicdp.privacy.ledger import epsilon_of
from mimicdp.privacy.statement import RELEASE_UNITS

LOG = Path("release_log")


class ReleaseRecord(Section):
    file: str
    data: str
    synthetic: bool
    by_patient: bool
    epsilon: float
    delta: float
    rho: float = Field(gt=0)
    threshold_delta: float = Field(ge=0)
    order: int | None = Field(default=None, ge=2)  # a network's rho holds up to this Rényi order


def save_and_record(model: Model, path: Path) -> Model:
    """Save the model with the project's total on its card, and return it as it was saved.

    It is recorded first, so that no file exists that the total lacks.
    """
    entry = ReleaseRecord(
        file=str(path),
        data=model.data,
        synthetic=model.synthetic,
        by_patient=model.privacy["unit"] == RELEASE_UNITS["patient"],
        **{
            key: model.privacy[key]
            for key in ("epsilon", "delta", "rho", "threshold_delta", "order")
        },
    )
    logged = LOG / f"{datetime.now(UTC):%Y%m%dT%H%M%SZ}-{uuid.uuid4().hex[:8]}.json"
    try:
        write_json(logged, entry.model_dump())
        total = _total(entry)
        version = model.about["version"] or total["releases"]
        model = replace(model, about=model.about | {"project_total": total, "version": version})
        model.save(path)
    except (InputError, OSError) as error:  # `save` writes both files or neither
        logged.unlink(missing_ok=True)
        cause = f"{error.strerror}." if isinstance(error, OSError) else error
        raise InputError(
            f"{path} could not be saved: {cause} The model is discarded unseen, so its epsilon is "
            f"not charged in {LOG}/."
        ) from None
    except BaseException:  # Ctrl-C, or a lack of memory
        if not path.exists():
            logged.unlink(missing_ok=True)
        raise
    return model


def records() -> list[ReleaseRecord]:
    return [_read(path) for path in sorted(LOG.glob("[0-9]*Z-*.json"))]


def _total(latest: ReleaseRecord) -> dict[str, Any]:
    """Real sources may share patients, so they all add up. Synthetic ones are counted apart."""
    alike = [each for each in records() if each.synthetic == latest.synthetic]
    delta = latest.delta - latest.threshold_delta
    order = min((each.order for each in alike if each.order), default=None)
    epsilon = epsilon_of(sum(each.rho for each in alike), delta, order)
    return {
        "releases": len(alike),
        "epsilon": math.ceil(epsilon * 1000) / 1000,
        "delta": delta + sum(each.threshold_delta for each in alike),
        "unit": "patient" if all(each.by_patient for each in alike) else "row",
    }


def _read(path: Path) -> ReleaseRecord:
    try:
        return ReleaseRecord(**read_json(path))
    except (InputError, ValidationError):
        raise InputError(
            f"{path} cannot be read, so the total of this project's releases is unknown. Restore "
            "it from a copy, or move it away and add that release's epsilon to the total yourself."
        ) from None
