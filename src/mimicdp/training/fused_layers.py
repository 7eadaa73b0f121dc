"""The fused engine's layers. Activations are (seeds, units, stays), the fastest layout on CPU.

`forward` keeps what `backward` needs. `backward` takes d, the gradient of each stay's own loss
at the layer's output, and returns it at the input. A layer with parameters then knows every
stay's squared gradient norm, and can add the stays' weighted gradients to a total, without ever
forming a per-stay gradient.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from mimicdp.training.models.mlp import TemperedSigmoid


class Parameter(NamedTuple):
    """Views into the flat weights and into the flat sum of gradients."""

    value: Tensor
    total: Tensor


def _squares(tensor: Tensor) -> Tensor:
    return torch.linalg.vecdot(tensor, tensor, dim=1)


class Linear:
    def __init__(self, weight: Parameter, bias: Parameter) -> None:
        self.weight, self.bias = weight, bias

    def forward(self, a: Tensor, mask: Tensor) -> Tensor:
        self.a = a
        return torch.baddbmm(self.bias.value, self.weight.value, a)

    def backward(self, d: Tensor) -> Tensor:
        self.d = d
        return torch.bmm(self.weight.value.mT, d)

    def squared_norms(self, input_squares: Tensor | None = None) -> Tensor:
        # The gradient is the outer product of d with (a, 1).
        squares = _squares(self.d)
        return squares.addcmul_(
            squares, _squares(self.a) if input_squares is None else input_squares
        )

    def accumulate(self, factors: Tensor) -> None:
        self.bias.total.baddbmm_(self.d, factors.mT)
        self.weight.total.baddbmm_(self.d.mul_(factors), self.a.mT)


class GroupNorm:
    def __init__(self, weight: Parameter, bias: Parameter, groups: int, eps: float) -> None:
        self.weight, self.bias, self.groups, self.eps = weight, bias, groups, eps

    def _grouped(self, tensor: Tensor) -> Tensor:
        return tensor.unflatten(1, (self.groups, -1))

    def _mean(self, grouped: Tensor) -> Tensor:
        return grouped.mean(2, keepdim=True)

    def forward(self, a: Tensor, mask: Tensor) -> Tensor:
        grouped = self._grouped(a)
        self.mean = self._mean(grouped)
        self.variance = self._mean(grouped.sub_(self.mean).square())
        self.scale = (self.variance + self.eps).rsqrt_()
        self.x = grouped.mul_(self.scale).flatten(1, 2)
        return torch.addcmul(self.bias.value, self.x, self.weight.value)

    def backward(self, d: Tensor) -> Tensor:
        self.d, self.dx = d, d * self.x
        inner, x = self._grouped(d * self.weight.value), self._grouped(self.x)
        along_x = self._mean(inner * x)
        inner.sub_(self._mean(inner)).addcmul_(x, along_x, value=-1)
        return inner.mul_(self.scale).flatten(1, 2)

    def squared_norms(self) -> Tensor:
        return _squares(self.dx).add_(_squares(self.d))

    def accumulate(self, factors: Tensor) -> None:
        self.weight.total.baddbmm_(self.dx, factors.mT)
        self.bias.total.baddbmm_(self.d, factors.mT)


class BatchNorm(GroupNorm):
    """The same arithmetic, with means taken over a sample's stays. Never private."""

    def __init__(self, weight: Parameter, bias: Parameter, module: nn.BatchNorm1d) -> None:
        super().__init__(weight, bias, groups=1, eps=module.eps)
        self.momentum = module.momentum or 0.0
        self.running_mean = torch.zeros_like(bias.value).unsqueeze(1)
        self.running_var = torch.ones_like(self.running_mean)

    def _mean(self, grouped: Tensor) -> Tensor:
        return grouped @ self.shares

    def forward(self, a: Tensor, mask: Tensor) -> Tensor:
        count = mask.sum(1)[:, None, None, None]
        self.shares = mask[:, None, :, None] / count.clamp(min=1)
        output = super().forward(a, mask)
        rate = (count > 1).to(a) * self.momentum
        self.running_mean.lerp_(self.mean, rate)
        self.running_var.lerp_(self.variance * count / (count - 1).clamp(min=1), rate)
        return output


class Activation:
    KNOWN = (nn.ReLU, nn.Tanh, TemperedSigmoid)

    def __init__(self, module: nn.Module) -> None:
        self.module = module

    def forward(self, a: Tensor, mask: Tensor) -> Tensor:
        module = self.module
        if isinstance(module, TemperedSigmoid):
            self.output = a.mul_(module.temperature).sigmoid_()
            return (self.output * module.scale).sub_(module.offset)
        self.output = a.relu_() if isinstance(module, nn.ReLU) else a.tanh_()
        return self.output

    def backward(self, d: Tensor) -> Tensor:
        module, aten = self.module, torch.ops.aten
        if isinstance(module, TemperedSigmoid):
            return aten.sigmoid_backward(d, self.output).mul_(module.scale * module.temperature)
        if isinstance(module, nn.ReLU):
            return aten.threshold_backward.default(d, self.output, 0)
        return aten.tanh_backward.default(d, self.output)
