"""How much memory a config's trainings take on a device, and how many could share it."""

import os
import resource
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from statistics import median
from typing import NamedTuple

import numpy as np
import torch

from mimicdp.config.hyperparameters import Hyperparameters
from mimicdp.config.study import Study
from mimicdp.config.training import corners
from mimicdp.core.errors import InputError
from mimicdp.training.examples import Examples
from mimicdp.training.loop import is_fused, seed_groups
from mimicdp.training.self_test import short_training

GB = 1e9
COPIES_OF_WEIGHTS = 6  # the first, the current, the sum of gradients, Adam's two, and the result
CUDA_CONTEXT = 0.6 * GB  # an allowance for each process, which torch's own count leaves out
MOST_TIMED_STEPS, ROUND_SECONDS = 64, 0.03


class Load(NamedTuple):
    settings: Hyperparameters
    seeds: tuple[int, ...]  # those that train at once
    private: bool

    def weights(self, inputs: int) -> int:
        return len(self.seeds) * self.settings.weight_count(inputs, 1)

    def activations(self) -> float:
        size = self.settings.batch_size
        rows = 1e9 if size == "full" else size
        return len(self.seeds) * rows * (1 + sum(self.settings.hidden_widths))


def largest_loads(studies: Iterable[Study], inputs: int) -> list[Load]:
    """For each model and engine, the training with the most weights, and the largest batch."""
    kinds: dict[tuple, list[Load]] = {}
    for study in studies:
        # The last corner is the largest, and wins a tie: a user's arguments are not counted here.
        for settings in reversed(corners(study.fixed, study.space)):
            load = Load(settings, tuple(seed_groups(settings, study.seeds)[0]), study.private)
            kind = (settings.model, is_fused(settings) or ("opacus", study.private))
            kinds.setdefault((*kind, repr(settings.arguments)), []).append(load)
    measures = (lambda load: load.weights(inputs), Load.activations)
    return list(dict.fromkeys(max(loads, key=by) for loads in kinds.values() for by in measures))


def host_memory() -> float:
    """The least of the machine's memory, a container's limit and a Slurm job's."""
    limits = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")]
    with suppress(OSError, ValueError):
        limits.append(int(Path("/sys/fs/cgroup/memory.max").read_text()))
    with suppress(KeyError, ValueError):
        limits.append(int(os.environ["SLURM_MEM_PER_NODE"]) * 2**20)
    return min(limit for limit in limits if limit > 0)


def memory_use(device: torch.device) -> tuple[float, float]:
    """The most bytes that this process has held on the device so far, and those there are."""
    if device.type == "cuda":
        peak = torch.cuda.max_memory_reserved(device) + CUDA_CONTEXT
        return peak, torch.cuda.get_device_properties(device).total_memory
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit, host_memory()


def require_fit(load: Load, data: Examples) -> None:
    _, there = memory_use(data.y.device)
    # Running out of the host's memory kills the process, so the weights are counted beforehand.
    if 4 * COPIES_OF_WEIGHTS * load.weights(data.shape.inputs) > there:
        raise _too_large(load, there)
    try:
        short_training(load.settings, data, load.seeds, load.private, steps=1).run().models()
    except (torch.OutOfMemoryError, MemoryError):
        raise _too_large(load, there) from None
    peak, on_host = memory_use(torch.device("cpu"))
    if peak > on_host:
        raise _too_large(load, on_host)


def _too_large(load: Load, there: float) -> InputError:
    settings = load.settings
    return InputError(
        f"the model {settings.model} with width {settings.width}, depth {settings.depth}, "
        f"batch_size {settings.batch_size} and {len(load.seeds)} seeds at once does not fit in "
        f"{there / GB:.1f} GB. Lower one of those, or ask for more memory (mem_mb or a larger "
        "card, in slurm/config.yaml)."
    )


def step_seconds(load: Load, data: Examples, batch_size: int) -> float:
    """The time of one step of all the load's seeds: the median of three rounds, after a first."""
    settings = load.settings.model_copy(update={"batch_size": batch_size})
    training = short_training(settings, data, load.seeds, load.private, steps=MOST_TIMED_STEPS)
    first = training.run(1 / MOST_TIMED_STEPS).seconds
    steps = int(np.clip(ROUND_SECONDS / max(first, 1e-9), 1, MOST_TIMED_STEPS // 4))
    totals = [first] + [training.run((1 + n * steps) / MOST_TIMED_STEPS).seconds for n in (1, 2, 3)]
    return float(median(np.diff(totals))) * len(load.seeds) / steps


def studies_per_gpu(seconds: dict[int, float], memory: tuple[float, float]) -> int:
    """`seconds` is a step's time at each multiple of the batch size.

    A card that does k times the work in little more time has room for k studies.
    """
    peak, there = memory
    idle = max(times for times, took in seconds.items() if took <= 1.5 * seconds[1])
    return max(min(idle, int(0.9 * there / peak)), 1)
