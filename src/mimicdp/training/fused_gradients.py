"""Every stay's gradient in factored form, with all layers in one tensor.

A stay's gradient of a bias is d, that of a norm's weight is d times its normalised input, and that
of a matrix is the outer product of d with the layer's input. So their norms and their weighted
sum need no per-stay gradient, and one operation can serve every layer.
"""

from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

import torch
from torch import Tensor

from mimicdp.training.fused_layers import GroupNorm, Layer, Linear
from mimicdp.training.gradients.terms import Factored, rounding_allowance


class GradientViews:
    """Views into reused memory, for passes of one number of stays.

    The parts of `values` are each matrix's d, the norms' vectors, and each later matrix's input.
    Matrices are listed from the last, so that the hidden layers' parts, of one width, adjoin.
    """

    def __init__(self, layers: Sequence[Layer], memory: Tensor, seeds: int, stays: int) -> None:
        linear = [layer for layer in reversed(layers) if isinstance(layer, Linear)]
        norms = [layer for layer in layers if isinstance(layer, GroupNorm)]
        vectors = [n.bias for n in linear] + [n.bias for n in norms] + [n.weight for n in norms]
        sizes = _part_sizes(layers)
        whole = memory[: seeds * values_per_stay(layers) * stays].view(seeds, -1, stays)
        self.values, self.squares, sums = whole.split([sum(sizes), sum(sizes), len(sizes) + 1], 1)
        parts = self.values.split(sizes, 1)
        d: dict[Layer, Tensor] = dict(zip((*linear, *norms), parts, strict=False))
        inputs: dict[Layer, Tensor] = dict(zip(linear, parts[len(vectors) :], strict=False))
        # Where the loss and the layers put their results.
        neighbours = list(pairwise(layer for layer in layers if layer in d))
        self.forward = {layer: inputs.get(following) for layer, following in neighbours}
        self.backward = {layer: d[previous] for previous, layer in neighbours}
        self.last, self.dx = d[layers[-1]], dict(zip(norms, parts[len(d) :], strict=False))

        self._vectors = [(vector.total, part) for vector, part in zip(vectors, parts, strict=False)]
        self._matrices = [(n.weight.total, d[n], inputs[n].mT) for n in linear[:-1]]
        self._first = linear[-1].weight.total, d[linear[-1]]
        self._all_d = self.values[:, : sum(sizes[: len(linear)])]
        self._runs = list(_equal_runs(sizes, self.squares, sums))
        self._vector_sums, self._input_sums = sums.split([len(vectors), len(linear)], 1)
        self._d_sums, self._x_sums = sums[:, : len(linear)], sums[:, -1:]

    def norms(self, x_squares: Tensor) -> Tensor:
        torch.mul(self.values, self.values, out=self.squares)
        for squares, sums in self._runs:
            torch.sum(squares, 2, out=sums)
        self._x_sums.copy_(x_squares)
        self._d_sums.addcmul_(self._d_sums, self._input_sums)
        return self._vector_sums.sum(1).sqrt_()

    def patient_norms(self, x: Tensor, row_norms: Tensor, size: int) -> Tensor:
        """The norm of the summed gradient of each `size` consecutive stays."""
        squares = rounding_allowance(row_norms.unflatten(1, (-1, size)))
        for _, part in self._vectors:
            squares += part.unflatten(2, (-1, size)).sum(3).square().sum(1)
        for _, d, inputs in [(*self._first, x), *self._matrices]:
            factors = (each.contiguous().view(-1, size, each.shape[2]) for each in (d.mT, inputs))
            squares += Factored(*factors).cheapest().squared_norms().view_as(squares)
        return squares.sqrt_()

    def accumulate(self, x: Tensor, factors: Tensor) -> None:
        """Add each stay's gradient, times its factor, to the total."""
        row = factors.unsqueeze(1)
        column = row.mT
        for total, part in self._vectors:
            total.baddbmm_(part, column)
        self._all_d.mul_(row)
        for total, d, inputs in [(*self._first, x), *self._matrices]:
            total.baddbmm_(d, inputs)


def values_per_stay(layers: Sequence[Layer]) -> int:
    """The parts, their squares, each one's sum of squares, and that of the model's input."""
    sizes = _part_sizes(layers)
    return 2 * sum(sizes) + len(sizes) + 1


def _part_sizes(layers: Sequence[Layer]) -> list[int]:
    matrices = [layer.weight.value for layer in reversed(layers) if isinstance(layer, Linear)]
    norms = [layer.bias.value.shape[1] for layer in layers if isinstance(layer, GroupNorm)]
    return [m.shape[1] for m in matrices] + norms * 2 + [m.shape[2] for m in matrices[:-1]]


def _equal_runs(sizes: list[int], squares: Tensor, sums: Tensor) -> Iterator[tuple[Tensor, Tensor]]:
    """Adjoining parts of one size, which a single operation can sum, and where their sums go."""
    runs = [(len(list(run)), size) for size, run in groupby(sizes)]
    blocks = squares.split([count * size for count, size in runs], 1)
    targets = sums[:, :-1].split([count for count, _ in runs], 1)
    for run, block, target in zip(runs, blocks, targets, strict=True):
        yield block.unflatten(1, run), target
