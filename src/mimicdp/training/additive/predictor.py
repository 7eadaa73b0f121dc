"""A trained additive model, as plain arrays."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from mimicdp.data.cohort import Cohort
from mimicdp.data.transform import Transform


@dataclass(frozen=True, eq=False)
class Additive:
    """A logit is the intercept plus each feature's score times its coefficient."""

    hourly: ClassVar[bool] = False
    multiclass: ClassVar[bool] = False

    coefficients: np.ndarray  # features x labels
    intercepts: np.ndarray

    def logits(self, transform: Transform, cohort: Cohort) -> np.ndarray:
        logits = np.tile(self.intercepts, (len(cohort), 1))
        for index in np.flatnonzero(self.coefficients.any(axis=1)).tolist():
            scores = np.nan_to_num(transform.scores(cohort.features, index), copy=False)
            logits += scores[:, None] * self.coefficients[index]
        return logits

    def arrays(self) -> dict[str, np.ndarray]:
        return {"coefficients": self.coefficients, "intercepts": self.intercepts}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "Additive":
        return cls(arrays["coefficients"], arrays["intercepts"])
