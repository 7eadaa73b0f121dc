"""Invented results whose truth is known, for the tests and the null test of the claims' rules."""

import itertools
import math
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy.special import ndtri

from mimicdp.core.influence import macro_auc_influence
from mimicdp.evaluation.claim_rules import CLAIMS, ClaimInputs
from mimicdp.evaluation.claims import LEVEL, condition_interval
from mimicdp.evaluation.estimate import Resampler
from mimicdp.evaluation.evidence import Evidence

# Each point's true AUC, in hundredths above the base, in a world where the thesis is right.
THESIS = {
    "noise_multiplier": {1: -4, 2: 0, 4: 0},
    "clipping_bound": {0.01: -12, 0.5: 0, 1: 0, 10: -12},
    "batch_size": {64: -2, 512: 0},
    "runtime": {1: -4, 10: 0, 100: 0},
    "depth": {1: -10, 2: 0, 3: 0, 6: -10},
    "width": {9: -10, 81: 0, 714: -4},
    "activation": {"relu": 0, "tanh": 0, "tempered_sigmoid": 0},
    "group_norm": {"none": 0, "layer": 3, 12: 0, 120: -20},
    "layer_norm": {9: -7, 81: 3, 714: -1},
}
# What differs at the smallest epsilon.
STRICT = {("clipping_bound", 1): -4, ("width", 714): -4, ("layer_norm", 714): -4}


