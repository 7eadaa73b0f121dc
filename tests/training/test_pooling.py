import json
from dataclasses import asdict, replace

import numpy as np
import pandas as pd
import pytest
import torch
from helpers import examples, training

from mimicdp.core.columns import Column, names_of, pools
from mimicdp.data.windows import Summary
from mimicdp.search.analyses.audit import audit
from mimicdp.training.model import InputLayer, Shape
from mimicdp.training.prediction import from_arrays, predict, to_arrays

COLUMNS = [*Summary(0, ["pulse", "a|b"]).columns, Column.numeric("age"), Column.numeric("x|y|z")]
POOLED = {"features": "pooled", "feature_limit": 1.5, "input_norm": 4}


def windowed():
    data = examples(inputs=len(COLUMNS), dtype=torch.float32)
    return replace(data, shape=replace(data.shape, pools=tuple(pools(COLUMNS).values())))


def test_a_pooled_feature_is_the_mean_of_its_limited_windows():
    data = windowed()
    layer = InputLayer(training(data, **POOLED).settings, data.shape)
    found = pd.DataFrame(layer(data.x).cpu(), columns=list(pools(COLUMNS))) * np.sqrt(18) / 4
    limited = pd.DataFrame(data.x.cpu(), columns=names_of(COLUMNS)).clip(-1.5, 1.5)
    early = [f"pulse|{window}|max" for window in ("all", "first10", "first25", "first50")]
    late = [f"a|b|last{share}|len" for share in (10, 25, 50)]
    expected = {"pulse|early|max": early, "a|b|late|len": late, "age": ["age"], "x|y|z": ["x|y|z"]}
    assert found.shape[1] == 2 * 2 * 4 + 2
    for name, columns in expected.items():
        assert found[name].to_numpy() == pytest.approx(limited[columns].mean(axis=1), abs=1e-6)


def test_both_engines_pool_alike_and_a_stored_model_takes_all_the_columns():
    data = windowed()
    ours, oracle = (training(data, engine=name, **POOLED).run() for name in ("fused", "opacus"))
    shape = Shape(**json.loads(json.dumps(asdict(data.shape))))
    (stored,) = from_arrays(to_arrays(ours.models()), ours.settings, shape)
    assert stored[1].in_features == 18
    expected = predict(oracle.models()[0], data).probabilities
    assert predict(stored.to(data.y), data).probabilities == pytest.approx(expected, abs=1e-4)


def test_pooling_changes_nothing_where_there_are_no_windows():
    plain, pooled = (training(examples(), features=each).run() for each in ("all", "pooled"))
    assert torch.equal(plain.engine.weights, pooled.engine.weights)


def test_the_audit_keeps_its_canaries_apart_from_the_pools():
    data = windowed()
    run = training(data, features="pooled", depth=1, optimizer="sgd", batch_size="full")
    noiseless = replace(run.plan, noise_multiplier=0.0)
    assert audit(run.settings, noiseless, data, 200, 0)["lower_bound"] > 2
