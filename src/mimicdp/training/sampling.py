"""Poisson samples, drawn many steps ahead so that a step needs no transfer to the device."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from mimicdp.privacy.plan import Plan

ROWS_AHEAD, MAX_STEPS_AHEAD = 2**17, 512


class Batch(NamedTuple):
    """One sample per seed, as (seeds, width). Padding has mask 0; rows of None means all."""

    rows: Tensor | None
    mask: Tensor


def poisson_positions(generator: np.random.Generator, rate: float, length: int) -> np.ndarray:
    """Each of `length` positions independently with probability `rate`.

    The gaps between successes are geometric, so this costs the sample's size, not the data's.
    """
    found, end = [], -1
    while end < length:
        waits = generator.standard_exponential(int((length - end) * rate * 1.02) + 16)
        found.append(end + np.cumsum((waits / -math.log1p(-rate)).astype(np.int64) + 1))
        end = found[-1][-1]
    positions = np.concatenate(found)
    return positions[: np.searchsorted(positions, length)]


def batches(
    plan: Plan,
    rows: int,
    generators: Sequence[np.random.Generator],
    device: torch.device,
    multiple: int = 1,
) -> Iterator[Batch]:
    """Samples are padded to a width that `multiple` divides."""
    if plan.sample_rate == 1:
        yield from itertools.repeat(Batch(None, torch.ones(len(generators), rows, device=device)))
    steps = max(1, min(plan.steps, MAX_STEPS_AHEAD, int(ROWS_AHEAD / plan.expected_batch_size)))
    while True:
        samples = [poisson_positions(each, plan.sample_rate, steps * rows) for each in generators]
        indices, masks, widths = _pack(samples, steps, rows, multiple)
        sizes = (widths * len(generators)).tolist()
        on_device = (_transfer(array, device).split(sizes) for array in (indices, masks))
        for index, mask in zip(*on_device, strict=True):
            yield Batch(index.view(len(generators), -1), mask.view(len(generators), -1))


def _pack(
    samples: list[np.ndarray], steps: int, rows: int, multiple: int
) -> tuple[np.ndarray, ...]:
    """Lay each step's samples side by side, padded to the longest."""
    edges = np.array([np.searchsorted(sample, np.arange(steps + 1) * rows) for sample in samples])
    counts = np.diff(edges)
    widths = -(-np.maximum(counts.max(axis=0), 1) // multiple) * multiple
    offsets = (widths.cumsum() - widths) * len(samples)
    indices = np.zeros(widths.sum() * len(samples), np.int64)
    masks = np.zeros(len(indices), np.float32)
    for seed, sample in enumerate(samples):
        shift = np.repeat(offsets + seed * widths - edges[seed, :-1], counts[seed])
        slots = np.arange(len(sample)) + shift
        indices[slots] = sample - np.repeat(np.arange(steps) * rows, counts[seed])
        masks[slots] = 1
    return indices, masks, widths


def _transfer(array: np.ndarray, device: torch.device) -> Tensor:
    tensor = torch.from_numpy(array)
    return (tensor.pin_memory() if device.type == "cuda" else tensor).to(device, non_blocking=True)
