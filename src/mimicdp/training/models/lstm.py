"""An LSTM over the hourly series, in the benchmark's manner."""

import torch
from torch import Tensor, nn

from mimicdp.config.hyperparameters import Hyperparameters
from mimicdp.training.model import Shape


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

    def forward(self, steps: Tensor) -> Tensor:
        states, _ = self.lstm(steps[..., :-1].clamp(-self.limit, self.limit))
        return self.output(self.dropout((steps[..., -1:].mT @ states).squeeze(1)))
