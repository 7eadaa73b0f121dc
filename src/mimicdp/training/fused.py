"""The default engine for MLPs: all seeds in the same products, and no per-stay gradients."""

from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from mimicdp.config.hyperparameters import Hyperparameters
from mimicdp.training.examples import Examples
from mimicdp.training.fused_layers import Activation, BatchNorm, GroupNorm, Linear, Parameter
from mimicdp.training.sampling import Batch

# Large samples pass in slices of this many values per layer: in cache on a CPU, and bounded.
SLICE_VALUES = {"cpu": 2**21, "other": 2**27}
NORM_MARGIN = 1e-6  # as in Opacus, so that rounding never lifts a clipped norm above the bound


class FusedEngine:
    def __init__(
        self, models: Sequence[nn.Module], data: Examples, settings: Hyperparameters, divisor: float
    ) -> None:
        self.settings, self.divisor, self.models = settings, divisor, models
        self.x, self.x_squares = data.limited(settings.feature_limit)
        self.y, self.multiclass = data.y, data.shape.multiclass
        flat = [nn.utils.parameters_to_vector(model.parameters()).detach() for model in models]
        self.weights = torch.stack(flat).to(self.x)
        self.total, self.first_moment, self.second_moment = self.x.new_zeros(3, *self.weights.shape)
        self.count = self.x.new_zeros((), dtype=torch.float32)
        self.layers = list(self._layers(models[0]))
        self.trainable = [layer for layer in self.layers if not isinstance(layer, Activation)]
        self.mixes_stays = any(isinstance(layer, BatchNorm) for layer in self.layers)
        values = SLICE_VALUES["cpu" if self.x.is_cpu else "other"]
        widest = max((data.shape.inputs, *settings.hidden_widths))
        self.slice = max(values // (widest * len(models)), 64)
        self.gathered = self.x.new_empty(0, data.shape.inputs)

    def _layers(self, model: nn.Module) -> Iterator[Any]:
        sizes = [parameter.numel() for parameter in model.parameters()]
        pairs = zip(self.weights.split(sizes, 1), self.total.split(sizes, 1), strict=True)
        for module in list(model.children())[1:]:  # the first only limits the inputs
            views = [
                Parameter(*(part.unflatten(1, (len(parameter), -1)) for part in next(pairs)))
                for parameter in module.parameters()
            ]
            if isinstance(module, nn.Linear):
                yield Linear(*views)
            elif isinstance(module, nn.GroupNorm):
                yield GroupNorm(views[0], views[1], module.num_groups, module.eps)
            elif isinstance(module, nn.BatchNorm1d):
                yield BatchNorm(views[0], views[1], module)
            else:
                yield Activation(module)

    def step(self, batch: Batch, bound: Tensor | None) -> Tensor:
        """Add the clipped gradients to the noise in `total`, update, and return the norms."""
        norms = self.accumulate(batch, bound)
        self._update()
        return norms

    def accumulate(self, batch: Batch, bound: Tensor | None) -> Tensor:
        width = batch.mask.shape[1]
        if self.mixes_stays:
            # Batch statistics need the whole sample, and at least two stays.
            mask = batch.mask * (batch.mask.sum(1, keepdim=True) > 1)
            return self._pass(Batch(batch.rows, mask), slice(0, width), bound)
        if width <= self.slice:
            return self._pass(batch, slice(0, width), bound)
        size = -(-width // -(-width // self.slice))
        parts = [slice(start, start + size) for start in range(0, width, size)]
        return torch.cat([self._pass(batch, part, bound) for part in parts], dim=1)

    def _gather(self, rows: Tensor | None, part: slice) -> tuple[Tensor, Tensor, Tensor]:
        if rows is None:
            return (
                self.x[part].expand(len(self.weights), -1, -1),
                self.x_squares[part],
                self.y[part],
            )
        flat = rows[:, part].reshape(-1)
        if len(flat) > len(self.gathered):
            self.gathered = self.x.new_empty(len(flat) * 5 // 4, self.x.shape[1])
        x = torch.index_select(self.x, 0, flat, out=self.gathered[: flat.shape[0]])
        seeds = rows.shape[0]
        return (
            x.view(seeds, -1, x.shape[1]),
            self.x_squares.index_select(0, flat).view(seeds, -1),
            self.y.index_select(0, flat).view(seeds, -1, self.y.shape[1]),
        )

    def _pass(self, batch: Batch, part: slice, bound: Tensor | None) -> Tensor:
        x, x_squares, y = self._gather(batch.rows, part)
        a, mask = x.mT, batch.mask[:, part].to(x.dtype)
        for layer in self.layers:
            a = layer.forward(a, mask)
        d = (a.softmax(1) if self.multiclass else a.sigmoid_()).sub_(y.mT)
        d.mul_(mask.unsqueeze(1) if self.multiclass else mask.unsqueeze(1) / d.shape[1])
        for layer in self.layers[:0:-1]:
            d = layer.backward(d)
        self.layers[0].d = d
        if bound is None:
            norms = factors = mask
        else:
            squares = self.layers[0].squared_norms(x_squares)
            for layer in self.trainable[1:]:
                squares.add_(layer.squared_norms())
            norms = squares.sqrt_()
            factors = (bound / (norms + NORM_MARGIN)).clamp_(max=1)
        factors = factors.unsqueeze(1)
        for layer in self.trainable:
            layer.accumulate(factors)
        return norms

    def _update(self) -> None:
        rate, decay = self.settings.learning_rate, self.settings.weight_decay
        if self.settings.optimizer == "sgd":
            self.weights.mul_(1 - rate * decay).add_(self.total, alpha=-rate / self.divisor)
            return
        # This is the kernel of torch.optim.Adam, whose Python side takes seconds to import. Adam
        # ignores the gradient's scale, so scaling eps and the decay stands in for the division.
        torch._fused_adam_(
            [self.weights],
            [self.total],
            [self.first_moment],
            [self.second_moment],
            [],
            [self.count.add_(1)],
            lr=rate,
            beta1=0.9,
            beta2=0.999,
            weight_decay=decay * self.divisor,
            eps=1e-8 * self.divisor,
            amsgrad=False,
            maximize=False,
        )

    def buffers(self, seed: int) -> list[Tensor]:
        """Batch norm's running means and variances, in the order of the model's own."""
        norms = [layer for layer in self.layers if isinstance(layer, BatchNorm)]
        return [each[seed].flatten() for n in norms for each in (n.running_mean, n.running_var)]
