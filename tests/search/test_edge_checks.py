"""With `check_edges`, a search tries its best settings again, away from the ends of the ranges."""

import math
from itertools import islice
from pathlib import Path

import pytest

from mimicdp.config.expansion import expand
from mimicdp.config.loading import MAIN_CONFIG, load_settings
from mimicdp.config.space import combine
from mimicdp.evaluation.edges import edge_scores, still_rising
from mimicdp.evaluation.search_summary import summarize
from mimicdp.privacy.plan import make_plan
from mimicdp.search.edges import ends_to_check
from mimicdp.search.outcome import Outcome
from mimicdp.search.runner import search

MAIN = Path(__file__).parents[2] / MAIN_CONFIG
DEFAULTS = {
    "noise_multiplier": {"low": 0.5, "high": 20, "log": True},
    "learning_rate": {"low": 0.0003, "high": 0.1, "log": True},
    "epochs": {"low": 3, "high": 80, "log": True},
    "batch_size": {"low": 256, "high": 16384, "log": True},
    "clipping_bound": 1,
    "weight_decay": 0,
}
AT_THE_END = {"noise_multiplier": 1.6, "learning_rate": 0.004, "epochs": 80, "batch_size": 4000}


def study_of(**changes):
    config = {"run": ["width"], "epsilons": [9], "defaults": DEFAULTS, "check_edges": True}
    return expand(load_settings([MAIN], config | changes))[0].study


def trials(study, gain, count, first=AT_THE_END):
    """A good first trial and poor random ones. A check loses `gain` for each halving of epochs."""

    def evaluate(params, earlier):
        settings = combine(study.fixed, params)
        plan = make_plan(settings, rows=70_000, epsilon=9, delta=1e-5)
        is_good = not earlier or ends_to_check(study, earlier)
        score = 0.75 + gain * math.log2(settings.epochs / 80) if is_good else 0.6
        how = plan.noise_multiplier, plan.sample_rate, plan.expected_batch_size
        scores = {"score": score, "val_auc": [score], "test_auc": [score]}
        measured = {"steps": [max(plan.steps, 1)], "epsilon_spent": plan.epsilon(plan.steps)}
        return Outcome("trained", settings, *how, train_seconds=[1], **scores, **measured)

    only = {name: {"low": value, "high": value} for name, value in first.items()}
    fixed = study_of(defaults=DEFAULTS | only).fixed
    start = next(search(study.changed(space={}, fixed=fixed), [], lambda _, e: evaluate(first, e)))
    start.user_attrs["drawn"] = first
    found = [start, *islice(search(study, [start], evaluate), count - 1)]
    return [Outcome.from_record(each.user_attrs) for each in found]


def test_the_fifth_trial_halves_the_epochs_and_keeps_the_privacy_spent():
    best, *_, check = trials(study_of(), 0, 5)
    assert check.params["epochs"] == 40
    assert check.noise_multiplier < best.noise_multiplier
    assert check.epsilon_spent == pytest.approx(best.epsilon_spent, rel=0.2)


@pytest.mark.parametrize(("gain", "flag"), [(0.001, ""), (0.01, "epochs high")])
def test_the_check_tells_a_level_score_from_a_rising_one(gain, flag):
    study = study_of()
    outcomes = trials(study, gain, 5)
    assert still_rising([edge_scores(study, outcomes[:4])], [], 0) == "epochs high"
    assert still_rising([edge_scores(study, outcomes)], [], 0) == flag


def test_a_check_does_not_make_a_lone_winner_look_settled():
    study = study_of()
    assert summarize(study, trials(study, 0.001, 5)).lead == pytest.approx(0.15)


@pytest.mark.parametrize(
    ("first", "checks"), [(AT_THE_END, [4]), (AT_THE_END | {"epochs": 20}, [])]
)
def test_only_a_new_best_trial_at_an_end_is_checked(first, checks):
    checked, plain = (trials(study_of(check_edges=on), 0.001, 10, first) for on in (True, False))
    assert [a.number for a, b in zip(checked, plain, strict=True) if a.params != b.params] == checks


def test_the_guide_finds_the_few_batch_sizes_that_epsilon_allows():
    def outcomes(study, count, pilot=()):
        def evaluate(params, earlier):
            settings = combine(study.fixed, params)
            plan = make_plan(settings, rows=4000, epsilon=1, delta=1e-5)
            how = plan.noise_multiplier, plan.sample_rate, plan.expected_batch_size
            if not plan.steps:
                return Outcome("infeasible", settings, *how)
            score = 0.8 + 0.01 * math.log(plan.sample_rate)
            measured = {"val_auc": [score], "steps": [plan.steps], "train_seconds": [1]}
            return Outcome("trained", settings, *how, score=score, **measured)

        found = islice(search(study, [], evaluate, pilot), count)
        return [Outcome.from_record(each.user_attrs) for each in found]

    # At this noise, only batches of under 48 are allowed a step. The pilot likes large ones.
    batches = {"batch_size": {"low": 8, "high": 4000, "log": True}}
    study = study_of(
        run=["noise_multiplier"],
        epsilons=[1],
        warm_start=True,
        experiments={"noise_multiplier": {"values": [1], "settings": batches}},
    )
    first, *others = outcomes(study, 4, outcomes(study.pilot, 14))
    assert first.status == "infeasible"
    assert [each.status for each in others] == ["trained"] * 3


def test_checks_give_a_study_a_new_id_and_leave_its_pilot_alone():
    checked, plain = (study_of(check_edges=on, warm_start=True) for on in (True, False))
    assert checked.id != plain.id
    assert checked.pilot.id == plain.pilot.id
