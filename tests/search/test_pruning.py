import itertools

from mimicdp.config.hyperparameters import Hyperparameters
from mimicdp.config.space import Range
from mimicdp.config.study import Study
from mimicdp.search.outcome import Outcome
from mimicdp.search.pruning import is_behind
from mimicdp.search.runner import search


def test_a_trial_is_compared_with_those_that_reached_its_rung():
    history = [[0.5], [0.5], [0.6, 0.7], [0.7, 0.8], [0.8, 0.9, 0.9]]
    assert is_behind(0, 0.45, history) and not is_behind(0, 0.6, history)
    assert is_behind(1, 0.75, history) and not is_behind(1, 0.85, history)
    assert not is_behind(2, 0.0, history)  # one score is too few to judge by


def test_poor_first_trials_do_not_hold_the_search_once_better_ones_are_pruned():
    def last_draws(seed):
        def evaluate(drawn, earlier):
            if len(earlier) < 3:
                return Outcome("trained", Hyperparameters(), 0, 0, 0, score=0.01)
            return Outcome(
                "pruned", Hyperparameters(), 0, 0, 0, score=drawn["x"], rung_scores=[drawn["x"]]
            )

        space = {"x": Range(low=0, high=1)}
        study = Study(data="d", code="c", seeds=(0,), fixed={}, space=space, search_seed=seed)
        return [trial.value for trial in itertools.islice(search(study, [], evaluate), 20, 30)]

    draws = [value for seed in range(3) for value in last_draws(seed)]
    assert sum(draws) / len(draws) > 0.8
