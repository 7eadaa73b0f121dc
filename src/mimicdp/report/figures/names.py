"""How settings, values and models are spelt for a reader. Users' own names are left as given."""

import math
import textwrap
from typing import Any

from mimicdp.evaluation.families import FROM_FILE, family_title

SETTINGS = {
    "max_seconds": "Training time limit (s)",
    "depth": "Depth (linear layers)",
    "width": "Hidden width",
    "normalization": "Normalisation",
    "optimizer": "Optimiser",
    "expected_batch_size": "Batch size",
}
VALUES = {
    "mlp": "MLP",
    "lstm": "LSTM",
    "cnn": "CNN",
    "mlp_layer_norm": "MLP with layer norm",
    "mlp_pooled": "MLP, pooled features",
    "relu": "ReLU",
    "tanh": "Tanh",
    "tempered_sigmoid": "Tempered sigmoid",
    "rdp": "RDP",
    "prv": "PRV",
    "tuned": "Tuned",
    "adaptive": "Adaptive",
    "private_random": "Private random search",
    "thesis": "Thesis recipe",
    "improved": "Improved recipe",
    "improved_pooled": "Improved, pooled features",
    "linear": "Linear recipe",
    "no_pooling": "No pooling of features",
    "no_input_norm": "No scaling of the inputs",
    "no_momentum": "No momentum",
    "no_exact_accounting": "No exact accounting",
    "no_feature_limit": "No feature limit",
    "no_calibration": "No noise calibration",
    "no_prv": "No PRV accountant",
    "no_averaging": "No weight averaging",
    "no_layer_norm": "No layer norm",
}
NORMALIZATIONS = {"none": "No normalisation", "layer": "Layer norm", "batch": "Batch norm"}


def words(name: str) -> str:
    return name[:1].upper() + name[1:].replace("_lstm", " LSTM").replace("_", " ")


def setting_name(name: str) -> str:
    return SETTINGS.get(name, words(name.removeprefix("arguments.")))


def value_name(value: str) -> str:
    return (VALUES | NORMALIZATIONS).get(value, value)


def strategy_name(strategy: str) -> str:
    return "Bayesian (TPE)" if strategy == "bayesian" else words(strategy)


def metric_name(labels: list[str]) -> str:
    return "AUC-ROC" if len(labels) == 1 else "macro AUC-ROC"


def number(value: float) -> str:
    return f"{value:.12g}"


def epsilon_name(epsilon: float) -> str:
    if math.isnan(epsilon):
        return "ε not fixed"
    return "Non-private" if math.isinf(epsilon) else f"ε = {number(epsilon)}"


def model_name(row: Any) -> str:
    """`row` has a model, a family and an epsilon."""
    if row.family == FROM_FILE:
        return row.model
    privacy = "non-private" if math.isinf(row.epsilon) else epsilon_name(row.epsilon)
    return f"{family_title(row.family, row.model)}, {privacy}"


def group_name(column: str, group: str) -> str:
    return f"{words(column)}: {group}" if column else "Everyone"


def wrap(text: str, width: int) -> str:
    return "\n".join(textwrap.wrap(text, width, max_lines=3, placeholder=" …")) or text
