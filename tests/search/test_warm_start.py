"""Pilots, final seeds and repeats, on real but tiny trainings."""

import shutil
from argparse import Namespace
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from helpers import write_dataset
from opacus.accountants import RDPAccountant
from sklearn.metrics import average_precision_score

from mimicdp.commands import estimate, status
from mimicdp.config.expansion import expand, list_analyses, pilots_needed, trials_needed
from mimicdp.config.loading import MAIN_CONFIG, load_settings, merge
from mimicdp.core.errors import InputError
from mimicdp.core.metrics import macro_auc
from mimicdp.evaluation import score_tables
from mimicdp.evaluation.models import Predictor
from mimicdp.evaluation.results import Results
from mimicdp.evaluation.study_tables import repeats_table, studies_table
from mimicdp.evaluation.tuning_cost import tuning_cost_table
from mimicdp.search import guided, trainer
from mimicdp.search.analyses.job import complete_analysis
from mimicdp.search.export import exportable
from mimicdp.search.job import complete_task
from mimicdp.search.progress import Progress
from mimicdp.search.store import Store

MAIN = Path(__file__).parents[2] / MAIN_CONFIG
PILOT, TRIALS, FINALS = 10, 3, 2
TINY = {
    "run": ["width"],
    "epsilons": [2],
    "device": "cpu",
    "trials": TRIALS,
    "warm_start": True,
    "pilot_trials": PILOT,
    "final_seeds": FINALS,
    "defaults": {
        "noise_multiplier": {"low": 2, "high": 4},
        "learning_rate": {"low": 0.005, "high": 0.05},
        "epochs": {"low": 2, "high": 5},
        "batch_size": {"low": 24, "high": 64},
        "width": 6,
    },
    "experiments": {"width": {"values": [4]}},
}
PRIVATE_SEARCH = {
    "run": ["private_tuning"],
    "trials": 6,
    "experiments": {"private_tuning": {"settings": {"epochs": 2, "batch_size": 48}}},
}


def settings(folder="unused", **changes):
    return load_settings([MAIN], merge(TINY, changes) | {"results_dir": folder})


def run(folder, **changes):
    if not (folder / "data").exists():
        write_dataset(folder / "data")
    for point in trials_needed(Results(settings(folder, **changes)).planned).values():
        complete_task(point.task, folder, "cpu")
    return Results(settings(folder, **changes))


def timeless(outcomes):
    return [replace(outcome, seconds=0, train_seconds=[]) for outcome in outcomes]


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    return run(tmp_path_factory.mktemp("warm"))


@pytest.fixture
def folder(finished, tmp_path):
    return shutil.copytree(finished.folder, tmp_path / "results")


@pytest.fixture
def trainings(monkeypatch):
    """The seeds of each training from here on."""
    seen, run_trial = [], trainer.run_trial

    def counted(study, *others):
        seen.append(study.seeds)
        return run_trial(study, *others)

    monkeypatch.setattr(trainer, "run_trial", counted)
    return seen


def test_a_pilot_for_each_epsilon_and_repeat_is_part_of_the_ids_that_it_starts():
    def ids(**changes):
        return {point.study.id for point in expand(settings(**changes))}

    points = expand(settings(run=["width", "depth"], epsilons=[1, 2], repeats=2))
    assert len(pilots_needed(points)) == 4
    assert ids() < {point.study.id for point in points}
    assert ids(final_seeds=5) == ids()
    assert len(ids() | ids(pilot_trials=11) | ids(warm_start=False)) == 3
    assert not ids(repeats=2) & ids(repeats=2, search_seed=1)


def test_the_private_search_and_the_reward_search_take_none_of_it():
    both = {"run": ["private_tuning", "reward_search"], "repeats": 2}
    plain = both | {"warm_start": False, "final_seeds": 0, "repeats": 1}
    assert expand(settings(**both)) == expand(settings(**plain))


def test_only_what_is_new_is_trained(folder, finished, trainings):
    run(folder, experiments={"width": {"values": [4, 8]}})
    assert len(trainings) == TRIALS + FINALS
    trainings.clear()
    more = run(folder, final_seeds=FINALS + 1)
    (point,) = more.points
    assert trainings == [more.seeds(point)[-1:]]
    assert more.best(point).test_auc[:FINALS] == finished.best(finished.points[0]).test_auc
    assert not {*more.seeds(point)} & {*point.study.seeds}
    assert Progress(replace(point.task, final_seeds=1), folder).is_finished
    assert not Progress(replace(point.task, trials=2), folder).is_finished


def test_a_shared_study_has_final_seeds_for_each_number_of_trials(folder):
    experiments = {"width": {"trials": 4}, "short": {"factor": "width", "values": [4], "trials": 1}}
    results = run(folder, run=["width", "short"], trials=None, experiments=experiments)
    assert len(trials_needed(results.points)) == 1
    assert studies_table(results).seeds.tolist() == [FINALS, FINALS]
    assert studies_table(results).trial[1] == 0


