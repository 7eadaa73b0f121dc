"""Plants canaries in the training data, trains as a study does, and guesses which were in.

Each canary is large in one extra input column that is zero for everybody else, so its whole
clipped gradient lands on weights that nothing but it and the noise can move.
"""

import copy
from dataclasses import replace

import numpy as np
import pandas as pd
import torch

from mimicdp.config.hyperparameters import Hyperparameters
from mimicdp.core.errors import InputError
from mimicdp.privacy.audit import audit_scores
from mimicdp.privacy.plan import Plan, make_plan
from mimicdp.search.analyses.job import AnalysisJob
from mimicdp.training.examples import Examples, feature_splits
from mimicdp.training.loop import Training
from mimicdp.training.prediction import predict

MAGNITUDE = 100.0


def run(job: AnalysisJob) -> dict[str, pd.DataFrame]:
    task, data = job.task, feature_splits(job.dataset, job.device).train
    settings, canaries = task.options.settings, task.options.canaries
    if settings.model != "mlp":
        raise InputError("audit.settings.model: the audit's canaries are made for the mlp only.")
    # The plan must not depend on how many canaries the coins let in.
    rows = len(data) + canaries // 2
    plan = make_plan(settings, rows=rows, epsilon=task.epsilon, delta=task.delta)
    result = audit(settings, plan, data, canaries, task.seed)
    control = replace(plan, noise_multiplier=0.0, adaptive_clipping=False)
    broken = audit(settings, control, data, canaries, task.seed)
    row = {
        "epsilon": task.epsilon,
        **result,
        "canaries": canaries,
        "epsilon_spent": plan.epsilon(plan.steps),
        "lower_bound_without_noise": broken["lower_bound"],
    }
    return {"audit": pd.DataFrame([row])}


def audit(
    settings: Hyperparameters, plan: Plan, data: Examples, count: int, seed: int
) -> dict[str, float]:
    generator = np.random.default_rng([seed, count])
    included = generator.random(count) < 0.5
    canaries = _canaries(data, count, generator)
    chosen = torch.from_numpy(np.flatnonzero(included)).to(data.y.device)
    padded = torch.nn.functional.pad(data.inputs(torch.arange(len(data))), (0, count))
    x, y = torch.cat([padded, canaries.inputs(chosen)]), torch.cat([data.y, canaries.y[chosen]])
    training = Training(settings, plan, Examples(x, y, canaries.shape), [seed])
    (before,), (after,) = training.models(), training.run().models()
    # Only the canaries' own weights are taken from the trained model: the rest is distraction.
    probe = copy.deepcopy(before)
    next(probe.parameters()).data[:, -count:] = next(after.parameters()).data[:, -count:]
    scores = predict(before, canaries).losses - predict(probe, canaries).losses
    return audit_scores(scores, included, plan.delta or 0.0)


def _canaries(data: Examples, count: int, generator: np.random.Generator) -> Examples:
    inputs, pools = data.shape.inputs, data.shape.pools
    pools = pools and (*pools, *((column,) for column in range(inputs, inputs + count)))
    shape = replace(data.shape, inputs=inputs + count, image=None, pools=pools)
    x = np.hstack([np.zeros((count, inputs)), MAGNITUDE * np.eye(count)])
    draws = generator.random((count, shape.outputs))
    y = np.eye(shape.outputs)[draws.argmax(1)] if shape.multiclass else draws < 0.5
    return Examples(torch.tensor(x).to(data.y), torch.tensor(y).to(data.y), shape)
