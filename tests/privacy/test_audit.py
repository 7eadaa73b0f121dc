from dataclasses import replace

import numpy as np
import pytest
import torch
from helpers import examples
from scipy import special, stats

from mimicdp.config.hyperparameters import Hyperparameters
from mimicdp.privacy.accounting import rdp_epsilon
from mimicdp.privacy.audit import audit_scores, lower_bound
from mimicdp.privacy.plan import make_plan
from mimicdp.privacy.tuning import repeat_and_select_epsilon
from mimicdp.search.analyses.audit import audit

SETTINGS = Hyperparameters(
    noise_multiplier="calibrated",
    epochs=10,
    batch_size=256,
    clipping_bound=0.5,
    optimizer="sgd",
    learning_rate=0.01,
)


def test_without_delta_the_bound_is_clopper_pearsons():
    accuracy = stats.beta.ppf(0.05, 75, 26)
    assert lower_bound(100, 100, 75, 0, 0.05) == pytest.approx(special.logit(accuracy))


def test_the_bound_with_delta_is_the_papers():
    assert lower_bound(100, 100, 75, 1e-4, 0.05) == pytest.approx(0.699, abs=0.001)
    assert lower_bound(1000, 100, 75, 1e-4, 0.05) == pytest.approx(0.673, abs=0.001)


def test_randomised_response_is_rarely_accused_of_more_than_its_epsilon():
    generator, bounds = np.random.default_rng(0), []
    for _ in range(60):
        included = generator.random(400) < 0.5
        answers = included ^ (generator.random(400) > special.expit(1))
        bounds.append(audit_scores(answers + generator.random(400), included, 0)["lower_bound"])
    assert np.mean(np.array(bounds) > 1) <= 0.05
    assert np.median(bounds) > 0.6


@pytest.mark.parametrize("multiclass", [False, True])
@pytest.mark.parametrize(("share_of_noise", "exposed"), [(1, False), (0.05, True), (0, True)])
def test_the_audit_passes_the_engine_and_exposes_missing_noise(share_of_noise, exposed, multiclass):
    data = examples(1000, multiclass=multiclass, dtype=torch.float32)
    plan = make_plan(SETTINGS, rows=1300, epsilon=2, delta=1e-5)
    plan = replace(plan, noise_multiplier=plan.noise_multiplier * share_of_noise)
    assert (audit(SETTINGS, plan, data, 600, seed=0)["lower_bound"] > 2) == exposed


def test_the_audit_finds_part_of_a_large_epsilon():
    plan = make_plan(SETTINGS, rows=1500, epsilon=9, delta=1e-5)
    assert 1 < audit(SETTINGS, plan, examples(1000), 1000, seed=0)["lower_bound"] < 9


def test_repeat_and_select_costs_more_than_one_training_and_far_less_than_all():
    candidate = (0.03, 4.0, 900)
    total = repeat_and_select_epsilon(candidate, 50, 1e-5)
    assert rdp_epsilon([candidate], 1e-5) < total < rdp_epsilon([candidate] * 50, 1e-5) / 2
