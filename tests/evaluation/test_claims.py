"""The rules, on constructed results whose answer is known."""

import math

import numpy as np
import pandas as pd
import pytest
from claim_worlds import THESIS, World, false_findings
from scipy import stats

from mimicdp.core.influence import macro_auc_influence
from mimicdp.core.metrics import macro_auc
from mimicdp.evaluation.claim_rules import ClaimInputs, size_matters_most
from mimicdp.evaluation.claims import claim_tables
from mimicdp.evaluation.estimate import Resampler
from mimicdp.evaluation.evidence import Evidence


def claims(world):
    return claim_tables(world.inputs())["claims"].set_index("claim")


def verdicts(world):
    return claims(world).verdict.to_dict()


def test_a_world_built_like_the_thesis_supports_every_claim():
    found = claims(World(1))
    assert found.verdict.to_dict() == dict.fromkeys(range(1, 13), "supported")
    claim = found.loc[10]
    assert claim.low < claim.effect < claim.high
    assert claim.effect == pytest.approx(0.03, abs=0.004)
    assert claim.condition == (
        f"Without privacy, layer norm scored {claim.effect:.3f} above no normalisation; "
        "the claim says above."
    )


def test_the_mirrored_world_contradicts_every_claim_with_a_direction():
    found = verdicts(World(-1))
    assert [n for n in found if found[n] == "contradicted"] == [1, 2, 4, 6, 7, 9, 10, 12]


def test_the_other_claims_are_contradicted_by_what_they_deny():
    denied = {
        "batch_size": {64: -21, 512: 0},
        "runtime": {1: -4, 10: 0, 100: 3},
        "activation": {"relu": -15, "tanh": 0, "tempered_sigmoid": -15},
    }
    found = verdicts(World(1, effects=THESIS | denied))
    assert [n for n in found if found[n] != "supported"] == [3, 5, 8, 11]
    assert {found[n] for n in (3, 5, 8, 11)} == {"contradicted"}


@pytest.mark.parametrize(
    "chance",
    [
        {"base": 0.5, "model_sd": 3, "seed_sd": 0, "rows_each": 4},
        {"seed_sd": 0.005, "search_sd": 0.01, "repeats": 2, "seeds": 1},
    ],
)
def test_where_all_points_are_equal_findings_are_no_commoner_than_the_level_allows(chance):
    """benchmarks/null_claims.py has enough runs to judge each claim on its own."""
    worlds = (World(0, seed, patients=100, **chance) for seed in range(5))
    findings = pd.concat(false_findings(world.intervals()) for world in worlds)
    assert set(findings.claim) == set(range(1, 13))
    assert findings.found.sum() <= stats.poisson.ppf(0.95, findings.allowed.sum())


def test_the_best_and_worst_of_many_equal_points_lie_apart_by_no_more_than_is_allowed_for():
    effects = {"depth": dict.fromkeys(range(1, 11), 0), "activation": {"relu": 0, "tanh": 0}}
    worlds = (World(0, seed, effects, patients=300, seed_sd=0.02) for seed in range(8))
    found = [next(size_matters_most(world.inputs())) for world in worlds]
    effect = np.mean([each.estimate.value for each in found])
    assert 0.01 < effect < np.mean([each.too_high_by for each in found])


def test_two_factors_are_compared_only_at_the_epsilons_that_both_have():
    world = World(1, effects={"depth": THESIS["depth"], "activation": THESIS["activation"]})
    studies = world.studies
    strict = studies.epsilon == 1
    world.studies = studies[~strict]
    expected = next(size_matters_most(world.inputs())).estimate.value
    world.studies = studies[~strict | (studies.experiment == "activation")]
    assert next(size_matters_most(world.inputs())).estimate.value == pytest.approx(expected)


def test_claim_2_needs_the_transfers_and_a_gain_at_both_ends():
    world = World(1, effects={"noise_multiplier": THESIS["noise_multiplier"]})
    inputs = world.inputs()
    cells = inputs.evidence.transfers
    cells["test_auc"] = 0.7 - 0.01 * cells.schedule_of  # the smallest schedule is always the best
    assert claim_tables(inputs)["claims"].verdict.iloc[1] == "contradicted"
    inputs = world.inputs()
    inputs.evidence.transfers = None
    claim = claim_tables(inputs)["claims"].iloc[1]
    assert claim.verdict == "not run"
    assert "schedule_transfer" in claim.condition


