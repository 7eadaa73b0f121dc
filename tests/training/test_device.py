"""What a job does about a GPU, shown with stand-ins for torch.cuda."""

import itertools

import pytest
import torch
from helpers import examples, training

from mimicdp.core.errors import InputError
from mimicdp.training import device as devices
from mimicdp.training import loop
from mimicdp.training.device import claim_device, least_busy_gpu
from mimicdp.training.streams import sampler_and_noise_seed, unshared_stream

V100, A100, L40 = (7, 0), (8, 0), (8, 9)


@pytest.fixture
def cards(monkeypatch):
    def install(*capabilities, built=("sm_75", "sm_80", "sm_90a", "sm_120", "compute_120")):
        stand_ins = {
            "device_count": lambda: len(capabilities),
            "get_device_capability": lambda index: capabilities[index],
            "get_arch_list": lambda: list(built),
            "get_device_name": lambda _: "Tesla",
            "set_device": lambda _: None,
            "synchronize": lambda _: None,
        }
        for name, function in stand_ins.items():
            monkeypatch.setattr(torch.cuda, name, function)

    monkeypatch.setattr(devices.os, "environ", {"TORCH_ALLOW_TF32_CUBLAS_OVERRIDE": "1"})
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", True)
    monkeypatch.setattr(torch.backends.cudnn, "deterministic", False)
    torch.backends.cuda.matmul.allow_tf32 = True
    yield install
    torch.backends.cuda.matmul.allow_tf32 = False


def claimed(choice, folder):
    with claim_device(choice, folder) as device:
        return str(device)


def test_jobs_spread_evenly_over_the_gpus_and_reuse_a_freed_one(tmp_path):
    with least_busy_gpu(2, tmp_path) as first:
        with least_busy_gpu(2, tmp_path) as second, least_busy_gpu(2, tmp_path) as third:
            assert (first, second, third) == (0, 1, 0)
        with least_busy_gpu(2, tmp_path) as again:
            assert again == 1


def test_cuda_without_a_gpu_is_an_error(cards, tmp_path):
    cards()
    with pytest.raises(InputError, match="sees no GPU"):
        claimed("cuda", tmp_path)


def test_a_card_without_code_gets_the_install_command_and_auto_uses_the_cpu(
    cards, tmp_path, caplog
):
    cards(V100)
    with pytest.raises(InputError, match=r"(?s)no code for the Tesla.*backend cu126 torch==2"):
        claimed("cuda", tmp_path)
    assert claimed("auto", tmp_path) == "cpu"
    assert "cu126" in caplog.text
    cards(V100, built=["sm_60", "sm_70"])
    assert claimed("auto", tmp_path) == "cuda:0"


@pytest.mark.parametrize("card", [A100, L40, (9, 0), (13, 0)])
def test_the_usable_card_is_taken_with_exact_and_repeatable_kernels(cards, tmp_path, card):
    cards(V100, card)
    assert claimed("auto", tmp_path) == "cuda:1"
    assert torch.backends.cudnn.deterministic
    assert not (torch.backends.cudnn.allow_tf32 or torch.backends.cuda.matmul.allow_tf32)
    assert "TORCH_ALLOW_TF32_CUBLAS_OVERRIDE" not in devices.os.environ


@pytest.mark.parametrize("error", [RuntimeError, AssertionError, torch.cuda.DeferredCudaCallError])
def test_a_driver_that_does_not_start_is_explained(cards, tmp_path, monkeypatch, error):
    def fail(_):
        raise error("The NVIDIA driver on your system is too old")

    cards(A100)
    monkeypatch.setattr(torch.cuda, "set_device", fail)
    with pytest.raises(InputError, match=r"(?s)too old.*--torch-backend auto"):
        claimed("cuda", tmp_path)
    assert claimed("auto", tmp_path) == "cpu"


def test_loading_the_kernels_does_not_count_against_a_time_limit(monkeypatch):
    costs, spent, step = itertools.chain([60], itertools.repeat(1)), [], loop.Training.step
    monkeypatch.setattr(loop.Training, "step", lambda run: (step(run), spent.append(next(costs))))
    monkeypatch.setattr(loop, "clock", lambda _: sum(spent))
    run = training(examples(device="meta", dtype=torch.float32), max_seconds=5).run()
    assert (run.steps, run.seconds) == (5, 5)


def test_a_stream_moves_only_if_it_would_repeat_earlier_noise():
    def noise(stream):
        generator = torch.Generator().manual_seed(sampler_and_noise_seed(0, stream)[1])
        return torch.randn(4, generator=generator).tolist()

    first, twin = 21513, 85275  # found by search
    assert noise(first) == noise(twin)
    assert noise(unshared_stream([first, 7, twin], [0, 1])) != noise(first)
    assert unshared_stream([7, twin], [0, 1]) == twin
