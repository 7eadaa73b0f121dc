"""Ghost norms and clipping by patient, against Opacus's default mode and plain autograd."""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import DEVICE, examples, training
from hypothesis import given
from hypothesis import strategies as st
from torch.utils._python_dispatch import TorchDispatchMode

from mimicdp.training import fused, module_engine
from mimicdp.training.examples import Examples
from mimicdp.training.model import Shape, losses, trainable
from mimicdp.training.sampling import PatientRows
from mimicdp.training.sequences import Sequences

SOURCE = """import torch
from opacus.layers import DPGRU
from torch import nn

class Mixed(nn.Module):
    def __init__(self, inputs, outputs, kind):
        super().__init__()
        self.kind, self.first, self.last = kind, nn.Linear(inputs, 6), nn.Linear(6, outputs)
        self.middle = {
            "plain": nn.Identity(),
            "dropout": nn.Dropout(0.3),
            "norms": nn.Sequential(nn.LayerNorm(6), nn.PReLU(), nn.GroupNorm(2, 6)),
            "tied": nn.Sequential(nn.Linear(6, 6), nn.Tanh(), nn.Linear(6, 6, bias=False)),
            "conv": nn.Sequential(nn.Unflatten(1, (2, 3)), nn.Conv1d(2, 3, 2), nn.Flatten()),
            "tokens": nn.Sequential(nn.Unflatten(1, (3, 2)), nn.Linear(2, 2), nn.Flatten()),
            "gru": DPGRU(2, 6, batch_first=True),
            "gate": nn.Identity(),
        }[kind]
        if kind == "tied":
            self.middle[2].weight = self.middle[0].weight
        self.gate = nn.Parameter(torch.ones(6)) if kind == "gate" else 1

    def forward(self, x):
        h = self.first(x).tanh() * self.gate
        h = self.middle(h.view(-1, 3, 2))[1][0] if self.kind == "gru" else self.middle(h)
        return self.last(h)
"""
KINDS = ["plain", "dropout", "norms", "tied", "conv", "tokens", "gru"]
OWN = "mixed_models:Mixed"
MODELS = {
    "fused": {"depth": 3, "normalization": "layer"},
    "opacus": {"engine": "opacus"},
    "ghost": {"model": OWN, "arguments": {"kind": "tied"}},
    "lstm": {"model": "lstm"},
}


@pytest.fixture(autouse=True, scope="module")
def project(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("project"))
        patch.setattr(sys, "path", list(sys.path))
        Path("mixed_models.py").write_text(SOURCE)
        yield
    sys.modules.pop("mixed_models", None)


def data_for(model, rows=60, outputs=3, hours=5, dtype=torch.float64):
    """A stay of the series lasts from one hour to `hours`, and most are short."""
    if model == "cnn":
        data = examples(rows, 64, outputs, dtype=dtype)
        return replace(data, shape=Shape(64, outputs, image=(1, 8, 8)))
    if model != "lstm":
        return examples(rows, outputs=outputs, dtype=dtype)
    data = examples(rows * hours, outputs=outputs, dtype=dtype)
    lengths = (torch.rand(rows, generator=torch.Generator().manual_seed(0)) ** 4 * hours).long() + 1
    steps = Sequences(data.x, torch.arange(rows, device=DEVICE) * hours, lengths.to(DEVICE))
    return Examples(steps, data.y[::hours], data.shape)


def assert_follows_opacus(data, **settings):
    ours, oracle = (training(data, epochs=1, batch_size=30, **settings) for _ in range(2))
    oracle.engine.traits = replace(oracle.engine.traits, ghost=False)
    start = ours.engine.weights.clone()
    moves = [run.run().engine.weights - start for run in (ours, oracle)]
    torch.testing.assert_close(*moves, rtol=1e-6, atol=1e-9)
    assert moves[0].abs().max() > 0.005
    return ours.engine.traits


@pytest.mark.parametrize("kind", [*KINDS, "gate"])
def test_a_users_model_gets_opacuss_updates_and_ghost_norms_where_its_layers_allow(kind):
    traits = assert_follows_opacus(examples(), model=OWN, arguments={"kind": kind})
    assert (traits.ghost, traits.random) == (kind != "gate", kind == "dropout")


@pytest.mark.parametrize(("hours", "dropout"), [(1, 0), (5, 0.3), (40, 0), (40, 0.3)])
def test_the_lstm_gets_opacuss_updates(hours, dropout):
    data = data_for("lstm", hours=hours)
    assert assert_follows_opacus(data, model="lstm", dropout=dropout, feature_limit=2).ghost


def test_the_cnn_gets_opacuss_updates():
    assert assert_follows_opacus(data_for("cnn"), model="cnn").ghost


def test_sorting_by_length_leaves_each_stay_its_own_state_and_dropout():
    data = data_for("lstm", hours=40)
    model = training(data, model="lstm", dropout=0.3, private=False).engine.model
    steps, rows = data.inputs(torch.arange(60)), torch.arange(60)
    states = model.lstm(steps[..., :-1])[0][rows, data.x.lengths - 1]
    torch.manual_seed(0)
    expected = model.output(model.dropout(states))
    torch.manual_seed(0)
    torch.testing.assert_close(model(steps), expected)


