"""The rules, on constructed results whose answer is known."""

import math

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from mimicdp.core.metrics import macro_auc
from mimicdp.evaluation.bootstrap import bootstrap_aucs, interval, resample_counts
from mimicdp.evaluation.claim_rules import ClaimInputs
from mimicdp.evaluation.claims import claim_tables
from mimicdp.evaluation.evidence import Evidence, macro_auc_influence

STAYS = 1500
THESIS = {
    "noise_multiplier": {1: -4, 2: 0, 4: 0},
    "clipping_bound": {0.01: -12, 0.5: 0, 1: 0, 10: -12},
    "batch_size": {64: -2, 512: 0},
    "runtime": {1: -4, 10: 0, 100: 0},
    "depth": {1: -10, 2: 0, 3: 0, 6: -10},
    "width": {9: -10, 81: 0, 714: -4},
    "activation": {"relu": 0, "tanh": 0, "tempered_sigmoid": 0},
    "group_norm": {"none": 0, "layer": 3, 12: 0, 120: -20},
    "layer_norm": {9: -7, 81: 3, 714: -1},
}
# What differs at the smallest epsilon.
STRICT = {("clipping_bound", 1): -4, ("width", 714): -4, ("layer_norm", 714): -4}


def world(direction, seed=0, seed_noise=0.0005, seeds=3, leave_out=(), under_tuned=()):
    """Direction 1 makes the thesis true, -1 mirrors it, and 0 leaves only noise."""
    generator = np.random.default_rng(seed)
    labels = (generator.random((STAYS, 1)) < 0.4).astype(int)
    luck, rows, predictions = generator.normal(size=labels.shape), [], []

    def scores(auc):
        own = 0.02 * generator.normal(size=labels.shape)
        return labels * stats.norm.ppf(auc) * math.sqrt(2) + luck + own

    def add(experiment, value, epsilon, points, variant=""):
        aucs = 0.72 + direction * points / 100 + seed_noise * generator.normal(size=seeds)
        predictions.append([scores(auc) for auc in aucs])
        tests = pd.Series([macro_auc(labels, each) for each in predictions[-1]])
        noise = value if experiment == "noise_multiplier" else 1
        schedule = 100 * noise**direction * generator.lognormal(sigma=0.05, size=2)
        rows.append(
            {"experiment": experiment, "value": str(value), "variant": variant, "epsilon": epsilon}
            | {"study": f"{seed}-{len(rows)}", "trial": 0, "status": "trained", "seeds": seeds}
            | {"val_auc": aucs.mean() + 0.001 * generator.normal(), "test_auc_sd": tests.std()}
            | {"noise_multiplier": noise, "expected_batch_size": schedule[0]}
            | {"epochs_trained": schedule[1], "repeats": 1, "search_sd": 0.0}
            | {"test_auc": tests.mean()}
            | {"under_tuned": "too few trials" if (experiment, value) in under_tuned else ""}
        )

    for name, values in THESIS.items():
        for epsilon in (1, 9) if name not in leave_out else ():
            for value, points in values.items():
                add(name, value, epsilon, points + (epsilon == 1) * STRICT.get((name, value), 0))
    add("non_private", 81, math.inf, 0, "none")
    add("non_private", 81, math.inf, 3, "layer")
    add("champion", 0, 9, 0)
    models = {"mlp_eps9": predictions[-1], "mlp_non_private": predictions[-3]}
    models["logistic_regression"] = [scores(0.72 - 0.04 * direction)]
    auc = pd.DataFrame(
        {"model": name, "study": rows[row]["study"], "low": low, "high": low + 0.04}
        for name, row, low in (("mlp_eps9", -1, 0.7), ("mlp_non_private", -3, 0.71))
        for _ in range(4)
    )
    evidence = Evidence(pd.DataFrame(rows), labels, lambda row: predictions[row.name], 300)
    return ClaimInputs(evidence, 0.005, auc, models)


def verdicts(facts):
    return claim_tables(facts)["claims"].set_index("claim").verdict.to_dict()


def test_a_world_built_like_the_thesis_supports_every_claim():
    assert verdicts(world(1)) == dict.fromkeys(range(1, 13), "supported")


def test_the_mirrored_world_contradicts_every_claim_with_a_direction():
    found = verdicts(world(-1))
    assert [n for n in found if found[n] == "contradicted"] == [1, 2, 4, 6, 7, 9, 10, 12]


def test_the_other_claims_are_contradicted_by_what_they_deny(monkeypatch):
    monkeypatch.setitem(THESIS, "batch_size", {64: -21, 512: 0})
    monkeypatch.setitem(THESIS, "runtime", {1: -4, 10: 0, 100: 3})
    monkeypatch.setitem(THESIS, "activation", {"relu": -15, "tanh": 0, "tempered_sigmoid": -15})
    found = verdicts(world(1))
    assert [n for n in found if found[n] != "supported"] == [3, 5, 8, 11]
    assert {found[n] for n in (3, 5, 8, 11)} == {"contradicted"}


def test_pure_noise_is_almost_always_inconclusive():
    found = [v for seed in range(8) for v in verdicts(world(0, seed, seed_noise=0.02)).values()]
    assert found.count("inconclusive") >= 0.93 * len(found)


def test_seed_spread_widens_an_interval_that_the_bootstrap_alone_would_not():
    calm, wild = (world(0, seed_noise=each).evidence.gain("depth", 2, 1) for each in (0, 0.03))
    assert wild[1:].std() > 8 * calm[1:].std()


