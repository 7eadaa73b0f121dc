"""Choosing the device of a job."""

import itertools
import logging
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import torch
from filelock import FileLock, Timeout

from mimicdp.errors import InputError

logger = logging.getLogger(__name__)


@contextmanager
def claim_device(choice: str, results_dir: Path) -> Iterator[torch.device]:
    # A second thread gains little on a step this small, and would change the rounding.
    torch.set_num_threads(1)
    gpus = 0 if choice == "cpu" else torch.cuda.device_count()
    if not gpus and choice == "cuda":
        raise InputError(
            f"device is cuda, but torch {torch.__version__} sees no GPU on this machine. Ask for "
            "one in slurm/config.yaml, install a CUDA build of torch, or set device: auto."
        )
    if not gpus:
        logger.info("Training on the CPU%s.", "" if choice == "cpu" else ": no GPU is visible")
        yield torch.device("cpu")
        return
    with least_busy_gpu(gpus, results_dir / "logs" / "gpu-slots") as index:
        device = torch.device("cuda", index)
        logger.info("Training on GPU %d (%s).", index, device_name(device))
        yield device


@contextmanager
def least_busy_gpu(gpus: int, folder: Path) -> Iterator[int]:
    """Hold the first free slot, where slots deal the GPUs out in turn."""
    folder.mkdir(parents=True, exist_ok=True)
    for slot in itertools.count():
        lock = FileLock(folder / f"{socket.gethostname()}-{slot}.lock")
        with suppress(Timeout):
            lock.acquire(blocking=False)
            break
    try:
        yield slot % gpus
    finally:
        lock.release()


def device_name(device: torch.device) -> str:
    return torch.cuda.get_device_name(device) if device.type == "cuda" else "cpu"
