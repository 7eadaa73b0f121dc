"""The luck of one search, against the spread of many on a known function."""

import numpy as np
import optuna

from mimicdp.config.hyperparameters import Hyperparameters
from mimicdp.config.study import Study
from mimicdp.evaluation.search_quality import luck_of_one_search
from mimicdp.evaluation.search_summary import summarize
from mimicdp.search.outcome import Outcome

SETTINGS = Hyperparameters()
STUDY = Study(data="", code="", seeds=(0,), fixed={}, space={})


def luck(scores):
    outcomes = [
        Outcome("trained", SETTINGS, 1, 0.1, 10, score, val_auc=[score], test_auc=[score])
        for score in scores
    ]
    return luck_of_one_search(summarize(STUDY, outcomes), None)


def tpe_scores(seed):
    def auc(trial):  # a ridge, as when batch size, noise and epochs must rise together
        a, b, c = (trial.suggest_float(name, 0, 1) for name in "abc")
        return 0.7 + (a + b + c) / 30 - ((a - b) ** 2 + (b - c) ** 2) / 2

    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=seed))
    study.optimize(auc, n_trials=100)
    return [trial.value for trial in study.trials]


def test_one_cold_search_does_not_understate_the_spread_of_many():
    searches = [tpe_scores(seed) for seed in range(16)]
    spread = np.std([max(scores) for scores in searches], ddof=1)
    lucks = np.array([luck(scores) for scores in searches])
    assert spread < np.median(lucks)  # resampling the trials alone gives about a quarter of it


def test_a_search_that_was_still_climbing_is_less_sure_than_one_that_had_settled():
    scores = [0.6, 0.62, 0.64, 0.66, 0.7, 0.7, 0.7, 0.7]
    climbing, settled = luck(scores), luck(scores[::-1])
    assert climbing == 0.7 - 0.66
    assert settled < climbing / 5
