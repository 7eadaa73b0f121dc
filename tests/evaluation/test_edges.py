"""Which ends of a range hold a search back."""

import math

import pytest

from mimicdp.config.hyperparameters import Hyperparameters
from mimicdp.config.study import Study
from mimicdp.evaluation.edges import edge_scores, still_rising
from mimicdp.search.outcome import Outcome

ROWS = 1000


def search(scores, name="epochs", low=2, high=40, most_epochs=math.inf):
    """`scores` maps each value that was tried to its validation AUC."""
    space = {name: {"low": low, "high": high}}
    study, trials = Study(data="", code="", seeds=(0,), fixed={}, space=space), []
    for value, score in scores.items():
        steps = [10 * min(value, most_epochs)]
        trial = Outcome("trained", Hyperparameters(), 1, 0.1, ROWS / 10, score, steps=steps)
        trial.val_auc, trial.params = [score], {name: value}
        trials.append(trial)
    return edge_scores(study, trials)


@pytest.mark.parametrize(
    ("trials", "rising"),
    [
        (search({5: 0.70, 15: 0.74, 40: 0.76}), "epochs high"),
        (search({2: 0.76, 15: 0.74, 40: 0.70}), "epochs low"),
        (search({5: 0.70, 15: 0.759, 40: 0.76}), ""),  # level
        (search({5: 0.70, 26: 0.77, 40: 0.76}), ""),  # past its peak
        (search({5: 0.70, 40: 0.76}, most_epochs=12), ""),  # epsilon ended the training
        (search({1: 0.76, 15: 0.74}, low=1), ""),  # there is no less than one epoch
        (search({100: 0.7, 900: 0.76}, "batch_size", 50, 900), "batch_size high"),
        (search({100: 0.7, ROWS: 0.76}, "batch_size", 50, ROWS), ""),  # the full batch
        (search({80: 0.76, 600: 0.7}, "batch_size", 32, 900), ""),  # inside, on a log scale
        (search({}), ""),
    ],
)
def test_an_end_matters_only_if_the_score_rises_towards_it_and_it_can_be_widened(trials, rising):
    assert still_rising([trials], [], math.nan) == rising


def test_a_rise_within_the_spread_of_seeds_is_none():
    assert still_rising([search({15: 0.75, 40: 0.76})], [], 0.01) == ""


def test_other_searches_of_the_point_count_and_pilots_only_where_none_looked_inside():
    at_end, level = search({38: 0.75, 40: 0.76}), search({15: 0.759, 40: 0.76})
    steep = search({15: 0.7, 40: 0.76})
    assert still_rising([at_end, level], [steep], 0) == ""
    assert still_rising([at_end], [level], 0) == ""
    for searches, pilots in (([at_end], []), ([at_end], [steep]), ([steep], [level])):
        assert still_rising(searches, pilots, 0) == "epochs high"
