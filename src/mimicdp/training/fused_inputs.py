"""A sample's features and labels, gathered into reused memory for the fused engine."""

from typing import NamedTuple

import torch
from torch import Tensor

CACHE_LINE = 16  # values. On a CPU, rows that start on one make the gradient's product faster.


class Sample(NamedTuple):
    x: Tensor  # (seeds, stays, features); the others are (seeds, ..., stays)
    transposed: Tensor
    y: Tensor
    x_squares: Tensor

    @classmethod
    def of(cls, x: Tensor, targets: Tensor) -> "Sample":
        return cls(x, x.mT, *targets.mT.tensor_split([-1], 1))


class Inputs:
    def __init__(self, x: Tensor, y: Tensor, x_squares: Tensor, seeds: int) -> None:
        # Side by side, a stay's labels and its input's squared norm take one gather.
        self.sources, self.seeds = (x, torch.column_stack([y, x_squares])), seeds
        self.memory = [source[:0] for source in self.sources]
        self.views: dict[int, tuple[list[Tensor], Sample]] = {}  # by the number of rows

    def take(self, rows: Tensor | slice) -> Sample:
        if isinstance(rows, slice):
            return Sample.of(*(each[rows].expand(self.seeds, -1, -1) for each in self.sources))
        flat = rows.reshape(-1)
        outs, sample = self.views.get(rows.numel()) or self._make_views(rows.numel())
        for source, out in zip(self.sources, outs, strict=True):
            torch.index_select(source, 0, flat, out=out)
        return sample

    def _make_views(self, size: int) -> tuple[list[Tensor], Sample]:
        if size > len(self.memory[0]):
            self.views.clear()
            self.memory = [_rows_like(source, size * 5 // 4) for source in self.sources]
        outs = [each[:size] for each in self.memory]
        self.views[size] = outs, Sample.of(*(out.unflatten(0, (self.seeds, -1)) for out in outs))
        return self.views[size]


def _rows_like(source: Tensor, count: int) -> Tensor:
    width = source.shape[1]
    padding = -width % CACHE_LINE if source.is_cpu else 0
    return source.new_empty(count, width + padding)[:, :width]