@dataclass
class World:
    """With `direction` 1 the thesis is true, with -1 its mirror, and with 0 all points are equal.

    A training's AUC differs from its point's by the chance of its search and of its seed, on
    validation and on test alike. As a guided search does, every search picks a schedule that
    grows with the noise, whether or not that helps.
    """

    direction: int
    seed: int = 0
    effects: dict = field(default_factory=lambda: THESIS)
    base: float = 0.72
    patients: int = 1500
    rows_each: int = 1
    seeds: int = 3
    repeats: int = 1
    seed_sd: float = 0.0005
    search_sd: float = 0.0
    model_sd: float = 0.02  # how much two models' scores of a row differ, where the rows' sd is 1
    resamples: int = 300

    def __post_init__(self):
        self.random = np.random.default_rng(self.seed)
        self.patient_of = np.arange(self.patients).repeat(self.rows_each)
        self.labels = (self.random.random((self.patients, 2)) < [0.4, 0.2])[self.patient_of] * 1
        self.difficulty, self.rows, self.predictions = self._noise(), [], []
        for (name, values), epsilon in itertools.product(self.effects.items(), (1, 9)):
            for value, effect in values.items():
                effect += (epsilon == 1) * STRICT.get((name, value), 0)
                self._add(name, value, epsilon, effect)
        self._add("non_private", 81, math.inf, 0, "none")
        self._add("non_private", 81, math.inf, 3, "layer")
        self._add("champion", 0, 9, 0)
        self.studies = pd.DataFrame(self.rows)

    def _noise(self):
        return self.random.normal(size=(self.patients, 2))[self.patient_of]

    def _train(self, aucs):
        """Test predictions with these true AUCs. Half of a model's own noise is its point's."""
        shared, own = self._noise(), self.model_sd / math.sqrt(2)
        signals = (self.labels * ndtri(auc) * math.sqrt(2 + 2 * self.model_sd**2) for auc in aucs)
        return [each + self.difficulty + own * (shared + self._noise()) for each in signals]

    def _add(self, experiment, value, epsilon, effect, variant=""):
        search_sd = self.search_sd * self.random.lognormal(sigma=0.3)
        aucs = self.base + self.direction * effect / 100
        aucs += self.random.normal(0, search_sd, (self.repeats, 1))
        aucs = aucs + self.random.normal(0, self.seed_sd, (self.repeats, self.seeds))
        self.predictions.append(self._train(aucs.flat))
        tests = [macro_auc_influence(self.labels, each)[0] for each in self.predictions[-1]]
        tests = np.reshape(tests, aucs.shape)
        val = aucs.mean() + self.random.normal(0, self.model_sd / math.sqrt(self.patients))
        # One search's deviation is taken as known, but only as the average of all points'.
        typical = math.sqrt(self.search_sd**2 + self.seed_sd**2 / self.seeds)
        self.rows.append(
            {"experiment": experiment, "value": str(value), "variant": variant, "epsilon": epsilon}
            | {"study": f"{self.seed}-{len(self.rows)}", "trial": 0, "status": "trained"}
            | {"seeds": self.seeds, "repeats": self.repeats, "under_tuned": "", "still_rising": ""}
            | {"val_auc": val, "selection_score": val, "test_auc": tests.mean()}
            | {"test_auc_sd": math.sqrt(np.mean([_variance(each) for each in tests]))}
            | {"search_sd": _variance(tests.mean(1)) ** 0.5 if self.repeats > 1 else typical}
        )

    def _transfers(self):
        cells = []
        for _, rows in self.studies.query("experiment == 'noise_multiplier'").groupby("epsilon"):
            chance = dict(zip(rows.study, self.random.normal(0, self.search_sd, len(rows))))  # noqa: B905
            for at, taken in itertools.product(rows.itertuples(), repeat=2):
                auc = self.base + chance[taken.study] - self.direction * 0.03 * (at != taken)
                trained = self._train(self.random.normal(auc, self.seed_sd, 2))
                found = [macro_auc_influence(self.labels, each) for each in trained]
                aucs, influences = zip(*found, strict=True)
                size = float(taken.value)
                cells.append(
                    {"epsilon": at.epsilon, "study": at.study, "schedule_study": taken.study}
                    | {"noise_multiplier": float(at.value), "schedule_of": size, "seeds": 2}
                    | {"batch_size": 100 * size, "epochs": 5 * size, "epochs_trained": 5}
                    | {"test_auc": np.mean(aucs), "test_auc_sd": np.std(aucs, ddof=1)}
                    | {"influence": np.mean(influences, axis=0)}
                )
        return pd.DataFrame(cells) if cells else None

    def inputs(self, half_width=0.02):
        """`half_width` is that of every interval in auc.csv."""
        (baseline,) = self._train([self.base - 0.04 * self.direction])
        auc = pd.DataFrame(
            {"model": name, "task": task, "study": self.rows[row]["study"]}
            | {"trial": 0, "selection_rank": 1}
            | {"low": self.base - half_width, "high": self.base + half_width}
            for name, row in (("mlp_eps9", -1), ("mlp_non_private", -3))
            for task in ("a", "{b}", "macro", "micro", "weighted")
        )
        resampler = Resampler(self.patient_of, self.resamples)
        evidence = Evidence(self.studies, self.labels, self._predict, resampler, self._transfers())
        return ClaimInputs(evidence, 0.005, auc, {"logistic_regression": [baseline]})

    def intervals(self):
        """The columns of claim_conditions.csv that `false_findings` reads, in much less time."""
        inputs, rows = self.inputs(), []
        for claim, rule in enumerate(CLAIMS.values(), start=1):
            found = list(rule(inputs))
            rows += [[claim, each.text, *condition_interval(each, len(found))] for each in found]
        return pd.DataFrame(rows, columns=["claim", "condition", "low", "high"])

    def _predict(self, row):
        return self.predictions[row.name]


def _variance(values):
    return np.var(values, ddof=1) if len(values) > 1 else math.nan


def false_findings(conditions):
    """Judges a table of conditions from a world in which all points are equal.

    A directional condition is then false both ways. One with a margin is true, so only its
    contradiction is false. `allowed` is the chance of each such finding that the level allows.
    """
    count = conditions.groupby("claim").claim.transform("size")
    directional = conditions.condition.str.contains("claim says (?!that they overlap)")
    judged = conditions.assign(allowed=LEVEL / 2 / count)
    above = judged[directional].assign(side="holds", found=lambda rows: rows.low > 0)
    below = judged.assign(side="is contradicted", found=judged.high < 0)
    return pd.concat([above, below]).dropna(subset="low")[["claim", "side", "found", "allowed"]]
