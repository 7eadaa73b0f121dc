"""An LSTM over the hourly series, in the benchmark's manner."""

import numpy as np
import torch
from torch import Tensor, nn

from mimicdp.config.hyperparameters import Hyperparameters
from mimicdp.training.model import Shape

HOUR_OVERHEAD = 12  # an hour of a separate part takes about as long as this many more stays would


class LSTM(nn.Module):
    """Reads padded hourly steps whose last channel is 1 at a stay's final hour."""

    def __init__(self, settings: Hyperparameters, shape: Shape, *, private: bool) -> None:
        super().__init__()
        layer: type = nn.LSTM
        if private:
            from opacus.layers import DPLSTM

            layer = DPLSTM
        self.limit = settings.feature_limit or torch.inf
        self.lstm = layer(shape.inputs, settings.hidden_widths[0], batch_first=True)
        self.dropout = nn.Dropout(settings.dropout)
        self.output = nn.Linear(settings.hidden_widths[0], shape.outputs)

    def limited(self, steps: Tensor) -> Tensor:
        """The channels that the LSTM reads."""
        return steps[..., :-1].clamp(-self.limit, self.limit)

    def forward(self, steps: Tensor) -> Tensor:
        last, final = final_hours(steps), steps.new_empty(len(steps), self.output.in_features)
        # Opacus's default mode needs all the rows in one call.
        parts = parts_by_length(last + 1, split=isinstance(self.lstm, nn.LSTM))
        for rows, hours in parts:
            states, _ = self.lstm(self.limited(steps[rows, :hours]))
            final[rows] = states[torch.arange(len(rows), device=rows.device), last[rows]]
        return self.output(self.dropout(final))


def final_hours(steps: Tensor) -> Tensor:
    return steps[..., -1].argmax(1)


def parts_by_length(lengths: Tensor, *, split: bool = True) -> list[tuple[Tensor, int]]:
    """Groups of stays of similar length, which need little padding: their rows and their hours.

    A GPU is limited by the number of its operations, so there the stays stay together.
    """
    if not (split and lengths.is_cpu):
        return [(torch.arange(len(lengths), device=lengths.device), int(lengths.max()))]
    ordered, rows = lengths.sort(descending=True, stable=True)
    sizes = _part_sizes(ordered.numpy())
    return [(part, int(lengths[part[0]])) for part in rows.split(sizes)]


def _part_sizes(lengths: np.ndarray) -> list[int]:
    """Cut falling lengths where that saves most work, for as long as a cut saves any."""
    shorter = np.arange(len(lengths), 0, -1)
    saved = shorter * (lengths[0] - lengths) - HOUR_OVERHEAD * lengths
    if saved[cut := int(saved.argmax())] <= 0:
        return [len(lengths)]
    return _part_sizes(lengths[:cut]) + _part_sizes(lengths[cut:])