@pytest.mark.parametrize("name", ["fused", "ghost", "lstm"])
def test_no_step_takes_the_outer_product_that_cuda_would_compile(name):
    class Refusal(TorchDispatchMode):
        def __torch_dispatch__(self, function, types, args=(), kwargs=None):
            assert function.overloadpacket != torch.ops.aten.bmm or args[0].shape[2] > 1
            return function(*args, **(kwargs or {}))

    data = data_for(name, outputs=1)
    runs = [training(data, private=private, **MODELS[name]) for private in (True, False)]
    runs.append(training(replace(data, patients=PatientRows(np.arange(60) // 3)), **MODELS[name]))
    for run in runs:
        run.step()
        with Refusal():
            run.step()


def clipped_sum(name, data, owners, patients, seeds=(0,), contained=False, **settings):
    run = training(data, seeds, **MODELS[name], **settings)
    run.engine.drops_non_finite = contained
    batch = PatientRows(owners).batch([np.array(each) for each in patients], DEVICE)
    run.engine.accumulate(batch, run.bound, lambda: None)
    return run.engine.total


def by_autograd(model, data, owners, patients, bound=0.4):
    total = 0
    for patient in patients:
        rows = torch.tensor(np.flatnonzero(owners == patient))
        loss = losses(model(data.inputs(rows)), data.y[rows], multiclass=False).sum()
        gradient = torch.cat([g.flatten() for g in torch.autograd.grad(loss, trainable(model))])
        total = total + gradient * min(bound / (gradient.norm() + 1e-6), 1)
    return total


@pytest.mark.parametrize("small_passes", [False, True])
@pytest.mark.parametrize("name", MODELS)
def test_each_patients_summed_gradient_is_clipped(name, small_passes, monkeypatch):
    if small_passes:
        monkeypatch.setattr(module_engine, "PER_ROW_VALUES", 1000)
        monkeypatch.setattr(fused, "SLICE_VALUES", {"cpu": 1, "other": 1})
    owners = np.random.default_rng(0).permutation(np.arange(8).repeat([1, 1, 2, 3, 3, 5, 9, 70]))
    data, seeds = data_for(name, len(owners)), (0, 1) if name == "fused" else (0,)
    samples = [[0, 1, 2, 3, 4, 6, 7], [1, 3, 5]][: len(seeds)]
    found = clipped_sum(name, data, owners, samples, seeds)
    for seed, patients in zip(seeds, samples, strict=True):
        model = training(data, (seed,), **MODELS[name]).initial[0].to(data.y)
        torch.testing.assert_close(found[seed], by_autograd(model, data, owners, patients))


@pytest.mark.parametrize("name", MODELS)
@given(rows=st.integers(2, 90), size=st.floats(0, 7), opposed=st.booleans())
def test_removing_a_patient_with_many_extreme_rows_moves_the_sum_by_at_most_the_bound(
    name, rows, size, opposed
):
    """With opposed labels the rows' gradients cancel, and leave the rounding error of 32 bits."""
    owners = np.maximum(np.arange(rows + 10) - rows + 1, 0)
    data = data_for(name, len(owners), dtype=torch.float32)
    x = data.x.steps[: rows * 5] if name == "lstm" else data.x[:rows]
    x[:] = x[0] * 10**size
    data.y[:rows] = data.y[0].clone()
    if opposed and name != "lstm":
        model = training(data, **MODELS[name]).initial[0].to(data.y)
        data.y[:rows] = model(x[:2]).sigmoid()[0].detach()
        data.y[: rows // 2 * 2] += torch.tensor([[0.5], [-0.5]], device=DEVICE).repeat(rows // 2, 1)
    sums = [clipped_sum(name, data, owners, [range(first, 11)]) for first in (0, 1)]
    assert (sums[0] - sums[1]).norm() <= 0.4 * 1.001
    assert opposed or not torch.equal(*sums)


@pytest.mark.parametrize("fault", [torch.nan, torch.inf, 3e38])
@pytest.mark.parametrize("name", MODELS)
def test_a_patient_whose_gradient_is_not_finite_can_be_contained(name, fault):
    owners, data = np.arange(12) // 3, data_for(name, 12, dtype=torch.float32)
    without = clipped_sum(name, data, owners, [[1, 2, 3]])
    data.y[0] = torch.inf if name == "fused" else 1  # a release's inputs are always finite
    if name != "fused":
        (data.x.steps if name == "lstm" else data.x)[0] = fault
    found = clipped_sum(name, data, owners, [range(4)], contained=True)
    assert (found - without).norm() <= 0.4 * 1.001


def test_patients_are_sampled_whole_and_at_the_plans_rate():
    owners = np.arange(20).repeat(np.arange(20) % 5 + 1)
    run = training(replace(examples(60), patients=PatientRows(owners)), seeds=(0, 1))
    drawn = torch.zeros(1500, 2, 60, device=DEVICE)
    for step, batch in zip(drawn, run.batches, strict=False):
        step.scatter_add_(1, batch.rows, batch.mask)
    first_rows = drawn[..., owners.searchsorted(np.arange(20))].cpu().numpy()
    assert np.array_equal(first_rows[..., owners], drawn.cpu())
    assert first_rows.mean((0, 1)) == pytest.approx([run.plan.sample_rate] * 20, abs=0.025)
    assert first_rows.sum(2).var() == pytest.approx(20 * 0.2 * 0.8, rel=0.1)


def test_the_adaptive_bound_settles_at_its_quantile_of_the_patients():
    clipped = []

    def observe(norms, mask):
        clipped.append(float(((norms > run.bound) * mask).sum() / mask.sum()))

    data = replace(examples(1200), patients=PatientRows(np.arange(1200) // 3))
    settings = {"clipping_quantile": 0.7, "batch_size": 300, "epochs": 30}
    run = training(data, clipping="adaptive", observer=observe, **settings)
    run.run()
    assert np.mean(clipped[-60:]) == pytest.approx(0.3, abs=0.05)
