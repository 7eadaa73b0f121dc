"""The accuracy of any model on held-out patients, measured so that it may be published.

Rows are sorted into bins by their risk, and each bin's cases and non-cases are counted with noise.
The AUC and the calibration curve follow from those counts. Their 95% intervals count both the
noise and the sampling of patients.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from mimicdp.data.private.bounds import CAPS, private_cap
from mimicdp.privacy.ledger import Answer, Ledger
from mimicdp.privacy.sums import Patients, Vectors, histograms

# Shares of the ledger's rho. The counts of cases and non-cases get what the others leave.
CAP_SHARE, SPREAD_SHARE, RISKS_SHARE = 0.03, 0.1, 0.07
OVER_CAP, OVER_CASE_CAP = 100, 25  # patients, times the noise on a count with the whole budget
LOG_ODDS = np.linspace(-10, 8, 91)  # the edges of the histogram from which bins are chosen
POSITION_GRID = 2**12
CANDIDATES = np.sin(np.linspace(0, np.pi / 2, 2001)) ** 2  # for an AUC or a rate, finest at 0 and 1
Z = float(special.ndtri(0.975))
# A pair of rows in one bin counts as a tie. Up to this much more of them may be in the right order.
TIES_IN_ORDER = 0.125


@dataclass(frozen=True)
class CalibrationPoint:
    """A group of rows: their mean `risk`, and the `observed` share of cases with its interval."""

    risk: float
    observed: float
    low: float
    high: float


@dataclass(frozen=True)
class Accuracy:
    """One label's AUC with its interval, and its calibration curve.

    A patient counts as at most `cap` rows. In the AUC, their cases count as at most `case_cap`.
    """

    auc: float
    low: float
    high: float
    curve: list[CalibrationPoint]
    cap: int
    case_cap: int


@dataclass(frozen=True)
class _Bins:
    edges: np.ndarray  # risks, from 0 to 1
    of_row: np.ndarray  # -1 where the label is unknown
    per_group: int  # how many make one point of the calibration curve

    def __len__(self) -> int:
        return len(self.edges) - 1


def private_accuracy(
    labels: np.ndarray, risks: np.ndarray, owners: np.ndarray, ledger: Ledger
) -> list[Accuracy]:
    """Spend the whole ledger on each label's accuracy.

    `labels` and `risks` are rows x labels, and a row with NaN in either is left out. A row's risk
    must not depend on other held-out rows. `owners` numbers each row's patient, from 0.
    """
    labels = np.where(np.isnan(risks), np.nan, labels).T
    risks = np.nan_to_num(risks).clip(0, 1).T
    each = ledger.rho / len(labels)
    cap, case_cap = _private_caps(labels, owners, ledger)
    patients = Patients(owners, cap)
    bins = [
        _private_bins(*pair, patients, ledger, each) for pair in zip(labels, risks, strict=True)
    ]
    positions = [
        _private_positions(*pair, patients, ledger, RISKS_SHARE * each)
        for pair in zip(bins, risks, strict=True)
    ]
    rho = ledger.left / len(labels) / (1 + (case_cap < cap))
    pairs = list(zip(bins, labels, strict=True))
    counts = [_private_counts(*pair, patients, ledger, rho) for pair in pairs]
    cases = [Answer(each.values[1], each.noise) for each in counts]
    if case_cap < cap:
        cases = [_private_cases(*pair, owners, case_cap, ledger, rho) for pair in pairs]
    return [
        Accuracy(*_auc(case, count), _curve(edges, count, position), cap, case_cap)
        for case, count, edges, position in zip(cases, counts, bins, positions, strict=True)
    ]


def _private_caps(labels: np.ndarray, owners: np.ndarray, ledger: Ledger) -> tuple[int, int]:
    """Caps on a patient's rows, and on their cases where those are far fewer, as in hourly rows."""
    noise, rho = math.sqrt(len(labels) / (2 * ledger.rho)), CAP_SHARE * ledger.rho
    look, lengths = "accuracy: rows of a patient", np.bincount(owners)
    cap = int(private_cap(look, lengths, CAPS, OVER_CAP * noise, ledger, rho))
    if cap < 9:
        return cap, cap
    cases = np.max([np.bincount(owners, label == 1) for label in labels], axis=0)
    look, candidates = "accuracy: cases of a patient", CAPS[math.sqrt(cap) <= CAPS]
    case_cap = int(private_cap(look, cases, candidates, OVER_CASE_CAP * noise, ledger, rho))
    return cap, case_cap if 3 * case_cap <= cap else cap