def test_an_overlap_has_an_interval_that_decides_only_a_clear_case():
    world = World(1, effects={}, model_sd=0.3)

    def overlaps(half_width):
        return claim_tables(world.inputs(half_width))["claim_conditions"].query("claim == 12")[1:]

    assert overlaps(0.03).verdict.tolist() == ["supported"] * 2
    barely = overlaps(0.001)
    assert barely.verdict.tolist() == ["inconclusive"] * 2
    assert "for “{b}”" in barely.condition.iloc[1]
    world.predictions[-1] = [np.zeros(world.labels.shape)] * 3
    assert overlaps(0.03).verdict.tolist() == ["contradicted"] * 2


def test_seed_spread_widens_an_interval_that_the_bootstrap_alone_would_not():
    worlds = (World(0, effects={"depth": THESIS["depth"]}, seed_sd=sd) for sd in (0, 0.03))
    calm, wild = (world.inputs().evidence.gain("depth", 2, 1) for world in worlds)
    assert wild.draws.std() > 8 * calm.draws.std()


def test_pairing_cancels_the_variance_of_the_test_patients():
    evidence = World(0, effects={"depth": THESIS["depth"]}, seed_sd=0).inputs().evidence
    assert evidence.gain("depth", 2, 1).draws.std() < evidence.score("depth", 2, 1).draws.std() / 10


def test_one_training_of_each_point_decides_nothing():
    found = verdicts(World(1, seeds=1))
    assert {found[n] for n in found if n != 2} == {"inconclusive"}  # transfers have their own seeds


def test_what_was_left_out_is_not_run_and_half_a_claim_is_not_support():
    left_out = ("depth", "batch_size", "noise_multiplier")
    found = verdicts(World(1, effects={k: v for k, v in THESIS.items() if k not in left_out}))
    assert [n for n in found if found[n] == "not run"] == [1, 2, 3, 6]
    assert found[11] == "inconclusive"


def test_a_flagged_study_decides_nothing_however_large_the_effect():
    world = World(1)
    point = world.studies.experiment + " " + world.studies.value
    world.studies.loc[point == "depth 6", "under_tuned"] = "too few trials"
    world.studies.loc[point == "noise_multiplier 4", "still_rising"] = "epochs high"
    undecided = claims(world).query("verdict != 'supported'")
    expected = dict.fromkeys([1, 2, 3], "range") | dict.fromkeys([6, 11], "under-tuned")
    assert undecided.limit.to_dict() == expected
    assert (undecided.low > 0).all()


def test_the_first_order_bootstrap_matches_the_exact_one_with_ties_and_unknown_labels():
    generator = np.random.default_rng(0)
    labels = (generator.random((800, 3)) < [0.4, 0.1, 0]).astype(float)
    scores = (labels + generator.normal(size=labels.shape)).round(1)
    labels[generator.random(labels.shape) < 0.1] = np.nan
    resampler = Resampler(np.arange(800) // 2, 200)
    exact = resampler.macro_auc(labels, scores)
    first_order = resampler.first_order(*macro_auc_influence(labels, scores))
    assert first_order.value == pytest.approx(macro_auc(labels, scores))
    assert (first_order - exact).draws.std() < 0.15 * exact.draws.std()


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
            | {"test_auc": tests.mean(), "selection_score": 0.7, "still_rising": ""}
        )
    resampler = Resampler(np.arange(stays), 400)
    return Evidence(pd.DataFrame(rows), labels, lambda row: predictions[row.name], resampler)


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
            blind = views["all"] - views["search"] + views["all"].value
            for found, estimate in ((covered, views["all"]), (without, blind)):
                low, high = estimate.interval()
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
    inputs = ClaimInputs(evidence, 0.005, pd.DataFrame(columns=["model", "selection_rank"]), {})
    conditions = claim_tables(inputs)["claim_conditions"]
    still_open = conditions.query("claim == 6 and verdict == 'inconclusive'")
    assert still_open.limit.mode()[0] == limit
