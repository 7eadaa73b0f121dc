import pytest

from mimicdp.config.hyperparameters import Hyperparameters
from mimicdp.config.training import parse_settings, resolve
from mimicdp.core.errors import InputError
from mimicdp.training.model import Shape, build_model


def resolved(private=True, **settings):
    return resolve(parse_settings(settings), private=private)


@pytest.mark.parametrize("width", [81, 27])
def test_a_list_of_one_width_is_that_width(width):
    assert resolved(width=[width]) == resolved(width=width)
    with pytest.raises(ValueError, match="needs 2 widths"):
        resolved(width=[width], depth=3)


def test_settings_without_effect_name_no_other_study():
    assert resolved(momentum=0.5) == resolved()
    assert resolved(momentum=0.5, optimizer="sgd") != resolved(optimizer="sgd")
    assert resolved(model="lstm", features="pooled", input_norm=4) == resolved(model="lstm")


@pytest.mark.parametrize(
    ("settings", "limit"),
    [
        ({"width": 10**8}, "1000000"),
        ({"width": [4, 10**8], "depth": 3}, "1000000"),
        ({"width": {"low": 4, "high": 1e8}}, "1000000"),
        ({"depth": 10**8}, "100"),
        ({"width": 20_000, "depth": 3}, "250,000,000"),
        ({"width": {"low": 4, "high": 5000}, "depth": {"choices": [2, 50]}}, "250,000,000"),
        ({"width": 20_000, "model": "lstm"}, "250,000,000"),
        ({"epochs": 10**9, "private": False}, "1,000,000"),
        ({"epochs": {"low": 1, "high": 1e9}, "noise_multiplier": "calibrated"}, "1,000,000"),
    ],
    ids=str,
)
def test_a_training_past_a_limit_is_refused_with_the_limit(settings, limit):
    with pytest.raises(ValueError, match=limit):
        resolved(**settings)


def test_the_inputs_count_towards_the_limit_before_any_weight_is_made():
    with pytest.raises(InputError, match="limit is 250,000,000"):
        build_model(Hyperparameters(width=10**6), Shape(10**5, 1), seed=0, private=True)


def test_endless_epochs_are_fine_when_something_else_ends_the_training():
    assert resolved(epochs=10**9)[0] == {"epochs": 10**9}
    assert resolved(epochs=10**9, max_seconds=5, private=False)[0]["epochs"] == 10**9
