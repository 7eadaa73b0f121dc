"""The operations in a step of three seeds. On a GPU each is a launch, and launches bound a step."""

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from mimicdp.config.hyperparameters import Hyperparameters
from mimicdp.privacy.plan import make_plan
from mimicdp.training.examples import Examples
from mimicdp.training.loop import Training
from mimicdp.training.model import Shape

MODELS = {
    "default": {},
    "layer_norm_averaging": {"normalization": "layer", "averaging": 0.15},
    "depth_10": {"depth": 10},
    "depth_10_unequal_widths": {"depth": 10, "width": tuple(range(80, 89))},
}


class Counter(TorchDispatchMode):
    count = 0

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        self.count += not function.is_view and "empty" not in str(function)
        return function(*args, **(kwargs or {}))


def count(**changes: object) -> int:
    x, y = torch.empty(29_250, 714, device="meta"), torch.empty(29_250, 25, device="meta")
    settings = Hyperparameters(**changes)
    plan = make_plan(settings, rows=len(x), epsilon=None, delta=1e-5)
    training = Training(settings, plan, Examples(x, y, Shape(714, 25)), (0, 1, 2))
    training.step()  # the first also draws the samples of many steps
    with Counter() as counter:
        training.step()
    return counter.count


def measure() -> list[dict]:
    return [{"model": name, "operations": count(**changes)} for name, changes in MODELS.items()]


if __name__ == "__main__":
    print(*measure(), sep="\n")
