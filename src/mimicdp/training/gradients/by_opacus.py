"""Every row's whole gradient, from Opacus's default mode. It is slow, and suits any module."""

import warnings

from opacus import GradSampleModule
from torch import Tensor, nn

from mimicdp.training.gradients.terms import Explicit, Loss, Term, by_unit
from mimicdp.training.model import trainable


class OpacusGradients:
    def __init__(self, model: nn.Module) -> None:
        self.model = GradSampleModule(model, loss_reduction="sum")
        self.parameters = trainable(model)

    def terms(self, x: Tensor, loss: Loss, size: int) -> list[Term]:
        self.model.zero_grad(set_to_none=True)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Full backward hook is firing")
            loss(self.model(x)).backward()
        rows = (each.grad_sample.reshape(len(x), -1) for each in self.parameters)  # type: ignore[attr-defined]
        return [
            Term(Explicit(by_unit(values, size)), [parameter])
            for parameter, values in zip(self.parameters, rows, strict=True)
        ]
