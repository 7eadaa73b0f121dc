"""Short trainings and searches whose results the training revision stands for."""

import json
from pathlib import Path

import numpy as np
import pytest
from helpers import write_dataset

from mimicdp.config.study import Study, StudyTask
from mimicdp.search import reinforcement
from mimicdp.search.job import complete_task
from mimicdp.search.store import Store

GOLDEN = Path(__file__).with_name("golden.json")
ADVICE = (
    "Training gives other results than it did. Mend the change, or make it a new setting. If the "
    "old results were wrong, raise TRAINING_REVISION in config/identity.py, which retrains every "
    "user's studies, and record the new values in golden.json."
)
FIXED = {"width": 6, "epochs": 3, "batch_size": 24, "learning_rate": 0.05, "noise_multiplier": 2}
SPACE = {"clipping_bound": {"low": 0.1, "high": 2}, "weight_decay": {"low": 0, "high": 0.1}}
SEARCH = {"space": SPACE, "generation": 3}
NO_PRIVACY = {"delta": None, "epsilon": None}
CASES = {
    "thesis": {},
    "per_patient": {"privacy_unit": "patient"},
    "non_private": NO_PRIVACY,
    # The bias before a batch norm has only rounding error for a gradient, which Adam would amplify.
    "batch_norm": NO_PRIVACY | {"fixed": {"normalization": "batch", "optimizer": "sgd"}},
    "improved": {
        "fixed": {
            "feature_limit": 1.5,
            "normalization": "layer",
            "noise_multiplier": "calibrated",
            "accountant": "prv",
            "averaging": 0.15,
        }
    },
    "adaptive": {"fixed": {"clipping": "adaptive", "activation": "tempered_sigmoid", "depth": 3}},
    "full_batch": {"fixed": {"batch_size": "full", "optimizer": "sgd", "noise_multiplier": 5}},
    "opacus": {"fixed": {"engine": "opacus", "activation": "tanh", "normalization": 2}},
    "lstm": {"fixed": {"model": "lstm", "epochs": 1}},
    "tpe": SEARCH,
    "pruning": SEARCH | {"pruning": True},
    "evolutionary": SEARCH | {"sampler": "evolutionary"},
    "reinforcement": SEARCH | {"sampler": "reinforcement", "reward": {}, "epsilon": None},
    "private_random": SEARCH | {"sampler": "private_random", "budget": 7},
}


def results_of(case, folder):
    """Per trial: steps, epsilon, the searched settings and each seed's validation loss."""
    data = write_dataset(folder / "data")
    keys = {"data": data, "code": "golden", "seeds": (0, 1), "delta": 1e-5, "epsilon": 2}
    keys |= {"space": {}, **CASES[case], "fixed": FIXED | CASES[case].get("fixed", {})}
    study = Study(**keys)
    complete_task(StudyTask(study, 7 if study.space else 1), folder, "cpu")
    return [
        [*each.steps, each.epsilon_spent or 0, *each.params.values(), *each.val_loss]
        for each in Store(folder, study.id).outcomes()
    ]


@pytest.fixture(autouse=True)
def rounded_rewards(monkeypatch):
    """A forest breaks ties between splits by the rewards' last digits, which depend on the CPU."""
    fit = reinforcement.fit_reward_model

    def fit_rounded(positions, rewards, seed):
        return fit(positions, tuple(np.round(rewards, 3)), seed)

    monkeypatch.setattr(reinforcement, "fit_reward_model", fit_rounded)


@pytest.mark.parametrize("case", CASES)
def test_results_are_those_of_the_revision(case, tmp_path):
    expected, found = json.loads(GOLDEN.read_text())[case], results_of(case, tmp_path)
    assert [len(trial) for trial in found] == [len(trial) for trial in expected], ADVICE
    assert np.concatenate(found) == pytest.approx(np.concatenate(expected), rel=1e-4), ADVICE


def test_a_per_patient_study_trains_on_one_stay_of_each_or_on_all(tmp_path):
    fixed = FIXED | {"batch_size": "full", "noise_multiplier": 5}
    keys = {"data": write_dataset(tmp_path / "data"), "code": "", "seeds": (0,), "delta": 1e-5}
    found = {}
    for unit in ("stay", "patient", "whole_patient"):
        study = Study(**keys, fixed=fixed, space={}, privacy_unit=unit)
        complete_task(StudyTask(study, 1), tmp_path, "cpu")
        (found[unit],) = Store(tmp_path, study.id).outcomes()
    # There are 240 training stays, two for each patient.
    assert [each.expected_batch_size for each in found.values()] == [240, 120, 240]
    assert found["whole_patient"].val_loss != found["stay"].val_loss  # by the clipping alone
