"""The thesis's claims, each as conditions that hold when their estimate is above zero.

docs/claims.md states every rule in words.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from mimicdp.evaluation.claim_transfer import larger_schedules_gain
from mimicdp.evaluation.estimate import Estimate
from mimicdp.evaluation.evidence import Evidence, Selected

BEST_WIDTH, LOOSE_EPSILON = 81, 9
ABOVE, MORE, OVERLAP = ("above", "below"), ("more", "less"), ("of overlap", "between them")


class Condition(NamedTuple):
    text: str
    estimate: Estimate
    # The most that choosing among points can have biased the estimate; see Selected.
    too_high_by: float = 0.0
    too_low_by: float = 0.0


Conditions = Iterator[Condition]


def _sentence(template: str, amount: float, words: tuple[str, str], need: str) -> str:
    """Words for a finding. `{}` becomes the amount with its direction, such as `0.012 above`."""
    if np.isnan(amount):
        unknown = template.format(f"(unknown) {words[0]}").replace(" nan", " (none listed)")
        return f"Not tested: {unknown}; the claim {need}."
    digits = 4 if abs(amount) < 0.01 else 3
    found = template.format(f"{abs(amount):.{digits}f} {words[int(amount < 0)]}")
    return f"{found[0].upper()}{found[1:]}; the claim {need}."


def positive(
    template: str, amount: Estimate | Selected, words: tuple[str, str] = ABOVE
) -> Condition:
    """The condition that the amount is above zero."""
    found = amount if isinstance(amount, Selected) else Selected(amount)
    text = _sentence(template, found.estimate.value, words, f"says {words[0]}")
    return Condition(text, found.estimate, found.too_high_by, found.too_low_by)


@dataclass(frozen=True)
class ClaimInputs:
    evidence: Evidence
    margin: float  # a difference in AUC below this is "little"
    auc: pd.DataFrame
    models: dict[str, list[np.ndarray]]

    def little(self, template: str, difference: Estimate, *, below: bool = False) -> Condition:
        """The condition that the difference is at most the margin above zero, or below it."""
        need = f"allows at most {self.margin:g} {ABOVE[below]}"
        room = difference + self.margin if below else self.margin - difference
        return Condition(_sentence(template, difference.value, ABOVE, need), room)

    def close(self, template: str, difference: Estimate) -> Conditions:
        yield self.little(template, difference)
        yield self.little(template, difference, below=True)


Rule = Callable[[ClaimInputs], Conditions]


def _or_missing(values: list[float]) -> list[float]:
    """The values, or else one NaN. That matches no study, so its condition shows as not run."""
    return values or [np.nan]


def _ends(epsilons: list[float]) -> tuple[float, float]:
    return (epsilons[0], epsilons[-1]) if len(epsilons) > 1 else (np.nan, np.nan)


def low_noise_is_worse(inputs: ClaimInputs) -> Conditions:
    e, name = inputs.evidence, "noise_multiplier"
    larger = [value for value in e.numbers(name) if value > 1]
    gain = e.mean(e.gain(name, value, 1) for value in larger)
    yield positive("larger noise multipliers scored {} multiplier 1", gain)
    for value in _or_missing(larger):
        others = [other for other in larger if other != value]
        gain = e.mean(e.gain(name, value, other) for other in others)
        listed = ", ".join(f"{other:g}" for other in _or_missing(others))
        rivals = f"the mean of multipliers {listed}" if others[1:] else f"multiplier {listed}"
        yield from inputs.close(f"noise multiplier {value:g} scored {{}} {rivals}", gain)


def schedule_grows_with_noise(inputs: ClaimInputs) -> Conditions:
    hint = " (this needs schedule_transfer in run)" * (inputs.evidence.transfers is None)
    for size, larger in (("batch_size", "larger batches"), ("epochs", "more epochs")):
        template = f"of two noise multipliers, the schedule with {larger} scored {{}} the other"
        gain = larger_schedules_gain(inputs.evidence, size, at_more_noise=True)
        yield positive(f"at the higher {template}{hint}", gain)
        gain = larger_schedules_gain(inputs.evidence, size, at_more_noise=False)
        yield positive(f"at the lower {template}{hint}", -gain, ("below", "above"))


def _moves_more(first: str, second: str, difference: Selected) -> Condition:
    return positive(f"{first} moved the score {{}} than {second} did", difference, MORE)


def clipping_matters_most(inputs: ClaimInputs) -> Conditions:
    e = inputs.evidence
    for other in ("noise_multiplier", "batch_size"):
        difference = e.excess(e.spans("clipping_bound"), e.spans(other))
        yield _moves_more("the clipping bound", f"the {other.replace('_', ' ')}", difference)


def best_bound_is_near_one(inputs: ClaimInputs) -> Conditions:
    e, name = inputs.evidence, "clipping_bound"
    epsilons = e.epsilons(name)

    def best(epsilon: float, low: float, high: float, ends: str = "both") -> Selected:
        return e.best_where(name, epsilon, lambda bound: bound.between(low, high, ends))

    for side, low, high in (("smaller", 0, 0.5), ("larger", 1.5, np.inf)):
        gains = (best(each, 0.5, 1.5) - best(each, low, high, "neither") for each in epsilons)
        template = f"the best clipping bound of 0.5 to 1.5 scored {{}} the best {side} one"
        yield positive(template, e.mean_selected(gains))
    ends = _ends(epsilons)
    strict, loose = (best(each, 0.9, 2) - best(each, 0.1, 0.9, "left") for each in ends)
    template = (
        "a clipping bound of 0.9 to 2, in place of one of 0.1 to 0.9, gained {} "
        f"at epsilon {ends[1]:g} than at {ends[0]:g}"
    )
    yield positive(template, loose - strict, MORE)


def time_stops_helping(inputs: ClaimInputs) -> Conditions:
    limits = inputs.evidence.numbers("runtime")
    middle, longest = (limits[(len(limits) - 1) // 2], limits[-1]) if limits[1:] else (np.nan,) * 2
    gain = inputs.evidence.gain("runtime", longest, middle)
    yield inputs.little(f"a time limit of {longest:g} s scored {{}} one of {middle:g} s", gain)


def depth_two_is_best(inputs: ClaimInputs) -> Conditions:
    e = inputs.evidence
    for depth in (1, *_or_missing([value for value in e.numbers("depth") if value > 3])):
        yield positive(f"depth 2 scored {{}} depth {depth:g}", e.gain("depth", 2, depth))
    yield from inputs.close("depth 3 scored {} depth 2", e.gain("depth", 3, 2))


def width_81_is_best(inputs: ClaimInputs) -> Conditions:
    e = inputs.evidence
    others = _or_missing([width for width in e.numbers("width") if width != BEST_WIDTH])
    for width in others:
        gain = e.gain("width", BEST_WIDTH, width)
        yield positive(f"width {BEST_WIDTH} scored {{}} width {width:g}", gain)
    widest, ends = others[-1] if others[-1] > BEST_WIDTH else np.nan, _ends(e.epsilons("width"))
    strict, loose = (e.score("width", BEST_WIDTH, x) - e.score("width", widest, x) for x in ends)
    template = (
        f"width {widest:g}, in place of {BEST_WIDTH}, cost {{}} "
        f"at epsilon {ends[0]:g} than at {ends[1]:g}"
    )
    yield positive(template, strict - loose, MORE)


def activations_gain_little(inputs: ClaimInputs) -> Conditions:
    for name, title in (("tanh", "tanh"), ("tempered_sigmoid", "the tempered sigmoid")):
        gain = inputs.evidence.gain("activation", name, "relu")
        yield inputs.little(f"{title} scored {{}} ReLU", gain)


def _layer_norm_pairs(evidence: Evidence) -> list[tuple[float, str, pd.DataFrame]]:
    rows = pd.concat([evidence.rows("layer_norm"), evidence.rows("width")])
    return [(*key, pair) for key, pair in rows.groupby(["epsilon", "value"]) if len(pair) == 2]


def layer_norm_always_helps(inputs: ClaimInputs) -> Conditions:
    e, template = inputs.evidence, "layer norm scored {} no normalisation"
    pairs = _layer_norm_pairs(e)
    for epsilon, width, pair in pairs:
        gain = e.of(pair.iloc[0]) - e.of(pair.iloc[1])
        yield positive(f"at epsilon {epsilon:g} and width {width}, {template}", gain)
    if not pairs:
        yield positive(template, e.missing)
    groups = e.numbers("group_norm")
    halves = zip(groups[: len(groups) // 2], reversed(groups), strict=False)
    gain = e.mean(e.gain("group_norm", *pair) for pair in halves)
    yield positive("the smaller numbers of groups scored {} the larger ones", gain)


def layer_norm_helps_without_privacy(inputs: ClaimInputs) -> Conditions:
    e, name = inputs.evidence, "non_private"
    gains = (
        e.score(name, width, np.inf, "layer") - e.score(name, width, np.inf, "none")
        for width in e.numbers(name)
    )
    yield positive("without privacy, layer norm scored {} no normalisation", e.mean(gains))


def size_matters_most(inputs: ClaimInputs) -> Conditions:
    e = inputs.evidence
    pairs = _layer_norm_pairs(e)
    layer_norm = {
        epsilon: e.mean_selected(e.span(pair) for at, _, pair in pairs if at == epsilon)
        for epsilon in e.epsilons("layer_norm")
    }
    lesser = {"the activation": e.spans("activation"), "layer norm": layer_norm}
    for size in ("depth", "width"):
        for name, spans in lesser.items():
            yield _moves_more(size, name, e.excess(e.spans(size), spans))


def _champion(inputs: ClaimInputs, *names: str) -> tuple[str, pd.DataFrame]:
    """The name and the row in `studies` of whichever of these models is best on validation."""
    studies = inputs.evidence.studies
    listed = inputs.auc[inputs.auc.model.isin(names)].sort_values("selection_rank")
    if listed.empty:
        return "", studies[:0]
    model, study, trial = listed[["model", "study", "trial"]].iloc[0]
    return model, studies[(studies.study == study) & (studies.trial == trial)]


def loose_privacy_is_nearly_free(inputs: ClaimInputs) -> Conditions:
    e, ours = inputs.evidence, f"the MLP at epsilon {LOOSE_EPSILON}"
    private, row = _champion(inputs, f"mlp_eps{LOOSE_EPSILON}")
    rival, rival_row = _champion(inputs, "mlp_non_private", "mlp_extended_non_private")
    gain = e.missing
    if private and (baseline := inputs.models.get("logistic_regression")):
        gain = e.of(row.iloc[0]) - e.macro(baseline[0])
    yield positive(f"{ours} scored {{}} non-private logistic regression", gain)
    overlaps = {}
    if private and rival:
        overlaps = _overlaps(inputs, {private: row.iloc[0], rival: rival_row.iloc[0]})
    for label, overlap in (overlaps or {"each label": e.missing}).items():
        template = f"the intervals of {ours} and the non-private MLP had {{}}"
        text = _sentence(template, overlap.value, OVERLAP, "says that they overlap")
        # A label's name is the user's text, which a template would read as fields.
        yield Condition(text.replace("; the claim", f" for {label}; the claim"), overlap)


def _overlaps(inputs: ClaimInputs, models: dict[str, pd.Series]) -> dict[str, Estimate]:
    """For each label, two models' half-widths in auc.csv less the gap between their scores."""
    labels = inputs.evidence.labels.shape[1]
    ours, theirs = (inputs.auc[inputs.auc.model == name][:labels] for name in models)
    reach = ((ours.high - ours.low).to_numpy() + (theirs.high - theirs.low).to_numpy()) / 2
    gaps = (a - b for a, b in zip(*map(inputs.evidence.by_label, models.values()), strict=True))
    return {
        f"“{task}”": float(room) - gap * np.copysign(1, gap.value)
        for task, room, gap in zip(ours.task, reach, gaps, strict=True)
        if not np.isnan(gap.value)
    }


CLAIMS: dict[str, Rule] = {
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
