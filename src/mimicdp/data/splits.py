"""The rules that put each patient in one split. Data ids depend on the first two."""

import hashlib
from collections.abc import Iterable

import numpy as np
import pandas as pd

from mimicdp.data.cohort import Cohort

SPLITS = ("train", "val", "test")
HELD_OUT_SHARE = 0.15
_BOUNDS = (1 - 2 * HELD_OUT_SHARE, 1 - HELD_OUT_SHARE)


def split_by_rank(patient: np.ndarray) -> np.ndarray:
    """Split 70/15/15 exactly, in the order of the ids' hashes, whatever the order of the rows."""
    row_patient, ids = pd.factorize(patient)
    hashes = [hashlib.sha256(name.encode()).hexdigest() for name in ids]
    place = (np.argsort(np.argsort(hashes)) + 0.5) / len(ids)
    return np.array(SPLITS)[np.digitize(place, _BOUNDS)[row_patient]]


def split_by_hash(patient: Iterable[object]) -> np.ndarray:
    """Split about 70/15/15, so that a patient's split does not depend on who else is there."""
    return np.array(SPLITS)[np.digitize(_hashed(patient), _BOUNDS)]


def held_out(cohort: Cohort, share: float) -> np.ndarray:
    """The rows that a release does not train on. No patient's place depends on another patient."""
    if cohort.declares_test:
        return (cohort.stays["split"] == "test").to_numpy()
    if cohort.identified_by == "position":
        # A hash of the values would send all equal rows one way, so each row tosses a coin.
        return np.random.default_rng().random(len(cohort)) < share
    return _hashed(cohort.stays[cohort.identified_by]) >= 1 - share


def _hashed(ids: Iterable[object]) -> np.ndarray:
    """A number from 0 to 1 for each id."""
    hashes = (hashlib.sha256(str(each).encode()).digest() for each in ids)
    return np.array([int.from_bytes(each) / 2**256 for each in hashes])
