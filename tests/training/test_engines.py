import itertools
import warnings
from functools import partial

import pytest
import torch
from helpers import DEVICE, examples, training
from hypothesis import given
from hypothesis import strategies as st
from opacus import GradSampleModule
from opacus.optimizers import DPOptimizer
from torch import nn

from mimicdp.training import fused
from mimicdp.training.examples import Examples
from mimicdp.training.prediction import predict
from mimicdp.training.sampling import Batch

TEMPERED = {"sigmoid_scale": 1.6, "sigmoid_temperature": 3.0, "sigmoid_offset": 0.7}
ARCHITECTURES = [
    {"depth": 1},
    {"depth": 10},
    {"depth": 4, "width": (8, 4, 12), "normalization": 2},
    {"optimizer": "sgd"},
    {"optimizer": "sgd", "momentum": 0.7, "input_norm": 2},
    {"feature_limit": 1, "averaging": 0.5},
    {"clipping": "adaptive"},
    *(
        {"activation": activation, "normalization": normalization, **TEMPERED}
        for activation, normalization in itertools.product(
            ["relu", "tanh", "tempered_sigmoid"], ["none", "layer", 2, 6]
        )
    ),
]


def assert_same_trajectory(data, seeds=(3, 4), **settings):
    ours = training(data, seeds=seeds, **settings)
    oracles = [training(data, seeds=(seed,), engine="opacus", **settings) for seed in seeds]
    for run in (ours, *oracles):
        # Away from the symmetric start, where a group of one unit sits on ReLU's kink.
        run.engine.weights += torch.arange(run.engine.weights.shape[1], device=DEVICE).cos() / 10
    start = ours.engine.weights.clone()
    for share in (0.1, 0.5, 1):
        expected = torch.cat([oracle.run(share).engine.weights for oracle in oracles])
        torch.testing.assert_close(ours.run(share).engine.weights, expected, rtol=1e-5, atol=1e-6)
    assert (ours.engine.weights - start).abs().max() > 0.005
    for model, oracle in zip(ours.models(), oracles, strict=True):
        expected = predict(oracle.models()[0], data).probabilities
        assert predict(model, data).probabilities == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("private", [True, False])
@pytest.mark.parametrize("architecture", ARCHITECTURES, ids=str)
def test_both_engines_follow_one_trajectory(architecture, private):
    assert_same_trajectory(examples(), private=private, **architecture)


@pytest.mark.parametrize("batch_size", [1, 12, "full"])
def test_batch_norm_follows_torch(batch_size):
    assert_same_trajectory(
        examples(), private=False, normalization="batch", depth=3, batch_size=batch_size, epochs=2
    )


@pytest.mark.parametrize("normalization", ["none", "layer", 6])
@pytest.mark.parametrize("batch_size", [1, 500, "full"])
def test_empty_one_row_and_oversized_samples(batch_size, normalization):
    assert_same_trajectory(examples(20), batch_size=batch_size, normalization=normalization)


@pytest.mark.parametrize("multiclass", [False, True])
def test_both_engines_leave_unknown_labels_out(multiclass):
    data = examples(multiclass=multiclass)
    data.y[::3, slice(None) if multiclass else 1] = torch.nan
    assert_same_trajectory(data)


@pytest.mark.parametrize("engine", ["fused", "opacus"])
def test_an_unknown_label_pulls_neither_way(engine):
    """Unclipped gradients are linear in the label, and vanish where it equals the prediction."""
    unknown, neutral = examples(), examples()
    (model,) = training(neutral).models()
    unknown.y[0, 1], unknown.y[1] = torch.nan, torch.nan
    predicted = model(neutral.x).sigmoid().detach()
    neutral.y.copy_(predicted.where(unknown.y.isnan(), neutral.y))
    sums = [clipped_sum(data, range(4), engine=engine) for data in (unknown, neutral, examples())]
    torch.testing.assert_close(sums[0], sums[1])
    assert not torch.allclose(sums[0], sums[2])
    assert predict(model, unknown).losses[1] == 0


@pytest.mark.parametrize("layer", [nn.GELU(), nn.LayerNorm(6), type("Mine", (nn.ReLU,), {})()])
def test_the_fused_engine_refuses_a_layer_that_it_does_not_know(layer):
    data = examples()
    run = training(data)
    run.initial[0][2] = layer
    with pytest.raises(TypeError, match="does not know"):
        fused.FusedEngine(run.initial, data, run.settings)


