"""A figure's name -> its PNG, its PDF and the CSV of its numbers."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path

import matplotlib.style
import pandas as pd

from mimicdp.config.settings import Plot
from mimicdp.evaluation.formats import write_csv
from mimicdp.figures import models, privacy, recipes, reward, scores, training, trials
from mimicdp.figures.run import NothingToDraw, Run
from mimicdp.figures.sheet import Sheet
from mimicdp.figures.style import theme
from mimicdp.files import atomic

# Each draws on the sheet and returns the numbers it drew. Any other name is an experiment's.
PAINTERS: dict[str, Callable[[Run, Sheet], pd.DataFrame]] = {
    "activation_shapes": training.activation_shapes,
    "baselines": models.baselines,
    "search_slices": trials.search_slices,
    "noise_schedule": trials.noise_schedule,
    "noise_runtime": trials.noise_runtime,
    "noise_clipping": trials.noise_clipping,
    "gradient_norms": training.gradient_norms,
    "clipping_bound": scores.clipping_bound,
    "activation": scores.activation,
    "gradient_traces": training.gradient_traces,
    "group_norm": scores.group_norm,
    "layer_norm": scores.layer_norm,
    "hyperparameter_sensitivity": scores.hyperparameter_sensitivity,
    "architecture_sensitivity": scores.architecture_sensitivity,
    "model_comparison": models.model_comparison,
    "per_task_strict": partial(models.per_task, strict=True),
    "per_task_loose": partial(models.per_task, strict=False),
    "search_progress": reward.search_progress,
    "search_time": reward.search_time,
    "search_visits": reward.search_visits,
    "reward_surface": reward.reward_surface,
    "pareto_front": reward.pareto_front,
    "tuning_cost": privacy.tuning_cost,
    "audit": privacy.audit,
    "membership": privacy.membership,
    "recipe": recipes.recipe,
    "ablation": recipes.ablation,
}


def styled(plot: Plot) -> AbstractContextManager:
    """The user's own matplotlib settings have no say, so that figures match across machines."""
    return matplotlib.style.context(["default", theme(plot.font_size)])


def _painter(name: str, run: Run) -> Callable[[Run, Sheet], pd.DataFrame]:
    """Only the general figure can tell an experiment's variants apart."""
    has_variants = name in run.info["factors"] and run.points(name).variant.any()
    if name in PAINTERS and not has_variants:
        return PAINTERS[name]
    return partial(scores.score_by_value, experiment=name)


def draw(name: str, run: Run, plot: Plot) -> tuple[Sheet, pd.DataFrame]:
    """Call this, and save the figure, within `styled`."""
    sheet = Sheet(plot)
    try:
        numbers = _painter(name, run)(run, sheet)
    except NothingToDraw as reason:
        sheet, numbers = Sheet(plot), pd.DataFrame()
        sheet.sentence(str(reason))
    sheet.finish(run.info["label"], synthetic=run.info["data"]["synthetic"])
    return sheet, numbers.assign(dataset=run.info["label"])


def write_figure(name: str, folder: Path, plot: Plot) -> None:
    out = folder / "figures"
    with styled(plot):
        sheet, numbers = draw(name, Run(folder), plot)
        for kind, metadata in (("png", {}), ("pdf", {"CreationDate": None})):
            with atomic(out / f"{name}.{kind}") as scratch:
                sheet.figure.savefig(scratch, format=kind, dpi=plot.dpi, metadata=metadata)
    write_csv(out / f"{name}.csv", numbers)
