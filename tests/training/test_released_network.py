"""DP-SGD in a release: its randomness, its entry in the ledger, and the whole recipe."""

import math
import runpy
import sys
from dataclasses import replace
from pathlib import Path

import dp_accounting as dp
import numpy as np
import pandas as pd
import pytest
import torch
from helpers import examples
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats
from sklearn.metrics import roc_auc_score

from mimicdp.config.data import TableSettings
from mimicdp.config.hyperparameters import Hyperparameters
from mimicdp.core.errors import InputError
from mimicdp.data.sources.table import read_for_release
from mimicdp.privacy.ledger import Ledger, epsilon_of, rho_for
from mimicdp.privacy.plan import Plan
from mimicdp.privacy.randomness import SecretRandomness
from mimicdp.privacy.sampled import MECHANISM, order_for, pay_for_training
from mimicdp.training.network import recipe
from mimicdp.training.network.inputs import inputs_of
from mimicdp.training.network.secret_training import SecretTraining
from mimicdp.training.prediction import logits_of
from mimicdp.training.sampling import PatientRows
from mimicdp.training.sequences import Sequences

DELTA = 1e-5
AUDIT = Path(__file__).parents[2] / "benchmarks" / "network_audit.py"
RARE = 1e-6  # the randomness cannot be seeded, so each statistical limit fails this rarely
SOURCE = """import torch
from torch import nn

class Net(nn.Module):
    def __init__(self, inputs, outputs, kind="dropout"):
        super().__init__()
        self.kind, self.dropout = kind, nn.Dropout(0.5)
        self.first, self.last = nn.Linear(inputs, 8), nn.Linear(8, outputs)
        self.register_buffer("scored", torch.zeros(()))

    def forward(self, x):
        h = self.dropout(self.first(x))
        if self.kind == "functional":
            h = nn.functional.dropout(h, 0.1, self.training)
        if self.kind == "mixing":
            h = h - h.mean(0)
        if self.kind == "undefined":
            h = h * torch.where(x[:, :1] == x[:, 1:2], torch.nan, 1)
        self.scored += len(x) * (not self.training)
        return self.last(h)
"""
OWN = "released_models:Net"


@pytest.fixture(autouse=True, scope="module")
def project(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("project"))
        patch.setattr(sys, "path", list(sys.path))
        Path("released_models.py").write_text(SOURCE)
        yield
    sys.modules.pop("released_models", None)


def ledger_for(epsilon, delta=DELTA):
    order = order_for(epsilon, delta)
    return Ledger(rho_for(epsilon, delta, order), order=order)


def test_the_noise_is_normal_and_no_two_generators_share_it():
    one, other = (SecretRandomness().normal(400_000).numpy() for _ in range(2))
    assert stats.kstest(one, "norm").pvalue > RARE
    assert np.abs(np.corrcoef([one, other, np.roll(one, 1)]) - np.eye(3)).max() < 0.01


def test_values_that_are_drawn_again_complete_the_normal_tail(monkeypatch):
    monkeypatch.setattr("mimicdp.privacy.randomness.TAIL", 0.2)
    assert stats.kstest(SecretRandomness().normal(400_000), "norm").pvalue > RARE


def test_neighbouring_sums_reach_the_same_noisy_values_without_gaps():
    randomness, reached = SecretRandomness(), []
    for value in (0.0, 0.3141):
        noisy = randomness.noisy(torch.full((200_000,), value), deviation=0.7)
        assert (float(noisy.mean()), float(noisy.std())) == pytest.approx((value, 0.7), abs=0.01)
        reached.append(set(noisy[noisy.abs() < 1].tolist()))
    assert reached[0] == reached[1]
    assert len(reached[0]) == 2 * int(64 / 0.7) + 1


