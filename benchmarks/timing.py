"""Interleaved timing, so that a busy moment hits every contender alike."""

import ctypes
import math
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from statistics import median

import torch

from mimicdp.training.device import clock
from mimicdp.training.examples import Examples
from mimicdp.training.invented import ROWS, invented_examples

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
HELD_OUT = 6_281

Runner = Callable[[int], object]  # does its work that many times


def random_examples(rows: int = ROWS) -> Examples:
    """Random numbers in the shape of the phenotyping task."""
    return invented_examples(DEVICE, rows=rows)


def seconds(runner: Runner, count: int = 1) -> float:
    torch.set_flush_denormal(True)  # our loop does this, so the peers get it too
    start = clock(DEVICE)
    runner(count)
    return (clock(DEVICE) - start) / count


def medians(runners: dict[str, Runner], rounds: int = 9, slot: float = 0.06) -> dict[str, float]:
    """Each round gives each runner about `slot` seconds. Slow ones get three rounds."""
    warm = {name: seconds(runner) for name, runner in runners.items()}
    warm = {name: seconds(runners[name], 3) if took < 0.5 else took for name, took in warm.items()}
    times: dict[str, list[float]] = {name: [] for name in runners}
    for round_number in range(rounds):
        for name, runner in runners.items():
            if warm[name] < 0.5 or round_number % (rounds // 3) == 0:
                times[name].append(seconds(runner, math.ceil(slot / warm[name])))
    return {name: median(each) for name, each in times.items()}


def _status_mb(key: str) -> float:
    return int(re.findall(rf"{key}:\s+(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def peak_mb(work: Callable[[], object]) -> float:
    """The memory that `work` takes beyond what is held already; NaN without Linux or CUDA."""
    if DEVICE.type == "cuda":
        torch.cuda.reset_peak_memory_stats()
        before = torch.cuda.memory_allocated()
        work()
        return (torch.cuda.max_memory_allocated() - before) / 2**20
    with suppress(OSError, AttributeError):
        ctypes.CDLL(None).malloc_trim(0)
        Path("/proc/self/clear_refs").write_text("5")
        before = _status_mb("VmRSS")
        work()
        return _status_mb("VmHWM") - before
    return math.nan
