"""Turning a model's raw log odds into calibrated ones."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Calibration:
    """A slope and an intercept for each label."""

    slope: np.ndarray
    intercept: np.ndarray

    @classmethod
    def identity(cls, labels: int) -> "Calibration":
        return cls(np.ones(labels), np.zeros(labels))

    def apply(self, logits: np.ndarray) -> np.ndarray:
        return logits * self.slope + self.intercept