def test_pairing_cancels_the_luck_of_the_test_stays():
    evidence = world(0, seed_noise=0).evidence
    assert evidence.gain("depth", 2, 1)[1:].std() < evidence.score("depth", 2, 1)[1:].std() / 10


def test_one_seed_decides_nothing_that_rests_on_scores():
    found = verdicts(world(1, seeds=1))
    assert {found[n] for n in found if n != 2} == {"inconclusive"}


def test_what_was_left_out_is_not_run_and_half_a_claim_is_not_support():
    found = verdicts(world(1, leave_out=("depth", "batch_size", "noise_multiplier")))
    assert [n for n in found if found[n] == "not run"] == [1, 2, 3, 6]
    assert found[11] == "inconclusive"


def test_the_effect_is_the_constructed_difference():
    claim = claim_tables(world(1))["claims"].set_index("claim").loc[10]
    assert claim.low < claim.effect < claim.high
    assert claim.effect == pytest.approx(0.03, abs=0.004)
    assert claim.condition == (
        f"Without privacy, layer norm scored {claim.effect:.3f} above no normalisation; "
        "the claim says above."
    )


def test_an_under_tuned_study_decides_nothing_however_large_the_effect():
    claims = claim_tables(world(1, under_tuned=[("depth", 6)]))["claims"].set_index("claim")
    assert claims.query("verdict != 'supported'").limit.to_dict() == dict.fromkeys(
        [6, 11], "under-tuned"
    )
    assert claims.low[6] > 0


def test_the_first_order_bootstrap_matches_the_exact_one_with_ties_and_unknown_labels():
    generator = np.random.default_rng(0)
    labels = (generator.random((800, 3)) < [0.4, 0.1, 0]).astype(float)
    scores = (labels + generator.normal(size=labels.shape)).round(1)
    labels[generator.random(labels.shape) < 0.1] = np.nan
    counts = list(resample_counts(800, 200))
    exact = bootstrap_aucs(labels, scores, counts)[:, -3]
    auc, influence = macro_auc_influence(labels, scores)
    assert auc == pytest.approx(macro_auc(labels, scores))
    assert np.std(auc + influence @ np.hstack(counts) - exact) < 0.15 * exact.std()


def searched(generator, *, stays, seed_sd, search_sd, effect=0.0, points=12):
    """Two searches of two seeds for each point, of which the first is truly `effect` better.

    A search's luck is partly its pilot's, which all points share, and differs in size by point.
    """
    labels = (generator.random((stays, 1)) < 0.4).astype(int)
    common, pilots = generator.normal(size=(stays, 1)), generator.normal(0, search_sd, (2, 1))
    rows, predictions = [], []
    for point in range(points):
        luck = generator.normal(0, search_sd * generator.lognormal(sigma=0.4), (2, 1))
        aucs = 0.72 + effect * (point == 0) + pilots / 2 + luck
        aucs = aucs + generator.normal(0, seed_sd, (2, 2))
        noise = 0.95 * common + math.sqrt(1 - 0.95**2) * generator.normal(size=(stays, 1))
        predictions.append([labels * stats.norm.ppf(a) * math.sqrt(2) + noise for a in aucs.flat])
        tests = np.reshape([macro_auc(labels, each) for each in predictions[-1]], (2, 2))
        rows.append(
            {"experiment": "depth", "value": str(point), "variant": "", "epsilon": 1, "trial": 0}
            | {"study": str(generator.random()), "status": "trained", "seeds": 2, "repeats": 2}
            | {"test_auc_sd": tests.var(axis=1, ddof=1).mean() ** 0.5, "under_tuned": ""}
            | {"search_sd": tests.mean(axis=1).std(ddof=1), "val_auc": 0.7}
            | {"test_auc": tests.mean()}
        )
    return Evidence(pd.DataFrame(rows), labels, lambda row: predictions[row.name], 400)


def test_intervals_cover_a_known_effect_and_would_not_without_the_searchs_luck():
    generator, covered, without = np.random.default_rng(0), [], []
    for _ in range(30):
        evidence = searched(generator, stays=1000, seed_sd=0.008, search_sd=0.012, effect=0.02)
        rows = [row for _, row in evidence.studies.iterrows()]
        for first in range(0, 12, 2):
            views = {
                view: np.subtract(*map(evidence.seen_as(view).of, rows[first : first + 2]))
                for view in ("all", "search")
            }
            blind = views["all"] - views["search"] + views["all"][0]
            for found, estimate in ((covered, views["all"]), (without, blind)):
                low, high = interval(estimate[1:])
                found.append(low <= 0.02 * (first == 0) <= high)
    assert 0.92 <= np.mean(covered) <= 0.985
    assert np.mean(without) < 0.85


@pytest.mark.parametrize(
    ("limit", "lucks"),
    [
        ("test size", {"stays": 150, "seed_sd": 0.001, "search_sd": 0.001}),
        ("seeds", {"stays": 4000, "seed_sd": 0.05, "search_sd": 0.001}),
        ("search", {"stays": 4000, "seed_sd": 0.001, "search_sd": 0.04}),
    ],
)
def test_an_open_claim_names_its_largest_source_of_doubt(limit, lucks):
    evidence = searched(np.random.default_rng(1), **lucks)
    evidence.searches = evidence.studies.assign(
        noise_multiplier=1, expected_batch_size=1, epochs_trained=1
    )
    inputs = ClaimInputs(evidence, 0.005, pd.DataFrame(columns=["model", "study"]), {})
    conditions = claim_tables(inputs)["claim_conditions"]
    still_open = conditions.query("claim == 6 and verdict == 'inconclusive'")
    assert still_open.limit.mode()[0] == limit
    assert still_open.remedy.str.contains("would decide|too near").all()