@given(
    epsilon=st.sampled_from([0.5, 1, 4, 9, 100]),
    rate=st.sampled_from([0.001, 0.03, 0.4, 1]),
    steps=st.integers(1, 3000),
)
def test_training_and_the_other_stages_compose_to_the_epsilon(epsilon, rate, steps):
    ledger = ledger_for(epsilon)
    noise = pay_for_training(ledger, 0.75 * ledger.rho, rate, steps, bound=1)
    training = dp.SelfComposedDpEvent(
        dp.PoissonSampledDpEvent(rate, dp.GaussianDpEvent(noise)), steps
    )
    release = dp.ComposedDpEvent([dp.ZCDpEvent(0.25 * ledger.rho), training])

    def spent(releases):
        accountant = dp.rdp.RdpAccountant(range(2, ledger.order + 1))
        return accountant.compose(release, releases).get_epsilon(DELTA)

    assert spent(1) <= epsilon
    assert spent(5) <= epsilon_of(5 * ledger.rho, DELTA, ledger.order)
    # At a low rate the divergence rises so steeply that the next noise on the grid is too little.
    assert noise < 0.51 or rate < 0.03 or ledger.entries[0].rho > 0.7 * ledger.rho


def test_a_mistake_in_our_accountant_is_caught_by_dp_accounting(monkeypatch):
    monkeypatch.setattr("mimicdp.privacy.sampled.least_noise", lambda *_: 1.0)
    with pytest.raises(RuntimeError, match="dp-accounting finds"):
        pay_for_training(ledger_for(1), 0.01, 0.1, 100, bound=1)


