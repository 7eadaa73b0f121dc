"""Ghost norms for the LSTM, from its own forward and backward pass through the hours.

All its weights act as one matrix on [inputs, 1, state, 1]. A stay's gradient of that matrix is the
sum over the hours of the gates' gradient times that vector, and torch's kernels keep neither.
"""

import torch
from torch import Tensor, nn

from mimicdp.training.gradients.ghost import GhostGradients
from mimicdp.training.gradients.terms import Factored, Loss, Term
from mimicdp.training.models.lstm import LSTM, final_hours, parts_by_length

WEIGHTS = ("weight_ih_l0", "bias_ih_l0", "weight_hh_l0", "bias_hh_l0")


class LstmGradients:
    def __init__(self, model: LSTM) -> None:
        self.model, self.head = model, GhostGradients(nn.Sequential(model.dropout, model.output))
        self.parameters = [getattr(model.lstm, name) for name in WEIGHTS]

    def terms(self, x: Tensor, loss: Loss, size: int) -> list[Term]:
        weights = torch.column_stack([each.detach() for each in self.parameters])
        last, slots = final_hours(x), torch.arange(len(x), device=x.device).view(-1, size)
        states, passes = x.new_empty(len(x), len(weights) // 4), []
        for units, hours in parts_by_length(last.view(-1, size).amax(1) + 1):
            rows = slots[units].flatten()
            recurrence = Recurrence(weights, self.model.limited(x[rows, :hours]), last[rows])
            states[rows] = recurrence.final_states()
            passes.append((units, rows, recurrence))
        terms = self.head.terms(states.requires_grad_(), loss, size)
        for units, rows, recurrence in passes:
            factors = recurrence.backward(states.grad[rows])  # type: ignore[index]
            joined = (
                each.transpose(0, 1).reshape(len(units), -1, each.shape[2]) for each in factors
            )
            terms.append(Term(Factored(*joined).cheapest(), self.parameters, units))
        return terms


class Recurrence:
    """Runs the LSTM on (stays, hours, channels), and keeps its values as (hours, stays, ...)."""

    @torch.inference_mode()  # it makes the many small operations quicker
    def __init__(self, weights: Tensor, x: Tensor, last: Tensor) -> None:
        (stays, hours, channels), width = x.shape, len(weights) // 4
        self.ends = last, torch.arange(stays, device=x.device)
        self.recurrent = weights[:, channels + 1 : -1].contiguous()
        self.inputs = x.new_empty(hours + 1, stays, weights.shape[1])
        self.inputs[:-1, :, :channels] = x.transpose(0, 1)
        self.inputs[..., channels] = self.inputs[..., -1] = 1
        self.states = self.inputs[..., channels + 1 : -1]
        self.gates = x.new_empty(hours, stays, 4 * width)
        self.cells, self.squashed = x.new_empty(2, hours + 1, stays, width)
        self.states[0] = self.cells[0] = 0
        self._forward(weights)

    def _forward(self, weights: Tensor) -> None:
        # tanh(z) is 2 sigmoid(2 z) - 1, so one sigmoid serves all four gates.
        scale = weights.new_tensor([1, 1, 2, 1]).repeat_interleave(len(weights) // 4)
        matrix, shift = (weights * scale[:, None]).T.contiguous(), 1 - scale
        cell = self.cells[0]
        for inputs, gates, i, f, g, o, next_cell, squashed, state in zip(
            self.inputs[:-1],
            self.gates,
            *self.gates.chunk(4, 2),
            self.cells[1:],
            self.squashed[1:],
            self.states[1:],
            strict=True,
        ):
            torch.mm(inputs, matrix, out=gates).sigmoid_()
            torch.addcmul(shift, gates, scale, out=gates)
            cell = torch.mul(f, cell, out=next_cell).addcmul_(i, g)
            torch.mul(o, torch.tanh(cell, out=squashed), out=state)

    def final_states(self) -> Tensor:
        return self.states[1:][self.ends]

    @torch.inference_mode()
    def backward(self, d_final: Tensor) -> tuple[Tensor, Tensor]:
        """Each hour's gradient at the gates, and the inputs that made them."""
        slopes, to_cell = self._slopes()
        d_states = torch.zeros_like(to_cell).index_put_(self.ends, d_final)
        d_cell, later = torch.zeros_like(d_final), torch.zeros_like(slopes[0])
        by_gate, spread = slopes.unflatten(2, (4, -1)), d_cell[:, None]
        forget = self.gates.chunk(4, 2)[1]
        hours = zip(
            d_states, to_cell, slopes, by_gate[:, :, :3], by_gate[:, :, 3], forget, strict=True
        )
        for d_state, through, d_gates, of_cell, of_state, f in reversed(list(hours)):
            d_cell.addcmul_(d_state.addmm_(later, self.recurrent), through)
            of_cell.mul_(spread)
            of_state.mul_(d_state)
            d_cell.mul_(f)
            later = d_gates
        return slopes, self.inputs[:-1]

    def _slopes(self) -> tuple[Tensor, Tensor]:
        """Each hour's derivatives of the cell or state by the gates, and of state by cell."""
        sigmoid, tanh = torch.ops.aten.sigmoid_backward, torch.ops.aten.tanh_backward
        slopes, squashed = torch.empty_like(self.gates), self.squashed[1:]
        (i, f, g, o), (by_i, by_f, by_g, by_o) = self.gates.chunk(4, 2), slopes.chunk(4, 2)
        sigmoid.grad_input(g, i, grad_input=by_i)
        sigmoid.grad_input(self.cells[:-1], f, grad_input=by_f)
        tanh.grad_input(i, g, grad_input=by_g)
        sigmoid.grad_input(squashed, o, grad_input=by_o)
        return slopes, tanh.grad_input(o, squashed, grad_input=squashed)
