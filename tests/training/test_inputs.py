import numpy as np
import pytest
import torch
from helpers import DEVICE, examples, training
from hypothesis import given
from hypothesis import strategies as st
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from mimicdp.config.description import Description
from mimicdp.core.metrics import macro_auc
from mimicdp.data.dataset import Dataset
from mimicdp.data.transform import Transform
from mimicdp.search.analyses.split_stability import resplit
from mimicdp.training.examples import Examples
from mimicdp.training.model import Shape
from mimicdp.training.prediction import from_arrays, predict, to_arrays
from mimicdp.training.sequences import Observations


def dataset(seed=0, rows=200):
    generator = np.random.default_rng(seed)
    raw = generator.lognormal(size=(rows, 5)).astype(np.float32)
    raw[generator.random(raw.shape) < 0.3] = np.nan
    raw[:120, 0], raw[:120, 1] = np.nan, 0.1
    split = np.array(["train"] * 120 + ["val"] * 40 + ["test"] * 40, object)
    stays, patients = np.arange(rows).astype(str), (np.arange(rows) // 4).astype(str)
    info = Description(id="")
    return Dataset(info, list("abcde"), stays, patients, np.zeros(rows), split, raw, raw[:, 2:] > 1)


@given(st.integers(0, 1000))
def test_scaling_is_scikit_learns_and_keeps_empty_and_constant_columns_as_zeros(seed):
    data = dataset(seed)
    pipeline = make_pipeline(SimpleImputer(), StandardScaler()).fit(
        data.raw[:120, 2:].astype(float)
    )
    expected = pipeline.transform(data.raw[160:, 2:].astype(float))
    assert data.x("test")[:, 2:] == pytest.approx(expected, abs=1e-5)
    assert not data.x("test")[:, :2].any()


def test_the_patient_unit_trains_on_one_stay_of_each_and_tests_on_all():
    data = dataset().for_unit("patient")
    assert data.rows("train").tolist() == list(range(0, 120, 4))
    assert len(data.rows("test")) == 40


def test_a_random_split_keeps_each_patient_whole():
    splits = [resplit(dataset(), seed).split for seed in range(5)]
    for split in splits:
        assert (split.reshape(-1, 4) == split[::4, None]).all()
        assert np.mean(split == "train") == pytest.approx(0.6, abs=0.03)
    assert len({tuple(split) for split in splits}) == 5


def test_values_are_carried_forward_within_a_stay_only():
    values = np.array([[1, np.nan], [np.nan, 5], [np.nan, 7]])
    observations = Observations(np.array([0, 0, 1]), np.array([0, 2, 1]), values)
    sequences = observations.sequences(
        3, Transform.linear([], np.zeros(2), np.ones(2)), torch.device("cpu")
    )
    assert sequences.padded(torch.tensor([0, 1, 2])).tolist() == [
        [[1, 0, 1, 0, 0], [1, 0, 0, 0, 0], [1, 5, 0, 1, 1]],
        [[0, 0, 0, 0, 0], [0, 7, 0, 1, 1], [0, 7, 0, 1, 0]],
        [[0, 0, 0, 0, 1], [0, 0, 0, 0, 0], [0, 0, 0, 0, 0]],
    ]


def series_examples():
    generator = np.random.default_rng(0)
    labels, lengths = generator.integers(2, size=200), generator.integers(1, 6, size=200)
    owner, hour = np.arange(200).repeat(lengths), np.concatenate([np.arange(n) for n in lengths])
    observations = Observations(owner, hour, generator.normal(2 * labels[owner, None] - 1))
    x = observations.sequences(200, Transform.linear([], np.zeros(1), np.ones(1)), DEVICE)
    return Examples(x, torch.tensor(labels[:, None]).float().to(DEVICE), Shape(2, 1))


def image_examples():
    data = examples(200, 64, 2, multiclass=True, dtype=torch.float32)
    x = torch.randn(200, 64, generator=torch.manual_seed(0)).to(DEVICE) + data.y[:, :1]
    return Examples(x, data.y, Shape(64, 2, True, (1, 8, 8)))


@pytest.mark.parametrize("private", [True, False])
@pytest.mark.parametrize(("model", "make"), [("lstm", series_examples), ("cnn", image_examples)])
def test_recurrent_and_convolutional_models_learn_and_reload(model, make, private):
    data = make()
    run = training(
        data, model=model, private=private, batch_size=50, dropout=0.3 * (model == "lstm")
    )
    (trained,) = run.run().models()
    scores = predict(trained, data).probabilities
    assert macro_auc(data.y.cpu().numpy(), scores) > 0.85
    (reloaded,) = from_arrays(to_arrays([trained]), run.settings, data.shape)
    assert predict(reloaded.to(DEVICE), data).probabilities == pytest.approx(scores, abs=1e-4)