def test_the_tables_and_predictions_are_those_of_the_final_seeds(folder):
    results = run(folder, repeats=2)
    predictor, (row,) = Predictor(results), studies_table(results).itertuples()
    labels = predictor.dataset.y("test")
    aucs = np.array(
        [
            [macro_auc(labels, p.probabilities) for p in predictor.predictions(point)]
            for point in results.points
        ]
    )
    assert aucs.shape == (2, FINALS)
    assert repeats_table(results).test_auc.tolist() == pytest.approx(aucs.mean(axis=1))
    assert row.test_auc == pytest.approx(aucs.mean())
    assert row.search_sd == pytest.approx(aucs.mean(axis=1).std(ddof=1))
    assert row.under_tuned == "13 trials are too few for 6 settings"


def test_the_composed_epsilon_is_opacuss_for_the_pilot_the_trials_and_the_final_seeds(finished):
    (point,), accountant = finished.points, RDPAccountant()
    everything = [
        each
        for f in finished.folder.glob("studies/*")
        for each in Store(finished.folder, f.name).outcomes()
    ]
    everything += [finished.chosen(point).trial] * FINALS
    accountant.history = [(o.noise_multiplier, o.sample_rate, o.steps[0]) for o in everything]
    (cost,) = tuning_cost_table(finished).itertuples()
    assert cost.trainings == PILOT + TRIALS + FINALS
    assert cost.epsilon_composed == pytest.approx(accountant.get_epsilon(1e-5), rel=1e-6)


def test_status_and_estimate_count_the_pilot_and_the_final_seeds(folder, monkeypatch):
    for command in (status, estimate):
        monkeypatch.setattr(command, "read_settings", lambda _: settings(folder, epsilons=[2, 3]))
    total = PILOT + TRIALS + FINALS
    rows = [c.run(Namespace()).split("\nall")[1].split() for c in (status, estimate)]
    assert (rows[0][1], rows[1][0]) == (f"{total}/{2 * total}", str(total))


@pytest.mark.parametrize("line", [1, 3])
def test_a_damaged_line_is_named_and_costs_at_most_its_own_trial(folder, finished, trainings, line):
    (point,) = finished.points
    store = Store(folder, point.study.id)
    lines = store.journal.read_bytes().splitlines(keepends=True)
    store.journal.write_bytes(b"".join([*lines[: line - 1], b'{"op_co\xff\n', *lines[line:]]))
    with pytest.raises(InputError, match=f"damaged at line {line}\\."):
        run(folder)
    store.journal.write_bytes(b"".join([*lines[: line - 1], *lines[line:]]))
    for _ in range(2):
        assert timeless(run(folder).outcomes(point)) == timeless(finished.outcomes(point))
    assert len(trainings) == (line > 1)
    assert store.journal.read_bytes().count(b"\n") == len(lines)


def test_a_pilot_that_is_cut_short_resumes_exactly(folder, finished):
    (point,) = finished.points
    journal = Store(folder, point.study.pilot.id).journal
    journal.write_bytes(b"".join(journal.read_bytes().splitlines(keepends=True)[:-2]))
    assert timeless(run(folder).outcomes(point.pilot)) == timeless(finished.outcomes(point.pilot))


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"warm_start": False, "final_seeds": 0, "pruning": True, "defaults": {"max_seconds": 1e-3}},
    ],
)
@pytest.mark.parametrize("lose", [Path.unlink, lambda p: p.write_bytes(p.read_bytes()[:40])])
def test_lost_files_are_computed_again(folder, changes, lose):
    (point,) = run(folder, **changes).points
    before, store = (
        exportable(folder, point.study.id, task=point.task),
        Store(folder, point.study.id),
    )
    for path in [*store.folder.glob("*.npz"), store.settings, store.inputs]:
        lose(path)
    with pytest.raises(InputError, match="has lost its"):
        exportable(folder, point.study.id, task=point.task)
    run(folder, **changes)
    after = exportable(folder, point.study.id, task=point.task)
    assert (after.inputs, store.study()) == (before.inputs, point.study)
    np.testing.assert_equal(after.scaling, before.scaling)
    for name, weights in before.weights.items():
        np.testing.assert_allclose(after.weights[name], weights, atol=1e-5)


def test_only_a_private_searchs_best_leaves_and_at_the_whole_searchs_epsilon(folder):
    results = run(folder, **PRIVATE_SEARCH, search_seed=1)
    (point,) = results.points
    assert results.view(point).best_file > results.best(point).number == 0
    for trial in (None, 0):
        found = exportable(folder, point.study.id, trial, point.task)
        assert found.outcome == results.best(point)
        assert found.epsilon == tuning_cost_table(results).epsilon_repeat_and_select[0] > 2
    with pytest.raises(InputError, match="only its best"):
        exportable(folder, point.study.id, results.view(point).best_file)
    journal = Store(folder, point.study.id).journal
    journal.write_bytes(b"".join(journal.read_bytes().splitlines(keepends=True)[:-1]))
    with pytest.raises(InputError, match="has not finished"):
        exportable(folder, point.study.id)


