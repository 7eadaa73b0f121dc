"""The fused engine's layers. Activations are (seeds, units, stays), the fastest layout on CPU.

`forward` keeps what `backward` needs. `backward` takes d, the gradient of each stay's own loss
at the layer's output, and returns it at the input. Activations work in place, and the other layers
write to `out` if it is given. That is how the values that make up the gradients come to lie side
by side (fused_gradients.py).
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from mimicdp.training.gradients.terms import matrix_products
from mimicdp.training.models.mlp import TemperedSigmoid


class Parameter(NamedTuple):
    """Views into the flat weights and into the flat sum of gradients."""

    value: Tensor
    total: Tensor


class Linear:
    def __init__(self, weight: Parameter, bias: Parameter) -> None:
        self.weight, self.bias, self.transposed = weight, bias, weight.value.mT

    def forward(self, a: Tensor, mask: Tensor, out: Tensor | None) -> Tensor:
        return torch.baddbmm(self.bias.value, self.weight.value, a, out=out)

    def backward(self, d: Tensor, out: Tensor | None) -> Tensor:
        return matrix_products(self.transposed, d, out=out)


class GroupNorm:
    def __init__(self, weight: Parameter, bias: Parameter, groups: int, eps: float) -> None:
        self.weight, self.bias, self.groups, self.eps = weight, bias, groups, eps

    def _grouped(self, tensor: Tensor) -> Tensor:
        return tensor.unflatten(1, (self.groups, -1))

    def _mean(self, grouped: Tensor) -> Tensor:
        return grouped.mean(2, keepdim=True)

    def forward(self, a: Tensor, mask: Tensor, out: Tensor | None) -> Tensor:
        grouped = self._grouped(a)
        self.mean = self._mean(grouped)
        self.variance = self._mean(grouped.sub_(self.mean).square())
        self.scale = (self.variance + self.eps).rsqrt_()
        self.x = grouped.mul_(self.scale).flatten(1, 2)
        return torch.addcmul(self.bias.value, self.x, self.weight.value, out=out)

    def backward(self, d: Tensor, out: Tensor | None) -> Tensor:
        result = torch.mul(d, self.weight.value, out=out)
        inner, x = self._grouped(result), self._grouped(self.x)
        along_x = self._mean(inner * x)
        inner.sub_(self._mean(inner)).addcmul_(x, along_x, value=-1).mul_(self.scale)
        return result


class BatchNorm(GroupNorm):
    """The same arithmetic, with means taken over a sample's stays. Never private."""

    def __init__(self, weight: Parameter, bias: Parameter, module: nn.BatchNorm1d) -> None:
        super().__init__(weight, bias, groups=1, eps=module.eps)
        self.momentum = module.momentum or 0.0
        self.running_mean = torch.zeros_like(bias.value).unsqueeze(1)
        self.running_var = torch.ones_like(self.running_mean)

    def _mean(self, grouped: Tensor) -> Tensor:
        return grouped @ self.shares

    def forward(self, a: Tensor, mask: Tensor, out: Tensor | None) -> Tensor:
        count = mask.sum(1)[:, None, None, None]
        self.shares = mask[:, None, :, None] / count.clamp(min=1)
        output = super().forward(a, mask, out)
        rate = (count > 1).to(a) * self.momentum
        self.running_mean.lerp_(self.mean, rate)
        self.running_var.lerp_(self.variance * count / (count - 1).clamp(min=1), rate)
        return output


class Activation:
    KNOWN = (nn.ReLU, nn.Tanh, TemperedSigmoid)

    def __init__(self, module: nn.Module) -> None:
        self.module = module

    def forward(self, a: Tensor, mask: Tensor, out: Tensor | None) -> Tensor:
        module = self.module
        if isinstance(module, TemperedSigmoid):
            self.output = a.mul_(module.temperature).sigmoid()
            return torch.mul(self.output, module.scale, out=a).sub_(module.offset)
        self.output = a.relu_() if isinstance(module, nn.ReLU) else a.tanh_()
        return self.output

    def backward(self, d: Tensor, out: Tensor | None) -> Tensor:
        module, aten = self.module, torch.ops.aten
        if isinstance(module, TemperedSigmoid):
            aten.sigmoid_backward.grad_input(d, self.output, grad_input=d)
            return d.mul_(module.scale * module.temperature)
        if isinstance(module, nn.ReLU):
            return aten.threshold_backward.grad_input(d, self.output, 0, grad_input=d)
        return aten.tanh_backward.grad_input(d, self.output, grad_input=d)


Layer = Linear | GroupNorm | Activation
