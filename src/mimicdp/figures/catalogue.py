"""Which figures exist, and which of them a config can draw. The Snakefile imports this."""

from mimicdp.config.settings import Settings
from mimicdp.errors import InputError

FORMATS = ("png", "pdf", "csv")
ANY_EXPERIMENT = ()

# A figure is drawn when any of the entries it names is in `run`.
FIGURES: dict[str, tuple[str, ...]] = {
    "activation_shapes": ("activation",),
    "baselines": ("logistic_regression", "lstm", "non_private"),
    "search_slices": ANY_EXPERIMENT,
    "noise_multiplier": ("noise_multiplier",),
    "noise_schedule": ("noise_multiplier",),
    "noise_runtime": ("noise_multiplier",),
    "noise_clipping": ("noise_multiplier",),
    "gradient_norms": ("gradient_norms",),
    "clipping_bound": ("clipping_bound",),
    "batch_size": ("batch_size",),
    "runtime": ("runtime",),
    "depth": ("depth",),
    "width": ("width",),
    "activation": ("activation",),
    "gradient_traces": ("gradient_norms",),
    "group_norm": ("group_norm",),
    "layer_norm": ("layer_norm",),
    "hyperparameter_sensitivity": ("noise_multiplier", "clipping_bound", "batch_size"),
    "architecture_sensitivity": ("depth", "width", "layer_norm", "activation"),
    "model_comparison": ANY_EXPERIMENT,
    "per_task_strict": ANY_EXPERIMENT,
    "per_task_loose": ANY_EXPERIMENT,
    "search_progress": ("reward_search",),
    "search_time": ("reward_search",),
    "search_visits": ("reward_search",),
    "reward_surface": ("reward_search",),
    "pareto_front": ("reward_search",),
    "tuning_cost": ANY_EXPERIMENT,
    "audit": ("audit",),
    "membership": ANY_EXPERIMENT,
}


def all_figures(settings: Settings) -> dict[str, tuple[str, ...]]:
    """An experiment without a figure of its own name gets a score-by-value figure."""
    own = {name: (name,) for name in settings.experiments if name != "lstm"}
    for name in own.keys() & FIGURES.keys():
        if FIGURES[name] != (name,):
            raise InputError(f"experiments.{name}: a figure has this name; choose another.")
    return FIGURES | own


def figures_to_draw(settings: Settings) -> list[str]:
    run = set(settings.run)
    figures = all_figures(settings)
    return [name for name, needs in figures.items() if run & set(needs or settings.experiments)]
