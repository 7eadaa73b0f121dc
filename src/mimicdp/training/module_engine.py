"""The engine for any torch module. With Opacus's gradients, it is the fused engine's oracle."""

import copy
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import torch
from torch import Tensor, nn

from mimicdp.config.hyperparameters import Hyperparameters
from mimicdp.training.examples import Examples
from mimicdp.training.gradients.terms import (
    NORM_MARGIN,
    Explicit,
    Term,
    UnitGradients,
    unit_norms,
    weighted_sums,
    zero_non_finite,
)
from mimicdp.training.model import Traits, losses, trainable
from mimicdp.training.models.lstm import LSTM
from mimicdp.training.sampling import Batch

# A pass takes as many rows as this many values (512 MB) can hold the gradients of. Dropout is drawn
# pass by pass, so for a model that has any, ghost norms keep to the passes of the default mode.
PER_ROW_VALUES = 2**27
CPU_ROWS = {"series": 128, "images": 256, "features": 1024}  # more would not stay in the cache


class ModuleEngine:
    """Trains one seed."""

    def __init__(
        self, models: Sequence[nn.Module], data: Examples, settings: Hyperparameters
    ) -> None:
        (model,) = models
        self.model = copy.deepcopy(model).to(data.y).train()
        self.data, self.settings = data, settings
        self.parameters = trainable(self.model)
        self.weights = nn.utils.parameters_to_vector(self.parameters).detach()[None]
        nn.utils.vector_to_parameters(self.weights[0], self.parameters)
        self.total = torch.zeros_like(self.weights)
        totals = self.total[0].split([parameter.numel() for parameter in self.parameters])
        self.totals = {
            p: total.view_as(p) for p, total in zip(self.parameters, totals, strict=True)
        }
        self.mixes_stays = any(isinstance(each, nn.BatchNorm1d) for each in model.modules())
        self.drops_non_finite = False

    def accumulate(self, batch: Batch, bound: Tensor | None, begin: Callable[[], object]) -> Tensor:
        """Add the clipped gradients to what `begin` puts in `total`, and return their norms."""
        begin()
        if batch.rows is None:
            batch = batch._replace(rows=torch.arange(len(self.data)).to(self.total.device)[None])
        if bound is not None:
            parts = batch.parts(self._rows_per_pass)
            return torch.cat([self._add_clipped(*part, bound[0]) for part in parts])[None]
        if not self.mixes_stays or batch.mask.sum() > 1:
            x, loss = self._problem(batch.rows[0], batch.mask[0])  # type: ignore[index]
            for parameter, total in self.totals.items():
                parameter.grad = total  # so that backward adds to it
            loss(self.model(x)).backward()
        return batch.mask

    @cached_property
    def traits(self) -> Traits:
        if self.settings.kind.own:
            from mimicdp.training.safety import check_model

            return check_model(self.settings, self.data.shape, private=True)
        return Traits(ghost=self.settings.model != "mlp", random=self.settings.dropout > 0)

    @cached_property
    def gradients(self) -> UnitGradients:
        # Only private training pays the seconds that Opacus takes to import.
        from mimicdp.training.gradients import by_opacus, ghost, recurrent

        if not self.traits.ghost:
            return by_opacus.OpacusGradients(self.model)
        if isinstance(self.model, LSTM):
            return recurrent.LstmGradients(self.model)
        return ghost.GhostGradients(self.model)

    @cached_property
    def _rows_per_pass(self) -> int:
        traits, weights = self.traits, self.total.numel()
        if traits.random or not traits.ghost:
            return max(PER_ROW_VALUES // weights, 1)
        rows = max(PER_ROW_VALUES // (traits.row_values or weights), 1)
        return min(rows, CPU_ROWS[self.settings.kind.inputs]) if self.total.is_cpu else rows

    def _problem(self, rows: Tensor, mask: Tensor) -> tuple[Tensor, Callable[[Tensor], Tensor]]:
        if len(rows) == 1:  # torch's group norm refuses a lone row; its copy weighs nothing
            rows, mask = rows.repeat(2), torch.cat([mask, torch.zeros_like(mask)])
        y, multiclass = self.data.y[rows], self.data.shape.multiclass
        return self.data.inputs(rows), lambda z: (losses(z, y, multiclass=multiclass) * mask).sum()

    def _add_clipped(self, rows: Any, mask: Tensor, size: int, bound: Tensor) -> Tensor:
        (rows,), (mask,) = rows, mask
        terms = self._terms(rows, mask, size)
        norms = unit_norms(terms, self.total.new_empty(max(len(rows), 2) // size))
        factors = (bound / (norms + NORM_MARGIN)).clamp_(max=1)
        if self.drops_non_finite and not norms.isfinite().all():
            zero_non_finite(terms)
            factors.nan_to_num_(0)
        for parameter, piece in weighted_sums(terms, factors):
            self.totals[parameter] += piece
        return norms[: len(rows) // size]

    def _terms(self, rows: Tensor, mask: Tensor, size: int) -> list[Term]:
        if size <= self._rows_per_pass:
            return self.gradients.terms(*self._problem(rows, mask), size)
        # One patient has more rows than a pass takes, so their gradient is added up first.
        sums = {parameter: torch.zeros_like(parameter) for parameter in self.parameters}
        for part in zip(*(each.split(self._rows_per_pass) for each in (rows, mask)), strict=True):
            x, loss = self._problem(*part)
            terms = self.gradients.terms(x, loss, len(x))
            for parameter, piece in weighted_sums(terms, self.total.new_ones(1)):
                sums[parameter] += piece
        return [Term(Explicit(total.view(1, -1)), [p]) for p, total in sums.items()]

    def buffers(self, seed: int) -> list[Tensor]:
        return [buffer for buffer in self.model.buffers() if buffer.is_floating_point()]
