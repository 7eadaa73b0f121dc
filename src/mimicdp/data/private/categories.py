"""Which names of a vocabulary get a feature: those that a noisy count finds common."""

from collections.abc import Mapping

import numpy as np

from mimicdp.data.cohort import Vocabulary
from mimicdp.privacy.ledger import Ledger

SHARE = 0.08  # of the total rho, for all the vocabularies that need it
# Delta is the chance that one patient's own name passes. In a column of free text every patient
# has such a name, so delta shrinks with their number. This bounds the chance that any passes.
OWN_NAME_CHANCE = 1e-3


def selected_names(
    vocabularies: Mapping[str, Vocabulary], owners: np.ndarray, patients: float, ledger: Ledger
) -> dict[str, list[str]]:
    """The common names of each vocabulary, in alphabetical order. `patients` is a noisy count."""
    if not vocabularies:
        return {}
    rho = SHARE * ledger.rho / len(vocabularies)
    delta = min(ledger.delta, OWN_NAME_CHANCE / patients) / len(vocabularies)
    selected = {}
    for name, each in vocabularies.items():
        votes = each.votes(owners)
        common = ledger.select(f"categories: {name}", votes, rho, delta, each.votes_per_patient)
        selected[name] = sorted(common[: each.most_names])
    return selected
