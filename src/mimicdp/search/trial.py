"""One trial: plan, train each seed, score."""

import math
from collections.abc import Sequence
from statistics import fmean

import numpy as np
from torch import nn

from mimicdp.config.experiments import Reward
from mimicdp.config.hyperparameters import Hyperparameters
from mimicdp.config.identity import digest
from mimicdp.config.study import Study
from mimicdp.metrics import macro_auc
from mimicdp.privacy.plan import make_plan
from mimicdp.search.outcome import Outcome
from mimicdp.search.pruning import RUNGS, is_behind
from mimicdp.training.examples import Examples, Splits
from mimicdp.training.loop import Training, seed_groups
from mimicdp.training.prediction import predict


class Diverged(Exception):
    pass


def reward(weights: Reward, loss: float, epsilon: float) -> float:
    utility = weights.utility_weight * math.exp(-loss / weights.temperature)
    return utility + weights.privacy_weight * math.exp(-epsilon / weights.temperature)


def run_trial(
    study: Study, settings: Hyperparameters, data: Splits, earlier: Sequence[Outcome]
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
    # Each trial gets its own noise. Reward searches reuse each other's trainings, so there the
    # noise depends on the settings only, and not on the trial's number.
    content = settings.model_dump(exclude={"engine"}, exclude_defaults=True)
    stream = int(digest([content, study.epsilon, None if study.reward else len(earlier)]), 16)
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
            _score(models, data, outcome)
            outcome.status = "trained"
    except Diverged:
        outcome.status = "diverged"
    for training in trainings:
        outcome.steps += [training.steps] * len(training.generators)
        outcome.train_seconds += [training.seconds] * len(training.generators)
    outcome.epsilon_spent = plan.epsilon(max(outcome.steps)) if plan.private else None
    outcome.score = objective(study, outcome)
    return outcome, models


def objective(study: Study, outcome: Outcome) -> float:
    if outcome.status != "trained":
        return outcome.rung_scores[-1] if outcome.status == "pruned" else 0.0
    if study.reward:
        return reward(study.reward, fmean(outcome.val_loss), outcome.epsilon_spent or 0.0)
    return fmean(outcome.test_auc if study.select_on == "test" else outcome.val_auc)


def _falls_behind(
    training: Training, study: Study, data: Splits, outcome: Outcome, earlier: Sequence[Outcome]
) -> bool:
    history = [each.rung_scores for each in earlier]
    for rung, (share, _) in enumerate(RUNGS):
        (model,) = training.run(share).models()
        score, _, _ = _measure(model, data.test if study.select_on == "test" else data.val)
        outcome.rung_scores.append(score)
        if is_behind(rung, score, history):
            return True
    return False


def _score(models: Sequence[nn.Module], data: Splits, outcome: Outcome) -> None:
    val, test = ([_measure(model, split) for model in models] for split in (data.val, data.test))
    outcome.val_auc, outcome.val_loss, _ = map(list, zip(*val, strict=True))
    outcome.test_auc, _, accuracies = map(list, zip(*test, strict=True))
    outcome.test_accuracy = accuracies if data.test.shape.multiclass else []


def _measure(model: nn.Module, split: Examples) -> tuple[float, float, float]:
    """Macro AUC, mean loss, and how often the likeliest class is the true one."""
    scores, losses = predict(model, split)
    if not (np.isfinite(scores).all() and np.isfinite(losses).all()):
        raise Diverged
    labels = split.y.cpu().numpy()
    accuracy = float(np.mean(scores.argmax(1) == labels.argmax(1)))
    return macro_auc(labels, scores), float(losses.mean(dtype=np.float64)), accuracy
