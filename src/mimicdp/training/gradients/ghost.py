"""Ghost norms from one backward pass, for modules whose weights lie in ordinary layers.

The pass stops at each layer's output, and so computes no gradient of a weight. A linear layer's
gradients stay in factors. Those of other layers, which have few weights, are written out.
"""

from collections import defaultdict
from typing import Any, NamedTuple

import torch
from opacus import GradSampleModule
from torch import Tensor, nn
from torch.autograd.graph import GradientEdge, get_gradient_edge

from mimicdp.training.gradients.terms import Explicit, Factored, Loss, Term, by_unit
from mimicdp.training.model import trainable


class Call(NamedTuple):
    layer: Any
    inputs: list[Tensor]
    output: GradientEdge


class GhostGradients:
    def __init__(self, model: nn.Module) -> None:
        self.model = model
        self.layers = [
            layer
            for layer in model.modules()
            if trainable(layer) and not any(map(trainable, layer.children()))
        ]

    def terms(self, x: Tensor, loss: Loss, size: int) -> list[Term]:
        """If `x` requires a gradient, that is left in `x.grad`."""
        logits, calls = self._forward(x)
        ends: list[Any] = [call.output for call in calls] + [x] * x.requires_grad
        found = torch.autograd.grad(loss(logits), ends, allow_unused=True)
        if x.requires_grad:
            x.grad = found[-1]
        reached = [(call, d) for call, d in zip(calls, found, strict=False) if d is not None]
        return _terms(reached, len(x) // size, size)

    def _forward(self, x: Tensor) -> tuple[Tensor, list[Call]]:
        calls: list[Call] = []

        def record(layer: nn.Module, inputs: tuple, output: Tensor) -> None:
            if output.requires_grad:
                calls.append(Call(layer, [x.detach() for x in inputs], get_gradient_edge(output)))

        hooks = [layer.register_forward_hook(record, prepend=True) for layer in self.layers]
        try:
            return self.model(x), calls
        finally:
            for hook in hooks:
                hook.remove()


def _terms(calls: list[tuple[Call, Tensor]], units: int, size: int) -> list[Term]:
    """One term for each parameter, however many layers and calls share it."""
    factors: dict[nn.Parameter, list[tuple[Tensor, Tensor]]] = defaultdict(list)
    written: dict[nn.Parameter, list[Tensor]] = defaultdict(list)
    for (layer, inputs, _), d in calls:
        if type(layer).forward is not nn.Linear.forward:
            for parameter, rows in _row_gradients(layer, inputs, d).items():
                written[parameter].append(by_unit(rows, size).reshape(units, -1))
            continue
        d = d.reshape(units, -1, layer.out_features)
        if layer.weight.requires_grad:
            factors[layer.weight].append((d, inputs[0].reshape(units, -1, layer.in_features)))
        if layer.bias is not None and layer.bias.requires_grad:
            written[layer.bias].append(d.sum(1))
    terms = []
    for weight, uses in factors.items():
        joined = uses[0] if len(uses) == 1 else (torch.cat(s, 1) for s in zip(*uses, strict=True))
        if weight in written:
            written[weight].append(Factored(*joined).written_out().values.flatten(1))
        else:
            terms.append(Term(Factored(*joined).cheapest(), [weight]))
    return terms + [Term(Explicit(sum(rest, first)), [p]) for p, (first, *rest) in written.items()]


@torch.no_grad()
def _row_gradients(layer: nn.Module, inputs: list[Tensor], d: Tensor) -> dict[nn.Parameter, Tensor]:
    if sampler := GradSampleModule.GRAD_SAMPLERS.get(type(layer)):
        return sampler(layer, inputs, d)
    named = {name: each for name, each in layer.named_parameters() if each.requires_grad}

    def product(weights: Any, d: Tensor, *row: Tensor) -> Tensor:
        return (torch.func.functional_call(layer, weights, tuple(x[None] for x in row)) * d).sum()

    per_row = torch.vmap(torch.func.grad(product), in_dims=(None, 0, *[0] * len(inputs)))
    return {named[name]: rows for name, rows in per_row(named, d, *inputs).items()}
