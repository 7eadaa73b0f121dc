"""Noisy numbers of patients, rows and cases. They set the shares and schedules of later queries."""

import math
from dataclasses import dataclass

import numpy as np

from mimicdp.data.cohort import Cohort
from mimicdp.data.private.bounds import CAPS, private_cap
from mimicdp.privacy.ledger import Ledger
from mimicdp.privacy.sums import Patients, histogram, histograms

# Shares of the total rho.
PATIENTS_SHARE, CAP_SHARE, ROWS_SHARE, PREVALENCES_SHARE = 0.005, 0.005, 0.003, 0.015
# A higher cap adds noise, and a lower one underrates long stays. The cap is set so that this many
# patients exceed it, times the norm of the noise on a count for each variable and label.
OVER_CAP = 100
MOST_OVER_CAP = 0.3  # of the patients


@dataclass(frozen=True)
class Counts:
    """All are positive. Rows are counted up to `cap` for each patient."""

    patients: float
    cap: int
    rows: float
    positives: np.ndarray
    negatives: np.ndarray

    @property
    def prevalence(self) -> np.ndarray:
        return self.positives / (self.positives + self.negatives)

    @property
    def allowances(self) -> float:
        """The number of patients with `cap` rows each who would have as many rows."""
        return self.rows / self.cap


def private_counts(cohort: Cohort, ledger: Ledger) -> Counts:
    owners = cohort.owners
    everyone = histogram(np.zeros(owners.max() + 1, int), 1)
    answer = ledger.measure("number of patients", everyone, PATIENTS_SHARE * ledger.rho)
    patients = max(answer.values.item(), answer.noise, 1)
    cap = _private_cap(cohort, patients, ledger) if cohort.identified_by == "patient" else 1
    capped = Patients(owners, cap)
    rows = _private_rows(capped, patients, ledger) if cap > 1 else patients
    classes = histograms(np.nan_to_num(cohort.labels.T, nan=-1).astype(int), 2, capped)
    answer = ledger.measure("prevalences", classes, PREVALENCES_SHARE * ledger.rho)
    negatives, positives = (cap * answer.values).clip(max(cap * answer.noise, 1)).T
    return Counts(patients, cap, rows, positives, negatives)


def _private_cap(cohort: Cohort, patients: float, ledger: Ledger) -> int:
    variables = len({column.variable for column in cohort.columns})
    variables += sum(each.votes_per_patient for each in cohort.vocabularies.values())
    noise = math.sqrt(variables * len(cohort.label_names) / (2 * ledger.rho))
    tolerated = min(OVER_CAP * noise, MOST_OVER_CAP * patients)
    lengths, rho = np.bincount(cohort.owners), CAP_SHARE * ledger.rho
    return int(private_cap("rows of a patient", lengths, CAPS, tolerated, ledger, rho))


def _private_rows(capped: Patients, patients: float, ledger: Ledger) -> float:
    total = histograms([np.zeros(len(capped.owners), int)], 1, capped)
    answer = ledger.measure("number of rows", total, ROWS_SHARE * ledger.rho)
    rows = capped.cap * max(answer.values.item(), answer.noise)
    return float(np.clip(rows, patients, capped.cap * patients))
