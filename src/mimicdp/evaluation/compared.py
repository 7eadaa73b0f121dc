"""A model in the comparison, without what it takes to make its predictions."""

import math
from dataclasses import dataclass

import numpy as np

from mimicdp.config.expansion import Point


@dataclass(frozen=True)
class ComparedModel:
    name: str
    family: str
    epsilon: float
    scores: list[np.ndarray]  # raw test predictions, per seed
    point: Point | None = None
    calibrated: np.ndarray | None = None  # the first seed's test risks, after recalibration
    selection_score: float = math.nan  # by `select_metric` on the selection split; higher is better
    selection_auc: float = math.nan
    rank: int | None = None  # among the models that compete at its epsilon

    @property
    def is_calibrated(self) -> bool:
        return self.calibrated is not None

    @property
    def risks(self) -> np.ndarray:
        """What predictions/ holds."""
        return self.scores[0] if self.calibrated is None else self.calibrated

    @property
    def gives_probabilities(self) -> bool:
        """A user's file may hold logits or ranks, which serve for an AUC only."""
        return bool(self.scores[0].min() >= 0 and self.scores[0].max() <= 1)
