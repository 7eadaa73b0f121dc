"""The thesis's claims, each as conditions that hold when their estimate is above zero.

docs/method.md states every rule in words.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from mimicdp.evaluation.evidence import Estimate, Evidence

Conditions = Iterator[tuple[str, Estimate]]
BEST_WIDTH, LOOSE_EPSILON = 81, 9


@dataclass(frozen=True)
class ClaimInputs:
    evidence: Evidence
    margin: float  # a difference in AUC below this is "little"
    auc: pd.DataFrame
    models: dict[str, list[np.ndarray]]

    def close(self, what: str, difference: Estimate) -> Conditions:
        yield f"{what}: less than the margin above", self.margin - difference
        yield f"{what}: less than the margin below", self.margin + difference


def _or_missing(values: list[float]) -> list[float]:
    """NaN matches no study, so a condition that has no values shows as not run."""
    return values or [np.nan]


def low_noise_is_worse(inputs: ClaimInputs) -> Conditions:
    e, name = inputs.evidence, "noise_multiplier"
    larger = [value for value in e.numbers(name) if value > 1]
    yield "larger multipliers beat 1", e.mean(e.gain(name, value, 1) for value in larger)
    for value in _or_missing(larger):
        gain = e.mean(e.gain(name, value, other) for other in larger if other != value)
        yield from inputs.close(f"multiplier {value:g} against the other larger ones", gain)


def schedule_grows_with_noise(inputs: ClaimInputs) -> Conditions:
    rows = inputs.evidence.rows("noise_multiplier")
    for column, name in (("expected_batch_size", "batch size"), ("epochs_trained", "epochs")):
        yield f"log-log slope of the best {name}", _slope(inputs.evidence, rows, column)


def _slope(evidence: Evidence, rows: pd.DataFrame, column: str) -> Estimate:
    """Least squares with an intercept per epsilon."""
    logs = np.log(rows[["noise_multiplier", column]].astype(float))
    x, y = (logs - logs.groupby(rows.epsilon).transform("mean")).round(12).to_numpy().T
    freedom = len(rows) - rows.epsilon.nunique() - 1
    if not x @ x:
        return evidence.missing
    slope = x @ y / (x @ x)
    error = np.sqrt(np.sum((y - slope * x) ** 2) / max(freedom, 1) / (x @ x))
    return slope + error * evidence.t_noise(freedom, column)


def clipping_matters_most(inputs: ClaimInputs) -> Conditions:
    sensitivity = inputs.evidence.sensitivity
    for other in ("noise_multiplier", "batch_size"):
        yield f"clipping_bound over {other}", sensitivity("clipping_bound") - sensitivity(other)


def best_bound_is_near_one(inputs: ClaimInputs) -> Conditions:
    e, name = inputs.evidence, "clipping_bound"
    epsilons = e.epsilons(name)

    def best(epsilon: float, low: float, high: float, ends: str = "both") -> Estimate:
        return e.best_where(name, epsilon, lambda bound: bound.between(low, high, ends))

    for side, low, high in (("smaller", 0, 0.5), ("larger", 1.5, np.inf)):
        gains = (best(each, 0.5, 1.5) - best(each, low, high, "neither") for each in epsilons)
        yield f"bounds of 0.5 to 1.5 beat {side} ones", e.mean(gains)
    ends = (epsilons[0], epsilons[-1]) if len(epsilons) > 1 else (np.nan, np.nan)
    strict, loose = (best(each, 0.9, 2) - best(each, 0.1, 0.9, "left") for each in ends)
    yield "a larger bound gains more at the largest epsilon", loose - strict


def time_stops_helping(inputs: ClaimInputs) -> Conditions:
    limits = inputs.evidence.numbers("runtime")
    middle, longest = (limits[(len(limits) - 1) // 2], limits[-1]) if limits[1:] else (np.nan,) * 2
    gain = inputs.evidence.gain("runtime", longest, middle)
    yield "the longest time gains less than the margin over the median", inputs.margin - gain


def depth_two_is_best(inputs: ClaimInputs) -> Conditions:
    e = inputs.evidence
    for depth in (1, *_or_missing([value for value in e.numbers("depth") if value > 3])):
        yield f"depth 2 beats {depth:g}", e.gain("depth", 2, depth)
    yield from inputs.close("depth 3 against 2", e.gain("depth", 3, 2))


def width_81_is_best(inputs: ClaimInputs) -> Conditions:
    e = inputs.evidence
    others, epsilons = (
        _or_missing([w for w in e.numbers("width") if w != BEST_WIDTH]),
        e.epsilons("width"),
    )
    for width in others:
        yield f"width {BEST_WIDTH} beats {width:g}", e.gain("width", BEST_WIDTH, width)
    widest = others[-1] if others[-1] > BEST_WIDTH else np.nan
    ends = (epsilons[0], epsilons[-1]) if len(epsilons) > 1 else (np.nan, np.nan)
    strict, loose = (e.score("width", BEST_WIDTH, x) - e.score("width", widest, x) for x in ends)
    yield "the widest layer costs more at the smallest epsilon", strict - loose


def activations_gain_little(inputs: ClaimInputs) -> Conditions:
    for name in ("tanh", "tempered_sigmoid"):
        gain = inputs.evidence.gain("activation", name, "relu")
        yield f"{name} gains less than the margin over relu", inputs.margin - gain


def _layer_norm_pairs(evidence: Evidence) -> list[tuple[float, str, pd.DataFrame]]:
    rows = pd.concat([evidence.rows("layer_norm"), evidence.rows("width")])
    return [(*key, pair) for key, pair in rows.groupby(["epsilon", "value"]) if len(pair) == 2]


def layer_norm_always_helps(inputs: ClaimInputs) -> Conditions:
    e = inputs.evidence
    pairs = _layer_norm_pairs(e)
    for epsilon, width, pair in pairs:
        gain = e.of(pair.iloc[0]) - e.of(pair.iloc[1])
        yield f"layer norm beats none at epsilon {epsilon:g}, width {width}", gain
    if not pairs:
        yield "layer norm beats none", e.missing
    groups = e.numbers("group_norm")
    halves = zip(groups[: len(groups) // 2], reversed(groups), strict=False)
    yield "fewer groups beat more", e.mean(e.gain("group_norm", *pair) for pair in halves)


def layer_norm_helps_without_privacy(inputs: ClaimInputs) -> Conditions:
    e, name = inputs.evidence, "non_private"
    gains = (
        e.score(name, width, np.inf, "layer") - e.score(name, width, np.inf, "none")
        for width in e.numbers(name)
    )
    yield "layer norm beats none, averaged over widths", e.mean(gains)


def size_matters_most(inputs: ClaimInputs) -> Conditions:
    e = inputs.evidence
    lesser = {
        "activation": e.sensitivity("activation"),
        "layer norm": e.mean(e.span(pair) for _, _, pair in _layer_norm_pairs(e)),
    }
    for size in ("depth", "width"):
        for name, sensitivity in lesser.items():
            yield f"{size} over {name}", e.sensitivity(size) - sensitivity


def loose_privacy_is_nearly_free(inputs: ClaimInputs) -> Conditions:
    e, auc = inputs.evidence, inputs.auc.set_index("model")
    private, baseline = f"mlp_eps{LOOSE_EPSILON}", inputs.models.get("logistic_regression")
    gain = overlap = e.missing
    if private in inputs.models and baseline:
        study = auc.loc[[private]].study.iloc[0]
        gain = e.best(e.studies[e.studies.study == study]) - e.macro(baseline[0])
    if private in inputs.models and "mlp_non_private" in inputs.models:
        ours, theirs = (
            auc.loc[name].iloc[:-3].reset_index() for name in (private, "mlp_non_private")
        )
        least = (np.minimum(ours.high, theirs.high) - np.maximum(ours.low, theirs.low)).min()
        overlap = np.full_like(e.missing, least)
    yield f"the MLP at epsilon {LOOSE_EPSILON} beats logistic regression", gain
    yield "the least overlap of a label's intervals with the non-private MLP's", overlap


CLAIMS: dict[str, Callable[[ClaimInputs], Conditions]] = {
    "Noise multiplier 1 scores below larger ones, and those score alike.": low_noise_is_worse,
    "More noise calls for larger batches and more epochs.": schedule_grows_with_noise,
    "The clipping bound moves the score more than noise or batch size do.": clipping_matters_most,
    "The best clipping bound lies near 1 and rises with epsilon.": best_bound_is_near_one,
    "Past some point, longer training gains nothing.": time_stops_helping,
    "Depth 2 is best and 3 is close; other depths are worse.": depth_two_is_best,
    "Width 81 is best, and width is dearer at small epsilon.": width_81_is_best,
    "Tanh and tempered sigmoids gain little over ReLU.": activations_gain_little,
    "Layer norm helps at every epsilon and width; fewer groups do better.": layer_norm_always_helps,
    "Layer norm also helps non-private training.": layer_norm_helps_without_privacy,
    "Depth and width outweigh activation and normalisation.": size_matters_most,
    "At epsilon 9 the MLP beats logistic regression and, label by label, overlaps the "
    "non-private MLP.": loose_privacy_is_nearly_free,
}
