"""Random data to time and test training on, by default of the phenotyping task's size."""

import math

import numpy as np
import torch

from mimicdp.training.examples import Examples
from mimicdp.training.model import Shape
from mimicdp.training.sequences import Sequences

ROWS, FEATURES, LABELS, VARIABLES, MEAN_HOURS = 29_250, 714, 25, 17, 100
IMAGE = (3, 32, 32)


def invented_examples(
    device: torch.device, inputs: str = "features", *, rows: int = ROWS, features: int = FEATURES
) -> Examples:
    generator = np.random.default_rng(rows)  # NumPy's memory, like real features', has huge pages
    image = IMAGE if inputs == "images" else None
    width = 2 * VARIABLES if inputs == "series" else math.prod(image or [features])
    values = generator.standard_normal((rows, width), np.float32)
    labels = values[:, :LABELS] + generator.standard_normal((rows, LABELS)) > 1.3
    x, y = torch.from_numpy(values).to(device), torch.from_numpy(labels).float().to(device)
    shape = Shape(width, LABELS, image=image)
    if inputs != "series":
        return Examples(x, y, shape)
    hours = generator.exponential(MEAN_HOURS, rows).astype(np.int64) % rows + 1
    lengths = torch.from_numpy(hours).to(device)
    return Examples(Sequences(x, lengths * 0, lengths), y, shape)
