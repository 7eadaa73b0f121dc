"""Whatever names stored work. If one of these fails, users' finished studies would be orphaned."""

import tarfile
from pathlib import Path

import pytest
from pydantic import create_model

from mimicdp.config.analyses import AnalysisTask, Audit
from mimicdp.config.expansion import expand, list_analyses
from mimicdp.config.hyperparameters import Hyperparameters
from mimicdp.config.identity import digest
from mimicdp.config.loading import MAIN_CONFIG, load_settings
from mimicdp.config.study import Study
from mimicdp.core import files
from mimicdp.core.errors import InputError
from mimicdp.search.outcome import Outcome

# A digest of all study and analysis ids, as release 1 computed them.
IDS = {
    None: "607f6fca7142e6b1",
    "cifar10": "ccc002ad3ecace53",
    "mimic-demo": "73e584829b7354d2",
    "mnist": "3b74f58459b7b216",
    "physionet2012": "49651cfc7c4e410a",
    "quick": "a65583e488df11b6",
}
# Ids leave defaults out, so a changed default would give an old id a new meaning.
TRAINING_DEFAULTS = {
    **{"noise_multiplier": 1, "clipping_bound": 1, "clipping": "fixed", "clipping_quantile": 0.5},
    **{"accountant": "rdp", "optimizer": "adam", "learning_rate": 0.001, "weight_decay": 0},
    **{"epochs": 1, "batch_size": 512, "max_seconds": None, "averaging": 0, "model": "mlp"},
    **{"engine": "fused", "feature_limit": None, "depth": 2, "width": 81, "activation": "relu"},
    **{"sigmoid_scale": 2, "sigmoid_temperature": 2, "sigmoid_offset": 1},
    **{"normalization": "none", "dropout": 0},
}
STUDY_DEFAULTS = {
    **{"delta": None, "epsilon": None, "privacy_unit": "stay", "select_on": "validation"},
    **{"sampler": "tpe", "search_seed": 0, "pruning": False, "generation": 10},
    **{"reward": None, "budget": None},
}
TRIAL_KEYS = """status settings noise_multiplier sample_rate expected_batch_size score epsilon_spent
steps train_seconds val_auc test_auc val_loss test_accuracy rung_scores number drawn seconds device
code"""


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    with tarfile.open(Path(__file__).with_name("release1.tar.gz")) as archive:
        archive.extractall(folder, filter="data")
    return folder / "project"


def ids_of(*paths):
    settings = load_settings(paths, {})
    points = expand(settings)
    analyses = list_analyses(settings, "unbuilt", points)
    return {point.study.id for point in points} | {each.id for each in analyses}


@pytest.mark.parametrize("preset", IDS)
def test_the_configs_of_release_1_keep_their_ids(released, preset):
    presets = [released / f"config/presets/{preset}.yaml"] if preset else []
    assert digest(sorted(ids_of(released / MAIN_CONFIG, *presets))) == IDS[preset]


def test_todays_main_config_keeps_every_id(released):
    assert ids_of(released / MAIN_CONFIG) <= ids_of(Path(__file__).parents[2] / MAIN_CONFIG)


def test_defaults_and_the_keys_of_a_stored_trial_stay():
    assert Hyperparameters().model_dump().items() >= TRAINING_DEFAULTS.items()
    study = Study(data="", code="", seeds=(0,), fixed={}, space={})
    assert study.model_dump().items() >= STUDY_DEFAULTS.items()
    outcome = Outcome("trained", Hyperparameters(), 1, 1, 1, params={"epochs": 2})
    assert outcome.record().keys() >= {*TRIAL_KEYS.split()}
    assert Outcome.from_record(outcome.record()) == outcome


def test_a_new_setting_enters_an_analysis_id_only_when_it_is_used():
    settings = create_model("Later", __base__=Hyperparameters, novelty=(int, 0))
    options = create_model("LaterAudit", __base__=Audit, settings=(settings, settings()))
    variants = Audit(), options(), options(settings={"novelty": 1})
    today, unused, used = (AnalysisTask("audit", each, "data").id for each in variants)
    assert today == unused != used


def test_a_file_of_a_later_version_is_refused(tmp_path):
    (path := tmp_path / "stored.json").write_text('{"format_version": 99}')
    with pytest.raises(InputError, match="format version 99"):
        files.read_json(path)
