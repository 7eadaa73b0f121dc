"""The calibration of a research model, which its tables and its export share."""

import numpy as np

from mimicdp.core.calibration import Calibration
from mimicdp.data.dataset import Dataset


def on_validation(dataset: Dataset, logits: np.ndarray) -> Calibration | None:
    """Fit it to a model's logits for the validation split.

    Classes that exclude each other get none: a line for each would change their AUCs.
    """
    if dataset.multiclass:
        return None
    return Calibration.fit(logits, dataset.y("val"), dataset.patients[dataset.rows("val")])
