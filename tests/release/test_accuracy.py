"""The private AUC and calibration curve, against scikit-learn and the truth."""

import numpy as np
import pytest
from release.cohorts import drawn
from scipy import special
from sklearn.metrics import roc_auc_score

from mimicdp.data.private.accuracy import private_accuracy
from mimicdp.privacy.ledger import Ledger, rho_for
from mimicdp.training.additive.research import SeededLedger

RUNS = 100


def held_out(patients, rows, spread, seed):
    """Labels, calibrated risks and owners. A patient's rows are copies, which is the worst case."""
    generator = np.random.default_rng(seed)
    log_odds = generator.normal(-2, spread, (patients, 1))
    owners = np.arange(patients).repeat(rows)
    return drawn(log_odds, generator)[owners] * 1.0, special.expit(log_odds)[owners], owners


@pytest.mark.parametrize(
    ("patients", "rows", "spread", "epsilon", "widest"),
    [(2000, 1, 1.5, 1, 0.2), (150, 1, 1.5, 1, 1), (500, 10, 1.5, 20, 0.16), (3000, 1, 5, 8, 0.03)],
)
def test_the_intervals_cover_the_truth(patients, rows, spread, epsilon, widest):
    truth, rho = roc_auc_score(*held_out(300_000, 1, spread, seed=RUNS)[:2]), rho_for(epsilon, 1e-5)
    found = [
        private_accuracy(*held_out(patients, rows, spread, seed), SeededLedger(rho, seed=seed))[0]
        for seed in range(RUNS)
    ]
    assert np.mean([each.low <= truth <= each.high for each in found]) >= 0.91
    assert np.median([each.high - each.low for each in found]) <= widest
    points = [point for each in found for point in each.curve]
    assert np.mean([point.low <= point.risk <= point.high for point in points]) >= 0.92


def test_with_little_noise_it_is_scikit_learns_auc_and_shows_a_wrong_calibration():
    labels, risks, owners = held_out(20_000, 1, 1.5, seed=0)
    labels, risks = np.hstack([labels, labels]), np.hstack([risks, risks / 2])
    labels[::2, 1], risks[0, 0] = np.nan, np.nan
    ledger = Ledger(rho_for(20, 1e-5))
    right, halved = private_accuracy(labels, risks, owners, ledger)
    assert right.auc == pytest.approx(roc_auc_score(labels[1:, 0], risks[1:, 0]), abs=0.003)
    assert halved.auc == pytest.approx(roc_auc_score(labels[1::2, 1], risks[1::2, 1]), abs=0.003)
    assert np.mean([point.observed / point.risk for point in halved.curve]) == pytest.approx(
        2, abs=0.1
    )
    assert 0 <= ledger.left < 1e-6


def test_rare_cases_among_hourly_rows_are_not_drowned():
    generator, owners = np.random.default_rng(0), np.arange(3000).repeat(60)
    labels = ((owners % 10 == 0) & (np.arange(len(owners)) % 60 < 5))[:, None] * 1.0
    risks = special.expit(generator.normal(labels - 5))
    (found,) = private_accuracy(labels, risks, owners, SeededLedger(rho_for(4, 1e-5), seed=0))
    assert found.cap >= 60 > 3 * found.case_cap
    assert found.low < roc_auc_score(labels, risks) < found.high < found.low + 0.15


@pytest.mark.parametrize("rows", [0, 1, 50])
def test_too_few_patients_give_an_interval_that_says_nothing(rows):
    ledger = SeededLedger(rho_for(0.1, 1e-5), seed=0)
    (found,) = private_accuracy(np.zeros((rows, 1)), np.ones((rows, 1)), np.arange(rows), ledger)
    assert (found.low, found.high) == (0, 1)
    assert all(np.isfinite(list(vars(point).values())).all() for point in found.curve)
