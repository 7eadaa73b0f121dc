"""Real trainings through the store: interruptions, failures and the search modes."""

import io
import math
import multiprocessing
import random
import resource
import time
from dataclasses import replace

import optuna
import pandas as pd
import pytest
from optuna.storages.journal import JournalFileBackend, JournalStorage

from mimicdp.config.description import read_description
from mimicdp.config.expansion import expand
from mimicdp.config.study import StudyTask
from mimicdp.core.errors import InputError
from mimicdp.evaluation import study_tables
from mimicdp.evaluation.results import Results
from mimicdp.evaluation.tuning_cost import tuning_cost_table
from mimicdp.search import trainer  # noqa: F401  (so that forked writers start at once)
from mimicdp.search.job import complete_task
from mimicdp.search.outcome import best_of
from mimicdp.search.store import Store

FORK = multiprocessing.get_context("fork")
TRIALS = 30


def first_study(project, **changes):
    project.edit(**changes)
    return expand(project.settings, read_description(project.results / "data"))[0].study


def complete(project, study, trials=TRIALS):
    complete_task(StudyTask(study, trials), project.results, "cpu")
    outcomes = Store(project.results, study.id).outcomes()
    return [replace(outcome, seconds=0, train_seconds=[]) for outcome in outcomes]


def uninterrupted(project, study):
    outcomes, store = complete(project, study), Store(project.results, study.id)
    store.folder.rename(project.folder / "uninterrupted")
    return outcomes, store


@pytest.mark.parametrize("pruning", [False, True])
def test_kills_at_random_moments_lose_no_finished_trial(project, pruning):
    study = first_study(project, pruning=pruning, search_seed=1)
    expected, store = uninterrupted(project, study)
    chance, counts = random.Random(0), [0]
    while counts[-1] < TRIALS - 2:
        writer = FORK.Process(target=complete, args=(project, study))
        writer.start()
        while writer.is_alive() and len(store.outcomes()) == counts[-1]:
            time.sleep(0.002)
        time.sleep(chance.uniform(0, 0.03))
        writer.kill()
        writer.join()
        counts.append(len(store.outcomes()))
        assert counts[-1] > counts[-2]
    assert len(counts) > 4
    assert complete(project, study) == expected
    assert store.model_path(best_of(expected).number).exists()
    assert any(outcome.status == "pruned" for outcome in expected) == pruning


def test_a_full_disk_a_torn_line_and_a_stale_lock_are_repaired(project):
    study = first_study(project, search_seed=1)
    expected, store = uninterrupted(project, study)

    def on_a_full_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))
        with pytest.raises(OSError, match="too large"):
            complete(project, study)

    writer = FORK.Process(target=on_a_full_disk)
    writer.start()
    writer.join()
    assert writer.exitcode == 0
    assert not store.journal.read_bytes().endswith(b"\n")
    (store.folder / "journal.log.lock").symlink_to(store.journal)
    assert complete(project, study) == expected
    plain = optuna.load_study(
        study_name=None, storage=JournalStorage(JournalFileBackend(str(store.journal)))
    )
    assert (len(plain.trials), plain.best_value) == (TRIALS, best_of(expected).score)


def test_a_second_writer_does_no_harm(project):
    study = first_study(project, search_seed=1)
    expected, store = uninterrupted(project, study)
    writers = [FORK.Process(target=complete, args=(project, study)) for _ in range(3)]
    for action in ("start", "join"):
        for writer in writers:
            getattr(writer, action)()
    assert [writer.exitcode for writer in writers] == [0, 0, 0]
    assert store.journal.read_bytes().count(b"\n") == TRIALS + 1
    assert complete(project, study) == expected


def test_damage_inside_a_journal_is_refused_and_nothing_is_cut(project):
    study = first_study(project)
    journal = Store(project.results, study.id).journal
    lines = journal.read_bytes().splitlines(keepends=True)
    journal.write_bytes(damaged := b"".join([lines[0], b"junk\n", *lines[2:]]))
    with pytest.raises(InputError, match=r"journal\.log is damaged"):
        complete(project, study)
    assert journal.read_bytes() == damaged


@pytest.mark.parametrize(
    ("settings", "failure"),
    [
        ({"optimizer": "sgd", "learning_rate": {"choices": [0.5, 1e30]}}, "diverged"),
        ({"noise_multiplier": {"choices": [0.3, 3]}}, "infeasible"),
    ],
)
def test_a_failed_trial_fails_alone_is_steered_away_from_and_is_never_best(
    project, settings, failure
):
    outcomes = complete(project, first_study(project, defaults=settings))
    statuses = [outcome.status for outcome in outcomes]
    assert set(statuses) == {"trained", failure}
    assert statuses[10:].count(failure) <= 5
    assert best_of(outcomes).status == "trained"
    assert best_of([outcome for outcome in outcomes if outcome.status == failure]) is None


def test_a_private_search_releases_only_its_best_and_alone_gets_the_small_bound(project):
    project.edit(run=["private_tuning", "width"])
    project.edit(
        experiments={"private_tuning": {"settings": {"epochs": 3, "batch_size": 32}}}, trials=12
    )
    results = Results(project.settings)
    for point in results.planned:
        complete(project, point.study, point.trials)
    costs = tuning_cost_table(results).set_index("experiment")
    assert costs.epsilon_repeat_and_select["width"].isna().all()
    cost = costs.loc["private_tuning"]
    assert 2 < cost.epsilon_repeat_and_select < cost.epsilon_composed
    trials = pd.read_csv(io.StringIO(study_tables.trials_csv(results)))
    assert trials.query("study == @cost.study").trial.tolist() == [0]
    assert cost.study not in study_tables.selection_bias_table(results).study.tolist()


def test_reward_searches_share_trainings_at_their_recorded_cost(project):
    lattice = {"points": 3}
    settings = {
        "noise_multiplier": lattice,
        "learning_rate": lattice,
        "epochs": 1,
        "batch_size": 32,
    }
    search = {"strategies": ["grid", "random"], "repeats": 1, "settings": settings}
    project.edit(run=["reward_search"], reward_search=search, trials=9)
    results = Results(project.settings)
    for point in results.planned:
        complete(project, point.study, 9)
    grid, drawn = (results.outcomes(point) for point in results.points)
    assert len(list(project.results.glob("trainings/*"))) == 9
    for outcome in drawn:
        (same,) = (each for each in grid if each.settings == outcome.settings)
        assert (outcome.score, outcome.train_seconds) == (same.score, same.train_seconds)
        terms = 0.67 * math.exp(-same.val_loss[0] / 2), 0.33 * math.exp(-same.epsilon_spent / 2)
        assert outcome.score == pytest.approx(sum(terms))
    assert (
        Store(project.results, results.points[1].study.id)
        .model_path(best_of(drawn).number)
        .exists()
    )
