"""The noisy numbers of patients, from which a release plans everything else."""

from dataclasses import dataclass

import numpy as np

from mimicdp.privacy.ledger import Ledger
from mimicdp.privacy.sums import histograms

PATIENTS_SHARE, PREVALENCES_SHARE = 0.005, 0.015  # of the total rho


@dataclass(frozen=True)
class Counts:
    """Noisy numbers of patients: in all, and with and without each label. All are positive."""

    patients: float
    positives: np.ndarray
    negatives: np.ndarray

    @property
    def prevalence(self) -> np.ndarray:
        return self.positives / (self.positives + self.negatives)


def private_counts(labels: np.ndarray, rows_of_patient: np.ndarray, ledger: Ledger) -> Counts:
    everyone = histograms([np.zeros(len(labels), int)], 1, rows_of_patient)
    patients = ledger.measure("number of patients", everyone, PATIENTS_SHARE * ledger.rho)
    classes = histograms(np.nan_to_num(labels.T, nan=-1).astype(int), 2, rows_of_patient)
    answer = ledger.measure("prevalences", classes, PREVALENCES_SHARE * ledger.rho)
    negatives, positives = answer.values.clip(max(answer.noise, 1)).T
    return Counts(max(patients.values.item(), patients.noise, 1), positives, negatives)
