"""The gradients of one group of weights, for many units: written out, or as two factors."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import torch
from torch import Tensor, nn

# Opacus adds this to a norm before dividing by it. In 32 bits, rounding can still leave a clipped
# norm above the bound by about one part in ten million.
NORM_MARGIN = 1e-6
# Writing out one value of a gradient and reading it back takes about this many multiplications.
WRITING_COST = 30


def matrix_products(left: Tensor, right: Tensor, out: Tensor | None = None) -> Tensor:
    """torch.bmm, except for outer products, which on CUDA it would compile with Triton."""
    return (torch.mul if left.shape[-1] == 1 else torch.bmm)(left, right, out=out)


def rounding_allowance(norms: Tensor) -> Tensor:
    """What to add to the squared norm of a sum, given its parts' norms in the last dimension.

    Large parts that cancel leave mostly rounding error, which must not escape the clipping.
    """
    return norms.sum(-1).square() * (8 * torch.finfo(norms.dtype).eps)


@dataclass(frozen=True)
class Explicit:
    values: Tensor  # (units, ...)

    def squared_norms(self) -> Tensor:
        return torch.linalg.vector_norm(self.values.flatten(1), dim=1).square()

    def weighted_sum(self, factors: Tensor) -> Tensor:
        return (factors @ self.values.flatten(1)).view(self.values.shape[1:])


@dataclass(frozen=True)
class Factored:
    """A unit's gradient is the sum over positions of the outer products of `d` with `inputs`.

    Its norm follows from the two Gram matrices: the ghost norm of Li et al. (2022).
    """

    d: Tensor  # (units, positions, outputs): the loss's gradient at the layer's output
    inputs: Tensor  # (units, positions, inputs)

    def squared_norms(self) -> Tensor:
        # Squares too small for the number format must not hide a large input.
        lost = torch.finfo(self.d.dtype).tiny * self.d.shape[2]
        if self.d.shape[1] == 1:
            return (Explicit(self.d).squared_norms() + lost) * Explicit(self.inputs).squared_norms()
        of_d, of_inputs = (matrix_products(each, each.mT) for each in (self.d, self.inputs))
        of_d.diagonal(dim1=1, dim2=2).add_(lost)
        products = of_d.mul_(of_inputs)
        allowance = rounding_allowance(products.diagonal(dim1=1, dim2=2).sqrt())
        return products.sum((1, 2)).abs() + allowance

    def weighted_sum(self, factors: Tensor) -> Tensor:
        return (self.d * factors[:, None, None]).flatten(0, 1).T @ self.inputs.flatten(0, 1)

    def written_out(self) -> Explicit:
        return Explicit(matrix_products(self.d.mT, self.inputs))

    def cheapest(self) -> "Factored | Explicit":
        """Gram matrices grow with the square of the positions, so long series are written out."""
        _, positions, outputs = self.d.shape
        inputs = self.inputs.shape[2]
        long = positions**2 * (inputs + outputs) > WRITING_COST * inputs * outputs
        return self.written_out() if long else self


class Term(NamedTuple):
    """Several `parameters` share the gradient's columns, in order. A vector takes one."""

    gradient: Explicit | Factored
    parameters: Sequence[nn.Parameter]
    units: Tensor | slice = slice(None)


Loss = Callable[[Tensor], Tensor]  # from the logits to the sum of the rows' losses


class UnitGradients(Protocol):
    def terms(self, x: Tensor, loss: Loss, size: int) -> list[Term]:
        """The gradients of the units in `x`, each of which has `size` consecutive rows."""


@torch.inference_mode()
def unit_norms(terms: Sequence[Term], like: Tensor) -> Tensor:
    squares = torch.zeros_like(like)
    for term in terms:
        squares[term.units] += term.gradient.squared_norms()
    return squares.sqrt_()


@torch.inference_mode()
def weighted_sums(terms: Sequence[Term], factors: Tensor) -> list[tuple[nn.Parameter, Tensor]]:
    """The sum of the units' gradients, each times its factor, in pieces by parameter."""
    pieces = []
    for gradient, parameters, units in terms:
        total = gradient.weighted_sum(factors[units])
        total = total.view(len(parameters[0]) if len(parameters) > 1 else 1, -1)
        columns = total.split([each.numel() // len(total) for each in parameters], 1)
        pieces += [(p, part.view_as(p)) for p, part in zip(parameters, columns, strict=True)]
    return pieces


@torch.inference_mode()
def zero_non_finite(terms: Sequence[Term]) -> None:
    for term in terms:
        for tensor in vars(term.gradient).values():
            tensor.nan_to_num_(0, 0, 0)


def by_unit(rows: Tensor, size: int) -> Tensor:
    """Add up each unit's rows."""
    return rows if size == 1 else rows.unflatten(0, (-1, size)).sum(1)
