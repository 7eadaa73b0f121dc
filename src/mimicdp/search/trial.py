"""One trial: plan, train each seed, score."""

import math
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean
from typing import NamedTuple

import numpy as np
from torch import nn

from mimicdp.config.experiments import Reward
from mimicdp.config.hyperparameters import Hyperparameters
from mimicdp.config.identity import digest
from mimicdp.config.study import Study
from mimicdp.core.metrics import METRICS, macro_auc
from mimicdp.privacy.plan import make_plan
from mimicdp.search.outcome import Outcome
from mimicdp.search.pruning import RUNGS, is_behind
from mimicdp.training.examples import Examples, Splits
from mimicdp.training.loop import Training, seed_groups
from mimicdp.training.models.own import planned_model
from mimicdp.training.prediction import predict
from mimicdp.training.streams import unshared_stream


class Diverged(Exception):
    pass


class Measures(NamedTuple):
    auc: float
    loss: float
    accuracy: float  # how often the likeliest class is the true one
    score: float  # by the metric that the study selects on


def reward(weights: Reward, loss: float, epsilon: float) -> float:
    utility = weights.utility_weight * math.exp(-loss / weights.temperature)
    return utility + weights.privacy_weight * math.exp(-epsilon / weights.temperature)


def run_trial(
    study: Study,
    settings: Hyperparameters,
    data: Splits,
    earlier: Sequence[Outcome],
    steps: int | None = None,
) -> tuple[Outcome, list[nn.Module]]:
    """Train and score the settings on each of the study's seeds.

    `steps` takes the place of a time limit, to repeat a training that one cut short.
    """
    with planned_model(study):
        return _run_trial(study, settings, data, earlier, steps)


def _run_trial(
    study: Study,
    settings: Hyperparameters,
    data: Splits,
    earlier: Sequence[Outcome],
    steps: int | None,
) -> tuple[Outcome, list[nn.Module]]:
    plan = make_plan(settings, rows=len(data.train), epsilon=study.epsilon, delta=study.delta)
    outcome = Outcome(
        "infeasible",
        settings,
        plan.noise_multiplier,
        plan.sample_rate,
        plan.expected_batch_size,
    )
    if not plan.steps:
        return outcome, []
    stream = _stream(study, settings, earlier)
    if steps is not None:
        plan = replace(plan, steps=steps)
        settings = settings.model_copy(update={"max_seconds": None})
    stages = [study.seeds[:1], study.seeds[1:]] if study.pruning else [study.seeds]
    trainings: list[Training] = []
    models: list[nn.Module] = []
    try:
        for seeds in (group for stage in stages for group in seed_groups(settings, stage)):
            trainings.append(Training(settings, plan, data.train, seeds, stream))
            watched = study.pruning and len(trainings) == 1
            if watched and _falls_behind(trainings[0], study, data, outcome, earlier):
                outcome.status = "pruned"
                break
            models += trainings[-1].run().models()
        else:
            _score(study, models, data, outcome)
            outcome.status = "trained"
    except Diverged:
        outcome.status = "diverged"
    for training in trainings:
        outcome.steps += [training.steps] * len(training.generators)
        outcome.train_seconds += [training.seconds] * len(training.generators)
    outcome.epsilon_spent = plan.epsilon(max(outcome.steps)) if plan.private else None
    outcome.score = objective(study, outcome)
    return outcome, models


def _stream(study: Study, settings: Hyperparameters, earlier: Sequence[Outcome]) -> int:
    """Each trial gets its own noise.

    Reward searches reuse each other's trainings, so there it depends on the settings only.
    """

    def named(settings: Hyperparameters, number: int | None) -> int:
        content = settings.model_dump(exclude={"engine"}, exclude_defaults=True)
        return int(digest([content, study.epsilon, number]), 16)

    if study.reward:
        return named(settings, None)
    tried = enumerate([*(each.settings for each in earlier), settings])
    return unshared_stream([named(each, number) for number, each in tried], study.seeds)


def objective(study: Study, outcome: Outcome) -> float:
    if outcome.status != "trained":
        return outcome.rung_scores[-1] if outcome.status == "pruned" else 0.0
    if study.reward:
        return reward(study.reward, fmean(outcome.val_loss), outcome.epsilon_spent or 0.0)
    return outcome.score


def _falls_behind(
    training: Training, study: Study, data: Splits, outcome: Outcome, earlier: Sequence[Outcome]
) -> bool:
    history = [each.rung_scores for each in earlier]
    for rung, (share, _) in enumerate(RUNGS):
        (model,) = training.run(share).models()
        score = _measure(study, model, data.test if study.select_on == "test" else data.val).score
        outcome.rung_scores.append(score)
        if is_behind(rung, score, history):
            return True
    return False


def _score(study: Study, models: Sequence[nn.Module], data: Splits, outcome: Outcome) -> None:
    val, test = ([_measure(study, m, split) for m in models] for split in (data.val, data.test))
    outcome.val_auc, outcome.val_loss = [each.auc for each in val], [each.loss for each in val]
    outcome.test_auc = [each.auc for each in test]
    outcome.test_accuracy = [each.accuracy for each in test] if data.test.shape.multiclass else []
    outcome.score = fmean(each.score for each in (test if study.select_on == "test" else val))


def _measure(study: Study, model: nn.Module, split: Examples) -> Measures:
    scores, losses = predict(model, split)
    if not (np.isfinite(scores).all() and np.isfinite(losses).all()):
        raise Diverged
    labels = split.y.cpu().numpy()
    auc, metric = macro_auc(labels, scores), study.select_metric
    return Measures(
        auc=auc,
        loss=float(losses.mean(dtype=np.float64)),
        accuracy=float(np.mean(scores.argmax(1) == labels.argmax(1))),
        score=auc if metric == "auroc" else METRICS[metric].objective(labels, scores),
    )
