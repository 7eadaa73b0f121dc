"""Per-stay gradient norms over the whole model, before clipping. They are not private."""

import itertools
from typing import Any

import numpy as np
import pandas as pd
import torch

from mimicdp.config.analyses import AnalysisTask
from mimicdp.core.errors import InputError
from mimicdp.privacy.plan import make_plan
from mimicdp.search.analyses.job import AnalysisJob
from mimicdp.training.examples import Examples, feature_splits
from mimicdp.training.loop import Training

QUANTILES = np.arange(1, 200) / 200  # without the extremes, which would be single stays' norms
WINDOW_SHARE, TRACE_POINTS = 0.05, 300


def run(job: AnalysisJob) -> dict[str, pd.DataFrame]:
    task, data = job.task, feature_splits(job.dataset, job.device).train
    if task.options.settings.kind.own:
        raise InputError("gradient_norms.settings.model: this analysis takes built-in models only.")
    distributions, traces = [], []
    for bound in task.options.clipping_bounds:
        norms = np.concatenate(norms_by_step(task, data, private=True, clipping_bound=bound))
        columns = {"quantile": QUANTILES, "norm": np.quantile(norms, QUANTILES)}
        distributions.append(pd.DataFrame({"clipping_bound": bound, **columns}))
    for private, activation in itertools.product((True, False), ("relu", "tempered_sigmoid")):
        trace = _moving_average(norms_by_step(task, data, private=private, activation=activation))
        traces.append(trace.assign(private=private, activation=activation))
    return {"gradient_norms": pd.concat(distributions), "gradient_traces": pd.concat(traces)}


def norms_by_step(
    task: AnalysisTask, data: Examples, *, private: bool, **changes: Any
) -> list[np.ndarray]:
    settings = task.options.settings.model_copy(update=changes)
    delta = task.delta if private else None
    plan = make_plan(settings, rows=len(data), epsilon=task.options.epsilon, delta=delta)
    if not plan.steps:
        raise InputError("gradient_norms.epsilon allows no step; raise it or the noise_multiplier.")
    seen: list[np.ndarray] = []

    def observe(norms: torch.Tensor, mask: torch.Tensor) -> None:
        seen.append(norms[mask > 0].cpu().numpy())

    Training(settings, plan, data, [task.seed], observer=observe).run()
    return seen


def _moving_average(steps: list[np.ndarray]) -> pd.DataFrame:
    totals = pd.DataFrame([(norms.sum(), len(norms)) for norms in steps])
    window = totals.rolling(max(round(len(steps) * WINDOW_SHARE), 1), min_periods=1).sum()
    trace = pd.DataFrame({"step": window.index + 1, "norm": window[0] / window[1]})
    return trace.iloc[:: max(len(trace) // TRACE_POINTS, 1)]