def _private_bins(
    label: np.ndarray, risks: np.ndarray, patients: Patients, ledger: Ledger, rho: float
) -> _Bins:
    """Bins that are narrowest where cases and non-cases mix. The less noise, the more bins."""
    unknown, fine = np.isnan(label), special.expit(LOG_ODDS)
    rows = np.where(unknown, -1, fine[1:-1].searchsorted(risks))
    total = histograms([rows], len(fine) - 1, patients)
    answer = ledger.measure("accuracy: spread of risks", total, SPREAD_SHARE * rho)
    found = (answer.values[0] - 2 * answer.noise).clip(0) + 1e-9
    middle = (fine[1:] + fine[:-1]) / 2
    signal = min(found @ middle, found @ (1 - middle)) * math.sqrt(2 * rho)
    groups, per_group = (5, 2) if signal < 100 else (10, 2) if signal < 1000 else (10, 5)
    mass = np.cumsum([0, *(found * np.sqrt(middle * (1 - middle)))])
    inner = np.interp(np.linspace(0, mass[-1], groups * per_group + 1)[1:-1], mass, fine)
    of_row = np.where(unknown, -1, inner.searchsorted(risks))
    return _Bins(np.array([0, *inner, 1]), of_row, per_group)


def _private_positions(
    bins: _Bins, risks: np.ndarray, patients: Patients, ledger: Ledger, rho: float
) -> np.ndarray:
    """The sum of where each group's risks lie, from -1 at its lower edge to 1 at its upper."""
    edges, groups = bins.edges[:: bins.per_group], bins.of_row // bins.per_group
    members = groups[:, None] == np.arange(len(edges) - 1)
    positions = 2 * (np.interp(risks, edges, np.arange(len(edges))) - groups) - 1
    factors = np.rint(POSITION_GRID * positions)[:, None]
    total = Vectors(members.astype(np.int16), patients).clipped_sum(factors, POSITION_GRID)
    return ledger.measure("accuracy: mean risks", total, rho).values[:, 0]


def _private_counts(
    bins: _Bins, label: np.ndarray, patients: Patients, ledger: Ledger, rho: float
) -> Answer:
    """The non-cases and the cases in each bin."""
    cells = np.where(label == 1, bins.of_row + len(bins), bins.of_row)
    total = histograms([cells], 2 * len(bins), patients)
    answer = ledger.measure("accuracy: cases and non-cases", total, rho)
    return Answer(answer.values.reshape(2, -1), answer.noise)


def _private_cases(
    bins: _Bins, label: np.ndarray, owners: np.ndarray, cap: int, ledger: Ledger, rho: float
) -> Answer:
    """The cases in each bin, when a patient's other rows take nothing of their allowance."""
    total = histograms([bins.of_row[label == 1]], len(bins), Patients(owners[label == 1], cap))
    answer = ledger.measure("accuracy: cases", total, rho)
    return Answer(answer.values[0], answer.noise)


def _auc(cases: Answer, counts: Answer) -> tuple[float, float, float]:
    """The AUC and its interval.

    A patient adds at most 1 to the counts. So a count's sampling variance is at most the count,
    even if all of a patient's rows are alike. Half a patient is added for bins that seem empty.
    """
    positives, negatives = cases.values, counts.values[0]
    order = np.tri(len(positives), k=-1) + np.eye(len(positives)) / 2
    variances = [each.clip(0) + 0.5 for each in (positives, negatives)]

    def test(auc: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        by_case = order @ negatives - auc[:, None] * negatives.sum()
        by_other = positives @ order - auc[:, None] * positives.sum()
        variance = by_case**2 @ (variances[0] + cases.noise**2)
        return by_case @ positives, variance + by_other**2 @ (variances[1] + counts.noise**2)

    auc, low, high = _inverted(test)
    ties = variances[0] @ variances[1] / (variances[0].sum() * variances[1].sum())
    return auc, low, min(high + TIES_IN_ORDER * float(ties), 1.0)


def _curve(bins: _Bins, counts: Answer, positions: np.ndarray) -> list[CalibrationPoint]:
    negatives, positives = counts.values.reshape(2, -1, bins.per_group).sum(axis=2)
    noise, edges = counts.noise * math.sqrt(bins.per_group), bins.edges[:: bins.per_group]
    within = (positions / np.maximum(negatives + positives, max(3 * noise, 1e-9))).clip(-1, 1)
    risks = edges[:-1] + np.diff(edges) * (within + 1) / 2
    return [
        CalibrationPoint(float(risk), *_rate(cases, cases + others, noise))
        for risk, cases, others in zip(risks, positives, negatives, strict=True)
    ]


def _rate(cases: float, rows: float, noise: float) -> tuple[float, float, float]:
    """Wilson's interval, widened by the noise on the counts of cases and of non-cases."""

    def test(rate: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        variance = max(rows, 0) * rate * (1 - rate) + noise**2 * (rate**2 + (1 - rate) ** 2)
        return cases - rate * rows, variance

    return _inverted(test)


def _inverted(
    test: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]],
) -> tuple[float, float, float]:
    """The value that fits best, and the least and greatest that the test does not reject.

    `test` gives, for each value, a statistic whose mean would be 0, and its variance. This is
    Fieller's interval for a ratio. It becomes all of 0 to 1 where the noise hides the denominator.
    """
    statistic, variance = test(CANDIDATES)
    distance = np.abs(statistic) / np.sqrt(variance)
    # If noise has pushed the ratio past 0 or 1, the interval is that of a ratio at this end.
    accepted = CANDIDATES[distance <= Z + distance.min()]
    return float(CANDIDATES[distance.argmin()]), float(accepted[0]), float(accepted[-1])