def test_a_private_search_that_always_diverges_says_so_and_still_pays(folder):
    wild = {"optimizer": "sgd", "learning_rate": {"low": 1e30, "high": 1e31}}
    results = run(folder, **PRIVATE_SEARCH, defaults=wild)
    assert studies_table(results).status.tolist() == ["diverged"]
    assert tuning_cost_table(results).epsilon_repeat_and_select[0] > 2


def test_a_study_can_select_on_another_metric(folder):
    results = run(folder, select_metric="auprc", warm_start=False, final_seeds=0, seeds=1)
    predictor, (point,) = Predictor(results), results.points
    (found,) = predictor.predictions(point, "val")
    expected = average_precision_score(predictor.dataset.y("val"), found.probabilities)
    assert results.best(point).score == pytest.approx(expected)


def test_a_guided_study_finds_a_learning_rate_far_from_its_pilots(finished):
    (point,) = finished.points
    template = finished.outcomes(point)[0]

    def search(study, best_rate, trials, pilot=()):
        outcomes = []
        for _ in range(trials):
            params = guided.propose(study, outcomes, pilot)
            score = 0.8 - 0.05 * np.log(params["learning_rate"] / best_rate) ** 2
            chosen = template.settings.model_copy(update=params)
            outcomes.append(replace(template, settings=chosen, params=params, score=score))
        return outcomes

    only = {"space": {"learning_rate": point.study.space["learning_rate"]}}
    only["fixed"] = template.settings.model_dump(exclude={"learning_rate"}, exclude_defaults=True)
    pilot = point.study.pilot.changed(**only)
    own = search(point.study.changed(**only, pilot=pilot), 0.03, 6, search(pilot, 0.01, 14))
    assert own[0].params["learning_rate"] == pytest.approx(0.01, rel=0.3)
    assert max(each.score for each in own) > 0.795


def test_a_study_with_a_far_smaller_clipping_bound_starts_at_a_decay_as_much_smaller(finished):
    (point,) = finished.points
    template = finished.outcomes(point)[0]
    fixed = template.settings.model_dump(exclude={"weight_decay"}, exclude_defaults=True)
    only = {
        "space": {"weight_decay": {"low": 1e-6, "high": 10, "log": True, "scaled": True}},
        "fixed": fixed,
    }
    pilot, trials = point.study.pilot.changed(**only), []
    for decay in np.geomspace(1e-4, 10, 11):
        chosen = template.settings.model_copy(update={"weight_decay": decay})
        score = 0.8 - 0.002 * np.log(decay / 0.3) ** 2
        trials.append(replace(template, settings=chosen, params={}, score=score))

    def first_decay(share):
        bound = {"clipping_bound": template.settings.clipping_bound * share}
        study = point.study.changed(**only | {"fixed": fixed | bound}, pilot=pilot)
        return guided.propose(study, [], trials)["weight_decay"]

    assert first_decay(1) == pytest.approx(0.3, rel=0.3)
    assert first_decay(0.01) == pytest.approx(0.003, rel=0.3)


def test_a_transferred_schedule_keeps_its_steps_unless_epsilon_runs_out(folder):
    ranges = {"epochs": {"low": 2, "high": 5}, "batch_size": {"low": 4, "high": 64}}
    experiments = {"noise_multiplier": {"values": [1.1, 3], "settings": ranges}}
    results = run(folder, run=["noise_multiplier", "schedule_transfer"], experiments=experiments)
    (task,) = list_analyses(results.settings, results.data.id, results.points)
    complete_analysis(task, folder, "cpu")
    table, studies = results.analysis_tables["schedule_transfer"], studies_table(results)
    own = table.query("study == schedule_study")
    assert own.epochs_trained.tolist() == pytest.approx(studies.epochs_trained.tolist())
    assert not set(own.test_auc) & set(studies.test_auc)  # the seeds are fresh
    for cell in table.itertuples():
        accountant, rate = RDPAccountant(), cell.batch_size / results.data.rows["train"]
        steps = round(cell.epochs_trained / rate)
        accountant.history = [(cell.noise_multiplier, rate, steps)]
        assert accountant.get_epsilon(1e-5) <= 2 if steps else cell.test_auc == 0.5
    assert (table.epochs_trained < table.epochs - 1e-9).tolist() == [False, True, False, False]
    claim = score_tables.build(results, folder)["claims"].iloc[1]
    assert claim.low < claim.effect < claim.high


@pytest.mark.parametrize(
    "searched",
    [
        {"depth": 3, "width": {"low": 2, "high": 9}, "batch_size": "full"},
        {
            "activation": {"choices": ["relu", "tempered_sigmoid"]},
            "sigmoid_scale": {"low": -1, "high": 3},
        },
        {"noise_multiplier": "calibrated", "epochs": {"low": 2, "high": 6, "points": 3}},
        {"max_seconds": 0.002, "batch_size": {"choices": [32, "full"]}},
    ],
)
def test_a_pilot_can_start_a_study_of_any_space(folder, searched):
    experiments = {"other": {"values": [{"name": "other", **searched}], "final_seeds": 0}}
    results = run(folder, run=["other"], trials=2, experiments=experiments)
    (point,) = results.points
    assert point.study.pilot
    assert [each.params.keys() for each in results.outcomes(point)] == [
        point.study.space.keys()
    ] * 2
