"""Hourly series for the LSTM: last value carried forward, and a mask channel per variable."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from mimicdp.data.transform import Transform


@dataclass(frozen=True)
class Sequences:
    """Stays of any length, end to end in one tensor."""

    steps: Tensor
    starts: Tensor
    lengths: Tensor

    def __len__(self) -> int:
        return len(self.starts)

    def padded(self, rows: Tensor) -> Tensor:
        """(rows, hours, channels + 1); the extra channel marks each stay's final hour."""
        last = self.lengths[rows, None] - 1
        hours = torch.arange(int(last.max()) + 1, device=rows.device)
        steps = self.steps[self.starts[rows, None] + torch.minimum(hours, last)]
        return torch.cat([steps, (hours == last).unsqueeze(-1)], dim=-1)


@dataclass(frozen=True)
class Observations:
    """A row per observed hour: its stay's position, the hour, and a value or NaN per variable."""

    owner: np.ndarray
    hour: np.ndarray
    values: np.ndarray

    def of(self, rows: np.ndarray) -> "Observations":
        """Those of the stays at the sorted positions `rows`, renumbered from 0."""
        kept = np.isin(self.owner, rows)
        owner = np.searchsorted(rows, self.owner[kept])
        return Observations(owner, self.hour[kept], self.values[kept])

    def sequences(self, stays: int, transform: Transform, device: torch.device) -> Sequences:
        lengths = np.ones(stays, np.int64)
        np.maximum.at(lengths, self.owner, self.hour + 1)
        starts = lengths.cumsum() - lengths
        values = np.zeros((lengths.sum(), self.values.shape[1]), np.float32)
        observed = np.zeros(values.shape, bool)
        values[starts[self.owner] + self.hour] = transform.apply(self.values)
        observed[starts[self.owner] + self.hour] = ~np.isnan(self.values)
        for variable in range(values.shape[1]):
            source = np.where(observed[:, variable], np.arange(len(values)), 0)
            source[starts] = starts  # nothing is carried from one stay into the next
            values[:, variable] = values[np.maximum.accumulate(source), variable]
        parts = np.hstack([values, observed], dtype=np.float32), starts, lengths
        return Sequences(*(torch.from_numpy(part).to(device) for part in parts))
