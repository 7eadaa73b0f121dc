"""The default engine for MLPs: all seeds in the same products, and no per-stay gradients."""

import math
from collections.abc import Callable, Iterator, Sequence

import torch
from torch import Tensor, nn

from mimicdp.config.hyperparameters import Hyperparameters
from mimicdp.training.examples import Examples
from mimicdp.training.fused_gradients import GradientViews, values_per_stay
from mimicdp.training.fused_inputs import Inputs
from mimicdp.training.fused_layers import Activation, BatchNorm, GroupNorm, Layer, Linear, Parameter
from mimicdp.training.gradients.terms import NORM_MARGIN
from mimicdp.training.model import InputLayer
from mimicdp.training.sampling import Batch, Part

# Large samples pass in slices of this many values per layer: in cache on a CPU, and bounded.
SLICE_VALUES = {"cpu": 1_250_000, "other": 2**27}


class FusedEngine:
    def __init__(
        self, models: Sequence[nn.Module], data: Examples, settings: Hyperparameters
    ) -> None:
        first = next(models[0].children())
        if type(first) is not InputLayer:
            raise TypeError("the fused engine needs a model that begins with an InputLayer")
        self.x, x_squares = data.prepared(first)
        self.has_unknown_labels = data.has_unknown_labels
        self.multiclass = data.shape.multiclass
        self.label_share = 1 if self.multiclass else 1 / data.y.shape[1]
        # The labels are scaled so that one addition gives the loss's gradient.
        self.inputs = Inputs(self.x, data.y * -self.label_share, x_squares, len(models))
        # A Python number would be converted anew in every step.
        self.norm_margin = self.x.new_tensor(NORM_MARGIN)
        flat = [nn.utils.parameters_to_vector(model.parameters()).detach() for model in models]
        self.weights = torch.stack(flat).to(self.x)
        self.total = torch.zeros_like(self.weights)
        self.layers = list(self._layers(models[0]))
        self.values_per_stay = values_per_stay(self.layers)
        self.memory = self.x.new_empty(0)
        self.gradients: dict[int, GradientViews] = {}  # by the number of stays in a pass
        self.mixes_stays = any(isinstance(layer, BatchNorm) for layer in self.layers)
        self.drops_non_finite = False
        values = SLICE_VALUES["cpu" if self.x.is_cpu else "other"]
        widest = max(first.outputs, self.values_per_stay // 4)
        self.slice = max(values // (widest * len(models)), 64)

    def _layers(self, model: nn.Module) -> Iterator[Layer]:
        sizes = [parameter.numel() for parameter in model.parameters()]
        values, totals = iter(self.weights.split(sizes, 1)), iter(self.total.split(sizes, 1))
        _, *modules = model.children()
        for module in modules:
            shapes = [(len(self.weights), len(parameter), -1) for parameter in module.parameters()]
            views = [
                Parameter(next(values).view(shape), next(totals).view(shape)) for shape in shapes
            ]
            if type(module) is nn.Linear:
                yield Linear(*views)
            elif type(module) is nn.GroupNorm:
                yield GroupNorm(views[0], views[1], module.num_groups, module.eps)
            elif type(module) is nn.BatchNorm1d:
                yield BatchNorm(views[0], views[1], module)
            elif type(module) in Activation.KNOWN:
                yield Activation(module)
            else:
                raise TypeError(f"the fused engine does not know {module}; use engine: opacus")

    def accumulate(self, batch: Batch, bound: Tensor | None, begin: Callable[[], object]) -> Tensor:
        """Add the clipped gradients to what `begin` puts in `total`, and return their norms."""
        # A CPU takes time to regain its speed after a pause in large products. One seed pauses
        # least by drawing its noise between its products, and several by drawing it first.
        if early := self.weights.shape[0] > 1:
            begin()
        found: list[Tensor] = []
        for rows, mask, size in self._parts(batch):
            sample, gradients = self.inputs.take(rows), self._gradients_for(mask.shape[1])
            predicted = self._forward(sample.transposed, mask, gradients)
            self._backward(predicted, sample.y, gradients, mask if size > 1 else None)
            if bound is None:
                norms = factors = mask
            else:
                norms = gradients.norms(sample.x_squares)
                if size > 1:
                    norms = gradients.patient_norms(sample.x, norms, size)
                factors = self._factors(norms, bound, Part(rows, mask, size), gradients)
            if not (early or found):
                begin()
            gradients.accumulate(sample.x, factors)
            found.append(norms)
        return torch.cat(found, dim=1) if len(found) > 1 else norms

    def _factors(
        self, norms: Tensor, bound: Tensor, part: Part, gradients: GradientViews
    ) -> Tensor:
        """What clipping multiplies each row's gradient by."""
        factors = bound / (norms + self.norm_margin)
        if self.drops_non_finite and not norms.isfinite().all():
            gradients.values.nan_to_num_(0, 0, 0)
            factors.nan_to_num_(0)
        if part.size > 1:
            factors = factors.repeat_interleave(part.size, 1)
        # A mask of 1 caps the factor at 1, and a mask of 0 removes the padding. It is no weight.
        return torch.minimum(factors, part.mask)

    def _parts(self, batch: Batch) -> list[Part]:
        rows, mask = batch.rows, batch.mask.to(self.x.dtype)
        width = mask.shape[1]
        if self.mixes_stays:  # batch statistics need the whole sample, and at least two stays
            mask = mask * (mask.sum(1, keepdim=True) > 1)
        elif batch.blocks:
            return batch._replace(mask=mask).parts(self.slice)
        elif width > self.slice:
            return Batch(rows, mask).parts(math.ceil(width / math.ceil(width / self.slice)))
        return [Part(slice(None) if rows is None else rows, mask, 1)]

    def _gradients_for(self, stays: int) -> GradientViews:
        if stays not in self.gradients:
            seeds = len(self.weights)
            if (size := seeds * stays * self.values_per_stay) > len(self.memory):
                self.gradients.clear()
                self.memory = self.x.new_empty(size * 5 // 4)
            self.gradients[stays] = GradientViews(self.layers, self.memory, seeds, stays)
        return self.gradients[stays]

    def _forward(self, a: Tensor, mask: Tensor, gradients: GradientViews) -> Tensor:
        for layer in self.layers:
            a = layer.forward(a, mask, gradients.forward.get(layer))
        return a.softmax(1) if self.multiclass else a.sigmoid_()

    def _backward(
        self, predicted: Tensor, y: Tensor, gradients: GradientViews, mask: Tensor | None
    ) -> None:
        d = torch.add(y, predicted, alpha=self.label_share, out=gradients.last)
        if self.has_unknown_labels:
            d.masked_fill_(y.isnan(), 0)
        if mask is not None:  # padding must not count towards a patient's norm
            d.mul_(mask[:, None])
        for layer in self.layers[:0:-1]:
            if isinstance(layer, GroupNorm):
                torch.mul(d, layer.x, out=gradients.dx[layer])
            d = layer.backward(d, gradients.backward.get(layer))

    def buffers(self, seed: int) -> list[Tensor]:
        """Batch norm's running means and variances, in the order of the model's own."""
        norms = [layer for layer in self.layers if isinstance(layer, BatchNorm)]
        return [each[seed].flatten() for n in norms for each in (n.running_mean, n.running_var)]