def secret_training(rate=0.2, **settings):
    data = replace(
        examples(device="cpu", dtype=torch.float32), patients=PatientRows(np.arange(60) // 3)
    )
    ledger, settings = ledger_for(4), Hyperparameters(clipping_bound=0.4, **settings)
    return SecretTraining(settings, Plan(rate, rate * 60, 50), data, ledger, ledger.rho), ledger


def test_a_step_takes_the_samples_and_the_noise_that_were_paid_for():
    run, ledger = secret_training(width=3000)
    drawn = torch.zeros(2000, 1, 60)
    for step, batch in zip(drawn, run.batches, strict=False):
        step.scatter_add_(1, batch.rows, batch.mask)
    assert torch.equal(drawn[..., ::3].repeat_interleave(3, 2), drawn)
    assert stats.binomtest(int(drawn[..., ::3].sum()), 40_000, 0.2).pvalue > RARE
    assert drawn[..., ::3].sum(2).var() == pytest.approx(20 * 0.2 * 0.8, rel=0.2)
    run.noisy_sum(batch._replace(mask=batch.mask * 0))
    (entry,) = ledger.entries
    assert float(run.engine.total.std()) == pytest.approx(entry.noise, rel=0.02)
    assert (entry.sensitivity, entry.queries) == (pytest.approx(0.404), run.run().steps)


def test_no_seed_repeats_the_samples_the_noise_or_the_dropout():
    found = []
    for _ in range(2):
        torch.manual_seed(0)
        np.random.seed(0)
        run, _ = secret_training(model=OWN)
        rows = torch.cat([next(run.batches).rows[0] for _ in range(10)])
        batch = PatientRows(np.arange(60)).batch([np.arange(60)], run.device)
        norms = run.noisy_sum(batch)
        run.noisy_sum(batch._replace(mask=batch.mask * 0))
        found.append((rows, norms, run.engine.total))
    assert not any(map(torch.equal, *found))


def test_the_lstms_dropout_is_secret_too():
    data, rows = examples(device="cpu", dtype=torch.float32), torch.arange(60)
    series = Sequences(data.x, rows // 2, rows % 3 + 1)
    data, ledger = replace(data, x=series, patients=PatientRows(rows.numpy())), ledger_for(4)
    settings = Hyperparameters(model="lstm", width=4, dropout=0.5)
    run = SecretTraining(settings, Plan(1, 60, 2), data, ledger, ledger.rho)
    before = torch.get_rng_state()
    assert not torch.equal(*(run.noisy_sum(next(run.batches)) for _ in range(2)))
    assert torch.equal(before, torch.get_rng_state())


def test_the_audit_finds_no_more_than_the_epsilon_and_faults_halved_noise():
    audit = runpy.run_path(str(AUDIT))["audit"]
    assert 1.5 < audit(ledger_for(4), DELTA, side=200) < 4
    assert audit(ledger_for(4), DELTA, side=200, noise=0.5) > 4


def crossed(rows, seed=0):
    """The outcome depends on the product of two columns, and on neither alone."""
    generator = np.random.default_rng(seed)
    x = generator.normal(size=(rows, 6))
    y = generator.random(rows) < special.expit(3 * x[:, 0] * x[:, 1])
    table = pd.DataFrame(x * 10 + 50, columns=list("abcdef")).assign(y=y.astype(int))
    return read_for_release(table, TableSettings(labels=["y"]))


def risks(network, cohort):
    logits = logits_of(network.module, inputs_of(cohort, network.transform, hourly=False))
    return special.expit(network.calibration.apply(logits.numpy()))[:, 0]


def test_it_learns_a_pure_interaction_from_10000_patients_at_epsilon_2():
    ledger, test = ledger_for(2), crossed(4000, seed=1)
    found = risks(recipe.train_network(crossed(10_000), {}, ledger, "mlp", {}), test)
    assert roc_auc_score(test.labels[:, 0], found) > 0.8
    assert found.mean() == pytest.approx(0.5, abs=0.08)
    (training,) = (entry for entry in ledger.entries if entry.mechanism == MECHANISM)
    assert training.rho / ledger.rho == pytest.approx(recipe.SHARES["training"], rel=0.01)


def test_the_plan_follows_the_noisy_count_and_the_given_settings():
    cohort, given = crossed(2000), {"batch_size": 500, "epochs": 2, "width": 4}
    networks = [recipe.train_network(cohort, {}, ledger_for(4), "mlp", given) for _ in range(2)]
    for network in networks:
        assert network.plan.sample_rate == 500 / network.prepared.counts.rows != 0.25
        assert network.plan.steps == math.ceil(2 / network.plan.sample_rate)
        assert network.module[1].out_features == 4


def test_a_users_model_keeps_nothing_of_a_row_that_it_cannot_compute_or_has_scored():
    cohort, given = (
        crossed(2000),
        {"batch_size": "full", "epochs": 3, "arguments": {"kind": "undefined"}},
    )
    cohort.features[0] = np.nan
    before = torch.get_rng_state()
    network = recipe.train_network(cohort, {}, ledger_for(4), OWN, given)
    assert np.isnan(risks(network, cohort)[0])
    assert all(each.isfinite().all() for each in network.module.parameters())
    assert np.isfinite(network.calibration.intercept).all()
    assert network.module[1].scored == len(cohort)  # by this test alone
    assert torch.equal(before, torch.get_rng_state())


@pytest.mark.parametrize(
    ("model", "given", "reason"),
    [
        ("lstm", {}, "this data has none"),
        ("cnn", {}, "images"),
        ("mlp", {"epochs": {"low": 1, "high": 9}}, "needs one value"),
        ("mlp", {"noise_multiplier": 1}, "follows from epsilon"),
        ("mlp", {"max_seconds": 1}, "depends on the patients"),
        ("mlp", {"clipping": "adaptive"}, "fixed bound"),
        ("mlp", {"normalization": "batch"}, "mixes the stays"),
        ("mlp", {"widht": 3}, "width"),
        ("mlp", {"dropout": 0.1}, "no dropout"),
        ("mlp", {"optimizer": "sgd"}, "needs a learning_rate"),
        (OWN, {"width": 3}, "has no effect"),
        (OWN, {"arguments": {"kind": "mixing"}}, "another row's"),
        (OWN, {"arguments": {"kind": "functional"}}, "not secret"),
        ("absent:build", {}, "needs the file"),
    ],
)
def test_what_is_unfit_is_refused_before_any_query(model, given, reason):
    ledger = ledger_for(1)
    with pytest.raises(InputError, match=reason):
        recipe.train_network(crossed(300), {}, ledger, model, given)
    assert not ledger.entries
