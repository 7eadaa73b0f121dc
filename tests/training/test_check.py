"""`mimicdp check` passes on a sound machine, and each of its checks can fail."""

import re
import subprocess
from argparse import Namespace

import pytest
import torch
from helpers import DEVICE, write_dataset

from mimicdp.commands import check
from mimicdp.config.settings import Settings
from mimicdp.core.errors import InputError
from mimicdp.training import capacity, loop, self_test
from mimicdp.training.fused_gradients import GradientViews


@pytest.fixture
def settings(tmp_path):
    write_dataset(tmp_path / "data")
    search = {"width": {"low": 4, "high": 40}, "batch_size": {"choices": [8, "full"]}}
    experiment = {"factor": "model", "values": ["mlp", "lstm"], "settings": search}
    keys = {"source": "synthetic", "run": "both", "experiments": {"both": experiment}}
    return Settings(results_dir=tmp_path, **keys)


def test_a_sound_machine_passes_and_nothing_is_left_behind(settings, tmp_path):
    report = check.checked(settings)
    assert report.startswith("All checks passed")
    assert "on Synthetic stays" in report
    assert "studies_per_gpu: 1" in report
    assert [path.name for path in tmp_path.iterdir()] == ["data"]


def test_every_fault_is_reported_in_one_run(settings, tmp_path, monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 0)
    monkeypatch.setenv("SLURM_MEM_PER_NODE", "50")
    norms = GradientViews.norms
    monkeypatch.setattr(GradientViews, "norms", lambda *given: norms(*given) / 2)

    def unseeded_and_weak(training):
        training.engine.total.normal_(0, 0.1)

    monkeypatch.setattr(loop.Training, "draw_noise", unseeded_and_weak)
    (tmp_path / "file").touch()
    changes = {"device": "cuda", "results_dir": tmp_path / "file/results"}
    monkeypatch.setattr(check.Node, "dataset", check.load_dataset(tmp_path / "data"))
    with pytest.raises(InputError) as error:
        check.checked(settings.model_copy(update=changes))
    for finding in (
        "6 of 7",
        "sees no GPU",
        "cannot be locked",
        "from Opacus's",
        "No epsilon",
        "study differs",
        "more memory",
    ):
        assert finding in str(error.value)


def test_wrong_clipping_alone_is_noticed(monkeypatch):
    norms = GradientViews.norms
    monkeypatch.setattr(GradientViews, "norms", lambda *given: norms(*given) * 1.05)
    with pytest.raises(InputError, match="differs from Opacus's"):
        self_test.engines_agree(DEVICE)


def test_noise_of_the_right_size_that_trials_share_is_noticed(monkeypatch):
    seeded = loop.sampler_and_noise_seed
    monkeypatch.setattr(loop, "sampler_and_noise_seed", lambda seed, _: seeded(seed, 0))
    with pytest.raises(InputError, match=r"at most 1\.000"):
        self_test.noise_is_sound(DEVICE)


def test_the_largest_ends_of_a_search_are_the_ones_tried(settings):
    with check.Node(settings) as node:
        tried = {
            (each.settings.model, each.settings.width, each.settings.batch_size)
            for each in node.loads
        }
    assert {("mlp", 40, "full"), ("lstm", 40, "full")} <= tried


def test_a_card_is_shared_as_far_as_its_idle_time_and_its_memory_allow():
    seconds = {1: 1.0, 2: 1.0, 4: 1.3, 8: 2.4}
    assert [capacity.studies_per_gpu(seconds, (peak, 16)) for peak in (1, 6, 15)] == [4, 2, 1]


@pytest.mark.parametrize(("status", "advice"), [(0, "4$"), (1, "1, as a second process cannot")])
def test_sharing_is_advised_only_if_a_second_process_starts(settings, monkeypatch, status, advice):
    monkeypatch.setattr(capacity, "studies_per_gpu", lambda *_: 4)
    monkeypatch.setattr(subprocess, "run", lambda *_, **__: subprocess.CompletedProcess([], status))
    with check.Node(settings) as node:
        assert re.search(f"studies_per_gpu: {advice}", node.speed())


def test_a_job_that_never_ran_does_not_pass_on_an_earlier_report(settings, tmp_path, monkeypatch):
    (tmp_path / "logs").mkdir()
    (tmp_path / "logs/check.txt").write_text("All checks passed")
    refused = subprocess.CompletedProcess([], 1, "", "invalid partition")
    monkeypatch.setattr(subprocess, "run", lambda *_, **__: refused)
    monkeypatch.setattr(check, "read_settings", lambda _: settings)
    with pytest.raises(InputError, match="invalid partition"):
        check.run(Namespace(profile="slurm", configfile=[], config=[]))
