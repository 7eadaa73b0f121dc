"""Which names of a vocabulary get a feature: those that a noisy count finds common."""

from collections.abc import Mapping

import numpy as np

from mimicdp.data.cohort import Vocabulary
from mimicdp.privacy.ledger import Ledger

SHARE = 0.08  # of the total rho, for all the vocabularies that need it


def selected_names(
    vocabularies: Mapping[str, Vocabulary], owners: np.ndarray, ledger: Ledger
) -> dict[str, list[str]]:
    selected = {}
    for name, vocabulary in vocabularies.items():
        rho, delta = SHARE * ledger.rho / len(vocabularies), ledger.delta / len(vocabularies)
        assert vocabulary.votes_per_patient == 1
        common = ledger.select(f"categories: {name}", vocabulary.votes(owners), rho, delta)
        selected[name] = sorted(common[: vocabulary.most_names])
    return selected
