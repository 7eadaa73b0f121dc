from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mimicdp.config.description import UNBUILT
from mimicdp.config.expansion import expand, trials_needed
from mimicdp.config.loading import load_settings
from mimicdp.config.space import Range
from mimicdp.config.study import Study
from mimicdp.core.errors import InputError

ROOT = Path(__file__).parents[2]
MAIN = ROOT / "config/config.yaml"


def points(**overrides):
    return expand(load_settings([MAIN], overrides))


def ids(**overrides):
    return {point.study.id for point in points(**overrides)}


def experiment(name, **changes):
    return {"run": [name], "experiments": {name: changes}}


def test_the_main_config_holds_the_thesis_at_its_full_budget():
    found = Counter((point.experiment, point.trials) for point in points())
    thesis = {
        ("noise_multiplier", 400): 7 * 4,
        ("clipping_bound", 400): 13 * 4,
        ("batch_size", 400): 9 * 4,
        ("runtime", 400): 15 * 4,
        ("depth", 500): 7 * 4,
        ("width", 500): 7 * 4,
        ("activation", 800): 3 * 4,
        ("group_norm", 600): 10 * 4,
        ("layer_norm", 500): 7 * 4,
        ("non_private", 400): 7 * 3,
    }
    assert {key: found[key] for key in thesis} == thesis


@pytest.mark.parametrize(
    "preset", sorted((ROOT / "config/presets").iterdir()), ids=lambda p: p.stem
)
def test_every_preset_expands_into_its_own_folder(preset):
    settings = load_settings([MAIN, preset], {})
    assert expand(settings)
    assert settings.results_dir in (Path("results", preset.stem + end) for end in ("", "-warm"))


def test_equal_settings_share_a_study_with_the_larger_number_of_trials():
    found = [
        p
        for p in points(epsilons=1, run=["group_norm", "layer_norm"])
        if p.study.fixed == {"width": 120, "normalization": "layer"}
    ]
    assert {(p.experiment, p.value) for p in found} == {("group_norm", "1"), ("layer_norm", "120")}
    assert [point.trials for point in trials_needed(found).values()] == [600]


def test_each_hidden_width_is_searched_on_its_own():
    spaces = {point.value: point.study.space for point in points(run="depth", epsilons=1)}
    widths = {value: [name for name in spaces[value] if "width" in name] for value in "124"}
    assert widths == {"1": [], "2": ["width"], "4": ["width_1", "width_2", "width_3"]}
    assert spaces["4"]["width_3"] == Range(low=4, high=300)


@given(st.permutations([1, "2", 4.0, "9.0", 1.0]), st.permutations([0, 1, 2]))
def test_spelling_and_order_do_not_rename_a_study(epsilons, seeds):
    spelled = experiment("width", values=[81.0, "9"])
    plain = experiment("width", values=[9, 81])
    assert ids(epsilons=epsilons, seeds=seeds, delta="1e-5", **spelled) == ids(
        delta=0.00001, **plain
    )


def test_a_study_keeps_its_id_through_its_stored_form():
    for point in points(epsilons=1):
        assert Study(**point.study.content).id == point.study.id


@pytest.mark.parametrize(
    ("change", "untouched"),
    [
        ({"delta": 1e-6}, {"non_private", "lstm"}),
        ({"defaults": {"clipping_bound": {"high": 3}}}, {"non_private", "lstm", "clipping_bound"}),
        ({"defaults": {"epochs": {"high": 9}}}, {"lstm", "clipping_bound"}),
        ({"seeds": 2}, set()),
        ({"privacy_unit": "patient"}, set()),
        ({"select_on": "test"}, set()),
        ({"trials": 9, "device": "cpu"}, {"non_private", "lstm", "clipping_bound", "width"}),
    ],
)
def test_an_edit_renames_exactly_the_studies_it_touches(change, untouched):
    run = ["non_private", "lstm", "clipping_bound", "width"]
    before = ids(run=run)
    kept = {(point.experiment, point.study.id in before) for point in points(run=run, **change)}
    assert kept == {(name, name in untouched) for name in run}


def test_a_source_without_series_leaves_out_the_lstm():
    settings = load_settings([MAIN], {"run": ["lstm", "activation"]})
    found = expand(settings, UNBUILT.model_copy(update={"series_id": None}))
    assert {point.experiment for point in found} == {"activation"}


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"epsilon": [1]}, "unknown key 'epsilon'"),
        ({"epsilonz": [1]}, "did you mean 'epsilons'"),
        ({"defaults": {"weight_decy": 1}}, "did you mean 'weight_decay'"),
        ({"defaults": {"epochs": {"hihg": 3}}}, "epochs: hihg: unknown key"),
        ({"defaults": {"epochs": {"low": 500}}}, "low 500 is above high 200"),
        ({"defaults": {"epochs": 1.5}}, "epochs should be a valid integer"),
        ({"defaults": {"noise_multiplier": 0}}, "noise_multiplier should be"),
        ({"run": ["widht"]}, "did you mean 'width'"),
        ({"epsilons": [1, 0]}, "epsilons.1: Input should be greater than 0"),
        ({"epsilons": [float("inf")]}, "finite"),
        ({"epsilons": ["0,5"]}, "valid number"),
        ({"delta": 1}, "delta"),
        ({"source": "table", "table": {"labels": "y"}, "privacy_unit": "patient"}, "table.patient"),
        ({"seeds": []}, "seeds"),
        ({"experiments": {"a b": {"values": [1]}}}, "pattern"),
        ({"epsilons": list(range(1, 400))}, "the limit is 20,000"),
        (experiment("width", trails=3), "experiments.width.trails"),
        (experiment("width", factor="widht"), "did you mean 'width'"),
        (experiment("width", settings={"normalization": "batch"}), "mixes the stays"),
        (experiment("group_norm", values=[7]), "7 groups do not divide"),
        (experiment("depth", settings={"normalization": 2}), "widths as choices"),
        (experiment("width", sampler="private_random"), "costs the same privacy"),
    ],
)
def test_a_bad_config_is_refused_by_name(overrides, message):
    with pytest.raises(InputError, match=message):
        points(**overrides)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_config_saved_on_windows_means_the_same(tmp_path, encoding):
    (tmp_path / "config.yaml").write_text(MAIN.read_text(), encoding=encoding, newline="\r\n")
    assert load_settings([tmp_path / "config.yaml"], {}) == load_settings([MAIN], {})


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"epsilons: [1]\nepsilons: [2]", "line 2 repeats 'epsilons'"),
        (b'data_dir: "C:\\Users\\me"', "single quotes"),
        (b"dataset_name: M\xfcnchen", "Save it as UTF-8"),
        (b"- 1", "key: value"),
    ],
)
def test_an_unreadable_config_names_the_file_and_the_cause(tmp_path, content, message):
    (tmp_path / "mine.yaml").write_bytes(content)
    with pytest.raises(InputError, match=rf"(?s)mine\.yaml.*{message}"):
        load_settings([MAIN, tmp_path / "mine.yaml"], {})
