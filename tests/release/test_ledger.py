import runpy
from pathlib import Path

import dp_accounting
import numpy as np
import pandas as pd
import pytest
from opendp import combinators, domains, measurements, metrics
from scipy import stats

import mimicdp
from mimicdp.privacy.audit import gaussian_lower_bound, guess
from mimicdp.privacy.ledger import Ledger, rho_for
from mimicdp.privacy.sums import ALLOWANCE, Sum

AUDIT = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "release_audit.py"))
ALPHA, GUESSED_SHARE, audit = AUDIT["ALPHA"], AUDIT["GUESSED_SHARE"], AUDIT["audit"]


@pytest.mark.parametrize("epsilon", [0.1, 1, 4, 50])
@pytest.mark.parametrize("delta", [1e-5, 1e-9])
def test_opendp_and_the_exact_gaussian_curve_agree_with_the_budget(epsilon, delta):
    noise = (2 * Ledger(rho_for(epsilon, delta)).rho) ** -0.5
    space = domains.atom_domain(T=int), metrics.absolute_distance(int)
    converted = combinators.make_zCDP_to_approxDP(measurements.make_gaussian(*space, noise))
    assert 0.95 * epsilon < converted.map(1).epsilon(delta) <= epsilon
    assert 0.8 * epsilon < dp_accounting.get_epsilon_gaussian(noise, delta) <= epsilon


def test_the_noise_is_gaussian_of_the_size_that_rho_pays_for_and_has_no_seed():
    ledger, total = Ledger(1), Sum(np.full((100, 100), 5.0 * ALLOWANCE), 3 * ALLOWANCE)
    np.random.seed(0)
    first = ledger.measure("a", total, 0.125).values
    np.random.seed(0)
    second = ledger.measure("a", total, 0.125).values
    assert stats.kstest(first.ravel(), stats.norm(5, 3 / np.sqrt(2 * 0.125)).cdf).pvalue > 1e-6
    assert abs(np.corrcoef(first.ravel(), second.ravel())[0, 1]) < 0.06
    (entry,) = ledger.entries
    assert (entry.queries, entry.rho, entry.noise) == pytest.approx((2, 0.25, 6))


def test_the_ledger_refuses_to_overdraw():
    ledger, total = Ledger(1, delta=1e-6), Sum(np.zeros(1), ALLOWANCE)
    ledger.measure("a", total, 0.6)
    with pytest.raises(RuntimeError, match="budget"):
        ledger.measure("b", total, 0.41)
    with pytest.raises(RuntimeError, match="budget"):
        ledger.select("c", {"x": 1}, 0.01, 1e-4)


@pytest.mark.parametrize("rho", [1e-5, 0.01, 100])
def test_a_threshold_passes_common_names_and_hides_those_of_one_patient(rho):
    counts = {"common": 10_000, **{f"rare {number}": 1 for number in range(200)}}
    assert Ledger(rho, 1e-9).select("ward", counts, rho, 1e-9) == ["common"]


@pytest.mark.parametrize(("noise", "lowest", "highest"), [(1, 2, 4), (0.5, 4, np.inf)])
def test_the_audit_finds_half_the_claim_and_faults_halved_noise(noise, lowest, highest):
    ledger = Ledger(rho_for(4, 1e-5) / noise**2)
    # The bounds are about 2.7 and 5.9, each four of its deviations above its lowest.
    assert lowest < audit(ledger, 1e-5, canaries=30_000) < highest


def test_an_exact_gaussian_mechanism_is_rarely_accused():
    generator, noise, bounds = (
        np.random.default_rng(0),
        dp_accounting.get_sigma_gaussian(1, 1e-5),
        [],
    )
    for _ in range(60):
        included = generator.random(30_000) < 0.5
        guesses = guess(generator.normal(included, noise), included, GUESSED_SHARE)
        bounds.append(gaussian_lower_bound(30_000, *guesses, 1e-5, ALPHA))
    assert np.mean(np.array(bounds) > 1) <= 0.05
    assert np.median(bounds) > 0.5


def test_guessing_by_chance_proves_nothing():
    assert gaussian_lower_bound(1000, 100, 50, 1e-5, ALPHA) == 0


@pytest.mark.parametrize("odd", ["surgical\0", "surgical\0x", "\0", "\ud800"])
def test_no_spelling_of_one_name_changes_the_count_of_another(odd):
    counts = {"surgical": 5000, "": 4000, odd: 1}
    assert Ledger(1, 1e-9).select("ward", counts, 1, 1e-9) == ["surgical", ""]


def test_several_votes_cost_noise_in_their_square_root():
    ledger = Ledger(1, 1e-9)
    assert ledger.select("variables", {"pulse": 900, "own": 1}, 0.5, 1e-9, votes=49) == ["pulse"]
    (entry,) = ledger.entries
    assert (entry.sensitivity, entry.noise, entry.rho) == pytest.approx((7, 7, 0.5))
    assert 1e-11 < entry.delta <= 1e-9


def test_the_delta_of_a_selection_shrinks_with_the_noisy_number_of_patients():
    rows = pd.DataFrame({"ward": ["a", "b", "c", "c\0"] * 5000, "died": [0, 1, 1, 0, 0] * 4000})
    rows["age"] = np.arange(len(rows)) / 400
    model = mimicdp.fit(rows, "died", 0.2, categories=["ward"])
    delta = sum(entry["delta"] for entry in model.privacy["ledger"])
    assert 3e-4 < delta * model.counts["patients"] <= 1e-3
    assert {"ward=a", "ward=b", "ward=c"} <= set(model.features)
