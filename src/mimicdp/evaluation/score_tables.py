"""Tables that need predictions: AUC with intervals, the membership test, the recipes."""

import itertools
import math
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from mimicdp.config.expansion import Point
from mimicdp.core.files import private_folder, write_text
from mimicdp.core.metrics import macro_auc
from mimicdp.evaluation.bootstrap import AVERAGES, point_aucs
from mimicdp.evaluation.claim_rules import ClaimInputs
from mimicdp.evaluation.claims import claim_tables
from mimicdp.evaluation.compared import ComparedModel
from mimicdp.evaluation.evidence import Evidence, evidence_of
from mimicdp.evaluation.models import Predictor
from mimicdp.evaluation.results import Results
from mimicdp.evaluation.study_tables import spread

AUC_COLUMNS = """model task auc low high seed seed_mean seed_sd seeds epsilon family study note
trial selection_rank"""
FALSE_POSITIVE_RATES = (0.001, 0.01, 0.1)
FEWEST_FALSE = 3  # a rate that means fewer test stays than this cannot be measured


def build(results: Results, out: Path) -> dict[str, pd.DataFrame]:
    predictor = Predictor(results)
    auc = auc_table(predictor)
    write_predictions(predictor, out / "predictions")
    scores = {model.name: model.scores for model in predictor.models if model.family != "user"}
    inputs = ClaimInputs(_evidence(predictor), results.settings.claims.margin, auc, scores)
    return {"auc": auc, "membership": membership_table(predictor), **claim_tables(inputs)}


def build_baselines(results: Results, out: Path) -> dict[str, pd.DataFrame]:
    return {"baselines": auc_table(Predictor(results)).query("not epsilon < inf")}


def build_recipe(results: Results, out: Path) -> dict[str, pd.DataFrame]:
    return {"recipe": recipe_table(_evidence(Predictor(results)))}


def _evidence(predictor: Predictor) -> Evidence:
    def predictions(point: Point) -> list[np.ndarray]:
        return [each.probabilities for each in predictor.predictions(point)]

    data = predictor.dataset
    patients = data.patients[data.rows("test")]
    return evidence_of(predictor.results, data.y("test"), predictions, patients)


def write_predictions(predictor: Predictor, folder: Path) -> None:
    """The first seed's calibrated risks, in the benchmark's format. An unknown label is empty."""
    data, rows = predictor.dataset, predictor.dataset.rows("test")
    numbers = range(1, data.labels.shape[1] + 1)
    stays = pd.DataFrame({"stay": data.stays[rows], "period_length": data.hours[rows]})
    labels = pd.DataFrame(data.y("test"), columns=[f"label_{n}" for n in numbers]).astype("Int8")
    private_folder(folder)
    for model in predictor.models:
        scores = pd.DataFrame(model.risks, columns=[f"pred_{n}" for n in numbers])
        text = pd.concat([stays, scores, labels], axis=1).to_csv(index=False)
        write_text(folder / f"{model.name}.csv", text, private=True)
    if data.info.synthetic:
        write_text(folder / "SYNTHETIC.txt", "These stays are synthetic.\n", private=True)
    write_text(folder / ".complete", "")


def auc_table(predictor: Predictor) -> pd.DataFrame:
    labels, names = predictor.dataset.y("test"), predictor.dataset.info.labels
    cache = predictor.results.cache
    one_class = ~((labels == 0).any(axis=0) & (labels == 1).any(axis=0))
    left_out = f"leaves out {one_class.sum()} labels with one class" if one_class.any() else ""
    notes = ["one class in the test split" if each else "" for each in one_class]
    notes += ["" if average == "micro" else left_out for average in AVERAGES]
    rows = []
    for model in predictor.models:
        ends = predictor.resampler.intervals("auroc", labels, model.scores[0])[:, 1:]
        by_seed = np.array(
            [cache.get(partial(point_aucs, labels, s), "aucs", labels, s) for s in model.scores]
        )
        seed, study, trial = _training(model, predictor.results)
        for index, task in enumerate([*names, *AVERAGES]):
            aucs = by_seed[:, index]
            seeds = (seed, aucs.mean(), spread(aucs[~np.isnan(aucs)].tolist()), len(aucs))
            origin = (model.epsilon, model.family, study, notes[index], trial, model.rank)
            rows.append([model.name, task, aucs[0], *ends[index], *seeds, *origin])
    whole_numbers = dict.fromkeys(("seed", "trial", "selection_rank"), "Int64")
    return pd.DataFrame(rows, columns=AUC_COLUMNS.split()).astype(whole_numbers)


def _training(model: ComparedModel, results: Results) -> tuple[int | None, str, int | None]:
    """The seed, study and trial by which `mimicdp export` finds the model's weights."""
    if model.point and (best := results.best(model.point)):
        return results.seeds(model.point)[0], model.point.study.id, best.number
    return None, "", None


def true_positive_rate(
    members: np.ndarray, others: np.ndarray, false_positive_rate: float
) -> float:
    """Call a stay a member if its loss is below a threshold that few enough others undercut.

    A very confident model gives many stays the same loss, and the attack takes a share of those.
    """
    allowed = int(len(others) * false_positive_rate)
    threshold = np.sort(others)[allowed]
    share = (allowed - np.sum(others < threshold)) / np.sum(others == threshold)
    return float(np.mean(members < threshold) + share * np.mean(members == threshold))


def membership_table(predictor: Predictor) -> pd.DataFrame:
    rows, delta = [], predictor.results.settings.delta
    for model in predictor.models:
        if model.point:
            members, others = (
                next(predictor.predictions(model.point, split)).losses
                for split in ("train", "test")
            )
            losses = np.concatenate([members, others])[:, None]
            auc = macro_auc((np.arange(len(losses)) < len(members))[:, None], -losses)
            for rate in (r for r in FALSE_POSITIVE_RATES if r * len(others) >= FEWEST_FALSE):
                limit = min(math.exp(min(model.epsilon, 50)) * rate + delta, 1)
                found = true_positive_rate(members, others, rate)
                rows.append([model.name, model.family, model.epsilon, rate, found, limit, auc])
    columns = "model family epsilon false_positive_rate true_positive_rate limit attack_auc"
    return pd.DataFrame(rows, columns=columns.split())


def recipe_table(evidence: Evidence) -> pd.DataFrame:
    """`improved` at each epsilon against `thesis` at the same and at every larger one."""
    rows = []
    for ours, theirs in itertools.combinations_with_replacement(evidence.epsilons("recipe"), 2):
        improved = evidence.score("recipe", "improved", ours)
        thesis = evidence.score("recipe", "thesis", theirs)
        difference = improved - thesis
        rows.append([ours, theirs, improved.value, thesis.value, *difference.with_interval()])
    columns = "epsilon_improved epsilon_thesis improved thesis difference low high"
    return pd.DataFrame(rows, columns=columns.split())
