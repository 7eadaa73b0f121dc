"""The families in which models are compared, and what a reader is told that each is."""

import math

from mimicdp.config.analyses import ANALYSES
from mimicdp.config.hyperparameters import Hyperparameters
from mimicdp.config.models import MODELS

NORMALIZATIONS = {"none": "", "layer": "_layer_norm", "batch": "_batch_norm"}
REFINED = "mlp_extended"
FROM_FILE = "user"  # the family of the config's `predictions`
MLPS = {
    "mlp": "MLP",
    "mlp_layer_norm": "MLP with layer norm",
    "mlp_group_norm": "MLP with group norm",
    "mlp_batch_norm": "MLP with batch norm",
    REFINED: "MLP with refined training",
}
# In the order in which figures list them. A user's own model goes by its name in the config.
FAMILIES = {
    **{name: analysis.title for name, analysis in ANALYSES.items() if analysis.predictions},
    **{name: model.title for name, model in MODELS.items()},
    **MLPS,
    "linear": "Linear model",
}


def refinements(settings: Hyperparameters) -> list[str]:
    """What a training uses that the thesis's did not."""
    used = {
        "capped features": settings.feature_limit,
        "weight averaging": settings.averaging,
        "PRV accounting": settings.accountant == "prv",
        "exact Gaussian accounting": settings.accountant == "gaussian",
        "pooled features": settings.features == "pooled",
        "scaled inputs": settings.input_norm,
        "adaptive clipping": settings.clipping == "adaptive",
        "noise calibrated to ε": settings.noise_multiplier == "calibrated",
    }
    return [name for name, is_used in used.items() if is_used]


def family(settings: Hyperparameters) -> str:
    """Studies of one family compete on the selection split for one place in the comparison."""
    if settings.model != "mlp":
        return settings.model
    # Depth 1 alone is a value of the thesis's depth experiment, and stays among its MLPs.
    is_linear_recipe = settings.features == "pooled" or settings.input_norm
    if settings.depth == 1 and (is_linear_recipe or settings.accountant == "gaussian"):
        return "linear"
    if refinements(settings):
        return REFINED
    return "mlp" + NORMALIZATIONS.get(str(settings.normalization), "_group_norm")


def same_kind(family: str, other: str) -> bool:
    """Whether two families have one architecture, however they are trained."""
    kinds = ({*MLPS}, {"linear", "logistic_regression"})
    return family == other or any({family, other} <= kind for kind in kinds)


def model_id(family: str, epsilon: float) -> str:
    """The name in tables and in predictions/. Some file systems refuse a colon."""
    suffix = "non_private" if epsilon == math.inf else f"eps{epsilon:.12g}"
    return f"{family.replace(':', '.')}_{suffix}"


def family_title(family: str, model: str) -> str:
    return model if family == FROM_FILE else FAMILIES.get(family, family)
