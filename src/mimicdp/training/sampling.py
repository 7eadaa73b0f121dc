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


class Part(NamedTuple):
    """Some of a sample's units, each in `size` consecutive columns."""

    rows: Tensor | slice
    mask: Tensor
    size: int


class Batch(NamedTuple):
    """One sample per seed, as (seeds, width). Padding has mask 0; rows of None means all.

    A unit is a row or, with `blocks`, a patient. Each block is a number of patients and the number
    of columns that each of them has, of which they fill the first.
    """

    rows: Tensor | None
    mask: Tensor
    blocks: tuple[tuple[int, int], ...] = ()

    def parts(self, limit: int) -> list[Part]:
        """The sample in parts of at most `limit` columns. A patient is never divided."""
        parts, start = [], 0
        for units, size in self.blocks or [(self.mask.shape[1], 1)]:
            end, stride = start + units * size, max(limit // size, 1) * size
            for first in range(start, end, stride):
                columns = slice(first, min(first + stride, end))
                rows = columns if self.rows is None else self.rows[:, columns]
                parts.append(Part(rows, self.mask[:, columns], size))
            start = end
        return parts

    @property
    def unit_mask(self) -> Tensor:
        if not self.blocks:
            return self.mask
        return torch.cat([mask[:, ::size] for _, mask, size in self.parts(2**62)], 1)


class PatientRows:
    """Which rows belong together. Patients are numbered from 0, in no meaningful order."""

    def __init__(self, ids: np.ndarray) -> None:
        _, owners, counts = np.unique(ids, return_inverse=True, return_counts=True)
        self.rows = owners.argsort(kind="stable")
        self.starts, self.counts = counts.cumsum() - counts, counts
        self.sizes = 2 ** np.frexp(counts - 1)[1].astype(np.int64)  # the next power of two

    def __len__(self) -> int:
        return len(self.counts)

    def batch(
        self, samples: Sequence[np.ndarray], device: torch.device, multiple: int = 1
    ) -> Batch:
        """All the rows of each seed's patients, in blocks of a width that `multiple` divides."""
        sizes = np.unique(self.sizes[np.concatenate(samples)]).tolist() or [1]
        rows, masks = zip(*(self._block(samples, size, multiple) for size in sizes), strict=True)
        blocks = tuple(block.shape[1:] for block in rows)
        index, mask = (
            _transfer(np.hstack([block.reshape(len(samples), -1) for block in each]), device)
            for each in (rows, masks)
        )
        return Batch(index, mask, blocks)

    def _block(
        self, samples: Sequence[np.ndarray], size: int, multiple: int
    ) -> tuple[np.ndarray, np.ndarray]:
        chosen = [sample[self.sizes[sample] == size] for sample in samples]
        most = max(*map(len, chosen), 1)
        shape, slots = (
            (len(samples), most + -most % max(multiple // size, 1), size),
            np.arange(size),
        )
        rows, mask = np.zeros(shape, np.int64), np.zeros(shape, np.float32)
        for seed, patients in enumerate(chosen):
            # A patient is padded with their own first row, so that no other's NaN can reach them.
            filled = slots < self.counts[patients, None]
            rows[seed, : len(patients)] = self.rows[self.starts[patients, None] + slots * filled]
            mask[seed, : len(patients)] = filled
        return rows, mask


def poisson_positions(generator: np.random.Generator, rate: float, length: int) -> np.ndarray:
    """Each of `length` positions independently with probability `rate`.

    The gaps between successes are geometric, so this costs the sample's size, not the data's.
    """
    found, end = [], -1
    while end < length:
        waits = generator.standard_exponential(int((length - end) * rate * 1.02) + 16)
        waits /= -math.log1p(-rate)
        gaps = waits.astype(np.int64)
        gaps += 1
        gaps[0] += end
        found.append(gaps.cumsum(out=gaps))
        end = gaps[-1]
    positions = np.concatenate(found) if len(found) > 1 else gaps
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
        index, mask, start = _transfer(indices, device), _transfer(masks, device), 0
        for width in widths.tolist():
            layout = (len(generators), width), (width, 1), start
            yield Batch(index.as_strided(*layout), mask.as_strided(*layout))
            start += len(generators) * width


def patient_batches(
    plan: Plan,
    patients: PatientRows,
    generators: Sequence[np.random.Generator],
    device: torch.device,
    multiple: int = 1,
) -> Iterator[Batch]:
    """Each patient is in a sample with all their rows, or not at all."""
    if plan.sample_rate == 1:
        yield from itertools.repeat(
            patients.batch([np.arange(len(patients))] * len(generators), device)
        )
    while True:
        samples = [poisson_positions(each, plan.sample_rate, len(patients)) for each in generators]
        yield patients.batch(samples, device, multiple)


def _pack(
    samples: list[np.ndarray], steps: int, rows: int, multiple: int
) -> tuple[np.ndarray, ...]:
    """Lay each step's samples side by side, padded to the longest. It overwrites `samples`."""
    starts = np.arange(steps + 1) * rows
    counts = np.diff([sample.searchsorted(starts) for sample in samples])
    widths = -(-np.maximum(counts.max(axis=0), 1) // multiple) * multiple
    # Each step and seed has a run of its sample's rows, and then one of padding, with owner 0.
    runs = np.stack([counts.T, (widths - counts).T], axis=-1).ravel()
    labels = np.zeros((steps, len(samples), 2), np.int16)
    labels[:, :, 0] = np.arange(1, len(samples) + 1)
    owners = labels.ravel().repeat(runs)
    indices = np.zeros(len(owners), np.int64)
    for seed, (sample, count) in enumerate(zip(samples, counts, strict=True), start=1):
        sample -= starts[:-1].repeat(count)
        indices[owners == seed] = sample
    return indices, (owners > 0).astype(np.float32), widths


def _transfer(array: np.ndarray, device: torch.device) -> Tensor:
    tensor = torch.from_numpy(array)
    return (tensor.pin_memory() if device.type == "cuda" else tensor).to(device, non_blocking=True)
