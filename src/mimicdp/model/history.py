"""The project's releases so far, and what they cost together.

The log lies in the project's folder and not among its results, so that deleting those, or choosing
another results_dir, does not reset it. A file per release needs no lock.
"""

import uuid
from datetime import UTC, datetime
from pathlib import Path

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


def save_and_record(model: Model, path: Path) -> ReleaseRecord:
    """Record a release, and then save it, so that no file exists that the total lacks."""
    entry = ReleaseRecord(
        file=str(path),
        data=model.data,
        synthetic=model.synthetic,
        by_patient=model.privacy["unit"] == RELEASE_UNITS["patient"],
        **{key: model.privacy[key] for key in ("epsilon", "delta", "rho", "threshold_delta")},
    )
    logged = LOG / f"{datetime.now(UTC):%Y%m%dT%H%M%SZ}-{uuid.uuid4().hex[:8]}.json"
    try:
        write_json(logged, entry.model_dump())
        model.save(path)
    except (InputError, OSError) as error:  # `save` writes both files or neither
        logged.unlink(missing_ok=True)
        cause = f"{error.strerror}." if isinstance(error, OSError) else error
        raise InputError(
            f"{path} could not be saved: {cause} The model is discarded unseen, so its epsilon is "
            f"not charged in {LOG}/."
        ) from None
    return entry


def records() -> list[ReleaseRecord]:
    return [_read(path) for path in sorted(LOG.glob("[0-9]*Z-*.json"))]


def total(entries: list[ReleaseRecord], latest: ReleaseRecord) -> tuple[float, float]:
    """Epsilon and delta of them all. Their thresholds' deltas add to the latest one's delta."""
    delta = latest.delta - latest.threshold_delta
    epsilon = epsilon_of(sum(each.rho for each in entries), delta)
    return epsilon, delta + sum(each.threshold_delta for each in entries)


def _read(path: Path) -> ReleaseRecord:
    try:
        return ReleaseRecord(**read_json(path, "release record"))
    except (InputError, ValidationError):
        raise InputError(
            f"{path} cannot be read, so the total of this project's releases is unknown. Restore "
            "it from a copy, or move it away and add that release's epsilon to the total yourself."
        ) from None