@pytest.mark.parametrize(
    ("settings", "kind"),
    [
        ({}, torch.optim.Adam),
        ({"optimizer": "sgd"}, torch.optim.SGD),
        ({"optimizer": "sgd", "momentum": 0.7}, partial(torch.optim.SGD, momentum=0.7)),
    ],
)
def test_the_optimizers_are_those_of_torch(settings, kind):
    run = training(examples(), weight_decay=0.1, **settings)
    weights = nn.Parameter(run.engine.weights.clone())
    theirs = kind([weights], lr=0.02, weight_decay=0.1)
    for scale in (1, 1e-8, 30):
        weights.grad = run.engine.total.normal_(0, scale) / run.plan.expected_batch_size
        theirs.step()
        run.optimizer.step()
    torch.testing.assert_close(run.engine.weights, weights.detach())


def test_multiclass_loss_follows_opacus():
    assert_same_trajectory(examples(multiclass=True))


@pytest.mark.parametrize("seeds", [(3,), (3, 4)])
@pytest.mark.parametrize("batch_size", [200, "full"])
def test_slicing_a_large_sample_changes_nothing(monkeypatch, batch_size, seeds):
    monkeypatch.setattr(fused, "SLICE_VALUES", {"cpu": 1, "other": 1})
    assert_same_trajectory(examples(300), seeds, batch_size=batch_size, clipping="adaptive")


def test_fused_engine_matches_unmodified_opacus_in_32_bits(monkeypatch):
    """Here Opacus also scales and adds the noise, and divides by the expected batch size."""
    data = examples(dtype=torch.float32)
    ours, twin = training(data, noise_multiplier=1.7), training(data, noise_multiplier=1.7)
    model = GradSampleModule(twin.initial[0].to(DEVICE))
    adam = torch.optim.Adam(model.parameters(), lr=0.02, weight_decay=0.01)
    optimizer = DPOptimizer(adam, noise_multiplier=1.7, max_grad_norm=0.4, expected_batch_size=12)
    sizes = [parameter.numel() for parameter in model.parameters()]
    draws = []
    monkeypatch.setattr(
        "opacus.optimizers.optimizer._generate_noise",
        lambda std, reference, **_: std * draws.pop(0).view_as(reference),
    )
    for _ in range(ours.plan.steps):
        (rows,) = next(twin.batches).rows
        draws += torch.randn(sum(sizes), generator=twin.generators[0], device=DEVICE).split(sizes)
        optimizer.zero_grad()
        with warnings.catch_warnings(action="ignore"):
            torch.nn.BCEWithLogitsLoss()(model(data.x[rows]), data.y[rows]).backward()
        optimizer.step()
    expected = torch.nn.utils.parameters_to_vector(model.parameters()).detach()
    torch.testing.assert_close(ours.run().engine.weights[0], expected, rtol=1e-3, atol=1e-4)


def clipped_sum(data, rows, **settings):
    run = training(data, **settings)
    rows = torch.tensor([rows], device=DEVICE)
    run.engine.accumulate(Batch(rows, torch.ones_like(rows).float()), run.bound, lambda: None)
    return run.engine.total


@given(
    architecture=st.sampled_from(ARCHITECTURES),
    bound=st.floats(0.001, 10),
    outlier=st.floats(0, 6),
    engine=st.sampled_from(["fused", "opacus"]),
)
def test_removing_a_stay_moves_the_sum_by_at_most_the_bound(architecture, bound, outlier, engine):
    data = examples(12)
    data.x[0] *= 10**outlier
    settings = {**architecture, "clipping_bound": bound, "engine": engine}
    with_stay, without = (clipped_sum(data, range(first, 12), **settings) for first in (0, 1))
    assert (with_stay - without).norm() <= bound * (1 + 1e-9)


def test_an_outlier_is_clipped_to_exactly_the_bound_in_32_bits():
    data = examples(12, dtype=torch.float32)
    data = Examples(data.x * 1e6, 1 - data.y, data.shape)
    assert float(clipped_sum(data, [0]).norm()) == pytest.approx(0.4, rel=1e-5)


def test_batch_norm_is_refused_under_privacy():
    with pytest.raises(ValueError, match="mixes the stays"):
        training(examples(), normalization="batch")
