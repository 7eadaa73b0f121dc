"""The kinds of model that a study can train."""

from dataclasses import dataclass
from typing import Literal

from mimicdp.config.own_models import OWN_MODEL, file_revision


@dataclass(frozen=True)
class Architecture:
    title: str
    # A function (settings, shape, private) -> torch.nn.Module, as "module:function". Only the job
    # that trains imports it.
    build: str
    inputs: Literal["features", "series", "images"] = "features"
    # Which of ARCHITECTURE_SETTINGS it reads. The others are left out of its studies' ids.
    settings: tuple[str, ...] = ("width",)
    # `mimicdp estimate` times a step at these two batch sizes.
    timed_batches: tuple[int, int] = (64, 1024)
    own: bool = False  # a user's, whose title is its "module:function"
    version: str = ""  # raised by hand when only this model's results were wrong

    @property
    def revision(self) -> str:
        """Added to the training revision in the ids of its studies."""
        return file_revision(self.title) if self.own else self.version


INPUT_SETTINGS = ("features", "input_norm")
LAYER_SETTINGS = ("depth", "width", "activation", "normalization")
ARCHITECTURE_SETTINGS = (*INPUT_SETTINGS, *LAYER_SETTINGS, "dropout", "engine")

MODELS = {
    "lstm": Architecture(
        "LSTM",
        "mimicdp.training.models.lstm:LSTM",
        inputs="series",
        settings=("width", "dropout"),
        timed_batches=(8, 32),
    ),
    "cnn": Architecture(
        "CNN", "mimicdp.training.models.cnn:build", inputs="images", timed_batches=(32, 256)
    ),
    "mlp": Architecture(
        "MLP",
        "mimicdp.training.models.mlp:build",
        settings=(*INPUT_SETTINGS, *LAYER_SETTINGS, "engine"),
    ),
}


def model_of(name: str) -> Architecture:
    if name in MODELS:
        return MODELS[name]
    if not OWN_MODEL.fullmatch(name):
        raise ValueError(
            f"one of {', '.join(MODELS)}, or your own, such as my_models:build for the function "
            "build in my_models.py"
        )
    return Architecture(
        name, "mimicdp.training.models.own:build", settings=INPUT_SETTINGS, own=True
    )
