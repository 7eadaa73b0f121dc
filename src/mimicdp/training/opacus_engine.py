"""Any module, trained by Opacus and torch.optim. It is also the oracle for the fused engine."""

import copy
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from opacus import GradSampleModule
from opacus.optimizers import DPOptimizer
from torch import Tensor, nn

from mimicdp.config.hyperparameters import Hyperparameters
from mimicdp.training.examples import Examples
from mimicdp.training.model import losses, trainable
from mimicdp.training.sampling import Batch

PER_STAY_VALUES = 2**27  # per-stay gradients held at once: 512 MB


class OpacusEngine:
    """Trains one seed."""

    def __init__(
        self, models: Sequence[nn.Module], data: Examples, settings: Hyperparameters, divisor: float
    ) -> None:
        (model,) = models
        self.model = copy.deepcopy(model).to(data.y).train()
        self.data, self.divisor = data, divisor
        self.parameters = trainable(self.model)
        self.weights = nn.utils.parameters_to_vector(self.parameters).detach()[None]
        nn.utils.vector_to_parameters(self.weights[0], self.parameters)
        self.total = torch.zeros_like(self.weights)
        self.mixes_stays = any(isinstance(each, nn.BatchNorm1d) for each in model.modules())
        sgd = partial(torch.optim.SGD, momentum=settings.momentum)
        optimizer: Any = torch.optim.Adam if settings.optimizer == "adam" else sgd
        self.optimizer = optimizer(
            self.parameters, lr=settings.learning_rate, weight_decay=settings.weight_decay
        )
        self.clipper: Any = None

    def step(self, batch: Batch, bound: Tensor | None, draw_noise: Callable[[], None]) -> Tensor:
        norms = self.accumulate(batch, bound, draw_noise)
        totals = self.total[0].split([parameter.numel() for parameter in self.parameters])
        for parameter, total in zip(self.parameters, totals, strict=True):
            parameter.grad = total.view_as(parameter) / self.divisor
        self.optimizer.step()
        return norms

    def accumulate(self, batch: Batch, bound: Tensor | None, begin: Callable[[], object]) -> Tensor:
        begin()
        (mask,) = batch.mask
        rows = torch.arange(len(mask), device=mask.device) if batch.rows is None else batch.rows[0]
        if bound is not None:
            size = max(PER_STAY_VALUES // self.weights.numel(), 1)
            parts = zip(rows.split(size), mask.split(size), strict=True)
            return torch.cat([self._add_clipped(*part, float(bound)) for part in parts])[None]
        if not self.mixes_stays or mask.sum() > 1:
            self.optimizer.zero_grad()
            self._backward(rows, mask)
            self._add([parameter.grad for parameter in self.parameters])
        return batch.mask

    def _backward(self, rows: Tensor, mask: Tensor) -> None:
        if len(rows) == 1:  # torch's group norm refuses a lone row; its copy weighs nothing
            rows, mask = rows.repeat(2), torch.cat([mask, torch.zeros_like(mask)])
        logits = self.model(self.data.inputs(rows))
        loss = losses(logits, self.data.y[rows], multiclass=self.data.shape.multiclass)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Full backward hook is firing")
            (loss * mask).sum().backward()

    def _add_clipped(self, rows: Tensor, mask: Tensor, bound: float) -> Tensor:
        self.clipper = self.clipper or self._attach_opacus()
        self.clipper.max_grad_norm = bound
        self.clipper.zero_grad()
        self._backward(rows, mask)
        norms = [sample.flatten(1).norm(dim=1) for sample in self.clipper.grad_samples]
        self.clipper.clip_and_accumulate()
        self._add([parameter.summed_grad for parameter in self.clipper.params])
        return torch.stack(norms).norm(dim=0)[: len(rows)]

    def _attach_opacus(self) -> Any:
        self.model = GradSampleModule(self.model, loss_reduction="sum")
        # The loop draws the noise for both engines, so Opacus only clips and sums.
        return DPOptimizer(
            self.optimizer,
            noise_multiplier=0,
            max_grad_norm=1,
            expected_batch_size=None,
            loss_reduction="sum",
        )

    def _add(self, gradients: list[Any]) -> None:
        self.total[0] += torch.cat([gradient.flatten() for gradient in gradients])

    def buffers(self, seed: int) -> list[Tensor]:
        return [buffer for buffer in self.model.buffers() if buffer.is_floating_point()]
