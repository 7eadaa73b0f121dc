"""Choosing the device of a job."""

import itertools
import logging
import os
import re
import shlex
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import torch

from mimicdp.core.errors import InputError
from mimicdp.core.locks import if_free

logger = logging.getLogger(__name__)


class UnusableGpu(InputError):
    pass


@contextmanager
def claim_device(choice: str, results_dir: Path) -> Iterator[torch.device]:
    # A second thread gains little on a step this small, and would change the rounding.
    torch.set_num_threads(1)
    device, gpus = torch.device("cpu"), 0 if choice == "cpu" else torch.cuda.device_count()
    if not gpus and choice == "cuda":
        raise InputError(
            f"device is cuda, but torch {torch.__version__} sees no GPU on this machine. Ask for "
            "one in slurm/config.yaml, install a CUDA build of torch, or set device: auto."
        )
    with ExitStack() as stack:
        try:
            if gpus:
                usable, slots = _usable_gpus(gpus), results_dir / "logs" / "gpu-slots"
                device = _started(usable[stack.enter_context(least_busy_gpu(len(usable), slots))])
        except UnusableGpu as problem:
            if choice == "cuda":
                raise
            logger.warning("Training on the CPU. %s", problem)
        if device.type == "cuda":
            logger.info("Training on GPU %d (%s).", device.index, device_name(device))
        elif not gpus:
            logger.info("Training on the CPU%s.", "" if choice == "cpu" else ": no GPU is visible")
        yield device


def _usable_gpus(gpus: int) -> list[int]:
    with _explained():
        capabilities = [torch.cuda.get_device_capability(index) for index in range(gpus)]
        built = torch.cuda.get_arch_list()
    if usable := [index for index, each in enumerate(capabilities) if _has_code(each, built)]:
        return usable
    major, minor = capabilities[0]
    raise UnusableGpu(
        f"torch {torch.__version__} has no code for the {torch.cuda.get_device_name(0)} (compute "
        f"capability {major}.{minor}). Install a build that has:\n"
        + _install_command("cu126" if major < 10 else "cu130")
    )


def _has_code(capability: tuple[int, int], built: list[str]) -> bool:
    """Machine code runs on later cards of its generation, and PTX on any later card."""
    found = re.findall(r"(sm|compute)_(\d+)(\d)", " ".join(built))  # none in a build for AMD
    return not found or any(
        (int(major), int(minor)) <= capability
        and (kind == "compute" or int(major) == capability[0])
        for kind, major, minor in found
    )


def _install_command(backend: str) -> str:
    python, version = shlex.quote(sys.executable), torch.__version__.partition("+")[0]
    return (
        f"  {python} -m pip install uv && {python} -m uv pip install --reinstall-package torch "
        f"--torch-backend {backend} torch=={version}"
    )


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except (RuntimeError, AssertionError, torch.cuda.DeferredCudaCallError) as error:
        cause = str(error).partition("\n")[0]
        raise UnusableGpu(
            f"CUDA does not start: {cause}\nSee with nvidia-smi whether the card is free. If the "
            f"driver is too old for this build of torch:\n{_install_command('auto')}"
        ) from None


def _started(index: int) -> torch.device:
    # Rounding to TF32 would let clipped norms pass the bound, and cuDNN would otherwise add in an
    # order that differs from run to run.
    os.environ.pop("TORCH_ALLOW_TF32_CUBLAS_OVERRIDE", None)
    torch.backends.cuda.matmul.allow_tf32 = False
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    torch.backends.cudnn.allow_tf32, torch.backends.cudnn.deterministic = False, True
    device = torch.device("cuda", index)
    with _explained():
        torch.cuda.set_device(device)
        torch.cuda.synchronize(device)
    return device


@contextmanager
def least_busy_gpu(gpus: int, folder: Path) -> Iterator[int]:
    """Hold the first free slot, where slots deal the GPUs out in turn."""
    if gpus == 1:
        yield 0
        return
    folder.mkdir(parents=True, exist_ok=True)
    for slot in itertools.count():
        with if_free(folder / f"{socket.gethostname()}-{slot}.lock") as held:
            if held:
                yield slot % gpus
                return


def can_be_shared(device: torch.device) -> bool:
    """Whether a second process can use the card. In exclusive-process mode, it cannot."""
    code = f"import torch; torch.ones(1, device='{device}').item()"
    return subprocess.run([sys.executable, "-c", code], capture_output=True).returncode == 0


def device_name(device: torch.device) -> str:
    return torch.cuda.get_device_name(device) if device.type == "cuda" else "cpu"


def clock(device: torch.device) -> float:
    """Seconds, once the device has done all that it was given."""
    if device.type == "cpu":  # waiting for a core that others hold is not training time
        return time.process_time()
    if device.type == "cuda":
        torch.cuda.synchronize(device)
    return time.perf_counter()
