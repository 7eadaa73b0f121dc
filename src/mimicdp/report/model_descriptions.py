"""The sentences of the methods paragraph that say which models were trained."""

from collections.abc import Iterable, Iterator, Mapping

import pandas as pd

from mimicdp.config.settings import Settings
from mimicdp.report.figures.names import number
from mimicdp.report.summary import is_release, series

ACTIVATIONS = {"relu": "ReLU", "tanh": "tanh", "tempered_sigmoid": "tempered sigmoid"}
NORMALIZATIONS = {"none": "no", "layer": "layer", "batch": "batch"}
OPTIMIZERS = {"adam": "Adam", "sgd": "stochastic gradient descent"}


def _any_of(values: Iterable[str]) -> str:
    return series(list(dict.fromkeys(values)), "or")


def _span(values: Iterable[float]) -> str:
    ordered = sorted(set(values))
    return " to ".join(f"{each:,.0f}" for each in dict.fromkeys([ordered[0], ordered[-1]]))


def _widths(rows: pd.DataFrame) -> str:
    return _span(float(each) for width in rows.width for each in width.split("-"))


def architectures(trained: pd.DataFrame) -> Iterator[str]:
    """From the settings of each study's best trial."""
    if trained.empty:
        return
    kinds = trained.model.mask((trained.model == "mlp") & (trained.depth == 1), "linear")
    described = [_architecture(kind, rows) for kind, rows in trained.groupby(kinds, sort=False)]
    optimizers = _any_of(OPTIMIZERS.get(name, name) for name in trained.optimizer)
    yield f"We trained {series(described)}, using {optimizers}."


def _architecture(kind: str, rows: pd.DataFrame) -> str:
    if kind == "mlp":
        layers = _span(rows.depth - 1)
        return (
            f"multilayer perceptrons ({layers} hidden layer{'' if layers == '1' else 's'} of "
            f"{_widths(rows)} units, {_any_of(ACTIVATIONS[name] for name in rows.activation)} "
            f"activations, {_any_of(NORMALIZATIONS.get(n, 'group') for n in rows.normalization)} "
            "normalisation)"
        )
    if kind == "lstm":
        return f"LSTMs of {_widths(rows)} units on hourly series"
    names = {"linear": "linear models", "cnn": "convolutional networks"}
    return names.get(kind, f"networks of our own design ({kind})")


def baselines(settings: Settings, tables: Mapping[str, pd.DataFrame]) -> Iterator[str]:
    found = []
    if len(table := tables["logistic_regression"]):
        penalty = settings.logistic_regression.penalty.upper()
        found.append(f"logistic regression ({penalty} penalty, C = {_chosen(table, 'C')})")
    if len(table := tables["gradient_boosting"]):
        options = settings.gradient_boosting
        found.append(
            f"histogram gradient boosting (up to {options.trees:,} trees, learning rate "
            f"{number(options.learning_rate)}, depth {_chosen(table, 'depth')})"
        )
    if found:
        role = "baselines" if len(found) > 1 else "a baseline"
        yield f"As {role} without privacy we fitted {series(found)} with scikit-learn."


def release_recipe(utility: pd.DataFrame) -> Iterator[str]:
    if len(utility) and is_release(utility).any():
        yield (
            "We also ran the recipe of mimicdp release on the training split, without tuning. Its "
            "ε is a total for each patient, and covers its scaling and calibration too. Its risks "
            "were scored as released."
        )


def _chosen(table: pd.DataFrame, option: str) -> str:
    among = f", the best of {len(table)} on validation" if len(table) > 1 else ""
    return f"{number(table[option][table.chosen].iloc[0])}{among}"
