"""Every figure: how to draw it, which tables it needs, and its caption."""

from dataclasses import dataclass

from mimicdp.config.settings import Settings
from mimicdp.evaluation.catalogue import Entries, experiment_group, experiments, named


@dataclass(frozen=True)
class Figure:
    title: str
    caption: str  # `{score}` stands for the run's metric
    # It is in the report if one of these is in `run`; with none given, if any experiment is.
    drawn_when: tuple[str, ...]
    # A function (Tables, Sheet) -> the numbers drawn, as "module:function" in this package.
    # Without one, it shows the best score at each value of the experiment of its name.
    draw: str = ""
    tables: tuple[str, ...] = ()  # those that it reads from tables/
    # The experiments whose `studies` and `trials` it reads, if not those in `drawn_when`.
    reads: Entries | None = None
    thesis: str = ""  # the number of the thesis's figure that it reproduces

    def experiments(self, settings: Settings) -> list[str]:
        entries = (self.reads or named(*self.drawn_when))(settings)
        return [name for name in entries if name in settings.experiments]

    def files(self, settings: Settings) -> dict[str, list[str]]:
        folders = [experiment_group(name).folder for name in self.experiments(settings)]
        own = {name: [f"{each}/{name}.csv" for each in folders] for name in ("studies", "trials")}
        return own | {name: [f"tables/{name}.csv"] for name in self.tables}


def best_by(what: str) -> str:
    return f"Test {{score}} of the best trial at each {what}, with all else tuned."


# By section of the report.
SECTIONS = {
    "Privacy and utility": {
        "privacy_utility": Figure(
            "Privacy against utility",
            "Test {score} of each family's best model by epsilon. Dashed lines are models without "
            "privacy.",
            (),
            "utility:privacy_utility",
            tables=("privacy_utility",),
        ),
        "calibration": Figure(
            "Calibration",
            "Predicted risk against how often the label is positive, as trained and after "
            "recalibration on the validation split. Clipping tends to make raw risks too low, "
            "which AUC-ROC does not show.",
            (),
            "calibration:calibration",
            tables=("calibration", "metrics", "privacy_utility"),
        ),
        "subgroups": Figure(
            "Who pays for privacy",
            "Test {score} in each subgroup, and how much of the non-private model's score the "
            "group loses.",
            (),
            "subgroups:subgroups",
            tables=("subgroups",),
        ),
    },
    "Baselines and search": {
        "activation_shapes": Figure(
            "Activation functions",
            "ReLU beside tempered sigmoids, among them the best that the search found.",
            ("activation",),
            "training:activation_shapes",
            thesis="3.2",
        ),
        "baselines": Figure(
            "Baselines",
            "Test AUC-ROC of each label with its 95% bootstrap interval, for models without "
            "privacy.",
            ("logistic_regression", "lstm", "non_private"),
            "models:baselines",
            tables=("baselines",),
            reads=experiments(private=False),
            thesis="4.2",
        ),
        "search_slices": Figure(
            "Inside one search",
            "The trials of one study against each searched setting. Later trials are darker.",
            (),
            "trials:search_slices",
            reads=experiments(),
            thesis="4.4",
        ),
    },
    "Hyperparameters": {
        "noise_multiplier": Figure(
            "Noise multiplier", best_by("noise multiplier"), ("noise_multiplier",), thesis="5.1"
        ),
        "noise_schedule": Figure(
            "Schedules by noise",
            "The epochs trained and the batch size of the best trial at each noise multiplier.",
            ("noise_multiplier",),
            "trials:noise_schedule",
            thesis="5.2",
        ),
        "noise_runtime": Figure(
            "Noise and training time",
            "Test {score} of the best trial that trained within a given time. Trials are ranked "
            "on the selection split, so a curve can fall.",
            ("noise_multiplier",),
            "trials:noise_runtime",
            thesis="5.3",
        ),
        "noise_clipping": Figure(
            "Clipping bounds by noise",
            "The clipping bound of the best trial at each noise multiplier.",
            ("noise_multiplier",),
            "trials:noise_clipping",
            thesis="5.4",
        ),
        "gradient_norms": Figure(
            "Gradient norms",
            "Distribution over a training of each example's whole-model gradient norm. What lies "
            "to the right of a dotted line is clipped. Gradient norms are not covered by the "
            "privacy guarantee.",
            ("gradient_norms",),
            "training:gradient_norms",
            tables=("gradient_norms",),
            thesis="5.5",
        ),
        "clipping_bound": Figure(
            "Clipping bound",
            "Test {score} of the best trial at each bound, with all else tuned. A ring marks each"
            " epsilon's optimum.",
            ("clipping_bound",),
            "scores:clipping_bound",
            thesis="5.6",
        ),
        "batch_size": Figure(
            "Batch size", best_by("expected batch size"), ("batch_size",), thesis="5.7"
        ),
        "runtime": Figure(
            "Time limit", best_by("limit on training time"), ("runtime",), thesis="5.8"
        ),
    },
    "Architecture": {
        "depth": Figure(
            "Depth",
            "Test {score} of the best trial at each depth, with all else tuned. Depth 1 has no "
            "hidden layer.",
            ("depth",),
            thesis="5.9",
        ),
        "width": Figure("Width", best_by("width of the hidden layer"), ("width",), thesis="5.10"),
        "activation": Figure(
            "Activation",
            best_by("epsilon and activation"),
            ("activation",),
            "scores:activation",
            thesis="5.11",
        ),
        "gradient_traces": Figure(
            "Gradient norms during training",
            "Moving average of the norm before clipping, with and without privacy. Gradient norms"
            " are not covered by the privacy guarantee.",
            ("gradient_norms",),
            "training:gradient_traces",
            tables=("gradient_traces",),
            thesis="5.12b",
        ),
        "group_norm": Figure(
            "Group norm",
            "Test {score} of the best trial at each number of groups, with all else tuned. Dotted"
            " lines are without normalisation.",
            ("group_norm",),
            "scores:group_norm",
            thesis="5.13",
        ),
        "layer_norm": Figure(
            "Layer norm",
            best_by("width and normalisation"),
            ("layer_norm",),
            "scores:layer_norm",
            reads=named("layer_norm", "width", "non_private"),
            thesis="5.14",
        ),
        "non_private": Figure(
            "Without privacy", best_by("width and normalisation"), ("non_private",)
        ),
    },
    "Comparisons": {
        "hyperparameter_sensitivity": Figure(
            "Sensitivity to hyperparameters",
            "The panels share one axis, so a steeper curve is a setting that matters more.",
            ("noise_multiplier", "clipping_bound", "batch_size"),
            "scores:hyperparameter_sensitivity",
            thesis="6.1",
        ),
        "architecture_sensitivity": Figure(
            "Sensitivity to architecture",
            "The best score by depth, width and activation, on one axis.",
            ("depth", "width", "layer_norm", "activation"),
            "scores:architecture_sensitivity",
            thesis="6.2",
        ),
        "model_comparison": Figure(
            "All models",
            "Test {score} of the best model of each family and epsilon. “Refined training” uses a "
            "technique that the thesis lacks, such as capped features or weight averaging.",
            (),
            "models:model_comparison",
            tables=("auc",),
            thesis="6.3",
        ),
        "per_task_strict": Figure(
            "Labels at the smallest epsilon",
            "Test AUC-ROC of each label with its 95% bootstrap interval, with and without privacy.",
            (),
            "models:per_task_strict",
            tables=("auc",),
            reads=experiments(),
            thesis="6.4",
        ),
        "per_task_loose": Figure(
            "Labels at the largest epsilon",
            "Test AUC-ROC of each label with its 95% bootstrap interval, with and without privacy.",
            (),
            "models:per_task_loose",
            tables=("auc",),
            reads=experiments(),
            thesis="6.5",
        ),
    },
    "Reward search": {
        "search_progress": Figure(
            "Progress",
            "The best reward that each strategy has found, by its number of trials.",
            ("reward_search",),
            "reward:search_progress",
            tables=("search", "search_trials"),
        ),
        "search_time": Figure(
            "Time to match the grid",
            "What each repeat spent before it matched the best reward of the whole grid.",
            ("reward_search",),
            "reward:search_time",
            tables=("search_repeats",),
        ),
        "search_visits": Figure(
            "Passes over the data",
            "How often a training example was used, on average, up to a strategy's best trial.",
            ("reward_search",),
            "reward:search_visits",
            tables=("search_repeats",),
        ),
        "reward_surface": Figure(
            "Estimated reward",
            "What the reinforcement strategy expects of each pair of settings.",
            ("reward_search",),
            "reward:reward_surface",
            tables=("reward_surface",),
        ),
        "pareto_front": Figure(
            "Pareto front",
            "A trial is on the front if no other has a lower validation loss for as little "
            "epsilon. The right panel shows the same trials on the test split.",
            ("reward_search",),
            "reward:pareto_front",
            tables=("search_trials",),
        ),
    },
    "Beyond the thesis": {
        "recipe": Figure(
            "Improved recipe",
            "Each recipe's best score. On the right, a difference above zero at a larger epsilon "
            "means that the improved recipe does better on less budget.",
            ("recipe",),
            "recipes:recipe",
            tables=("recipe",),
        ),
        "ablation": Figure(
            "Parts of the recipe",
            "The improved recipe, tuned anew with one part left out.",
            ("ablation",),
            "recipes:ablation",
        ),
        "linear_ablation": Figure(
            "Parts of the linear recipe",
            "The linear recipe, tuned anew with one part left out.",
            ("linear_ablation",),
            "recipes:linear_ablation",
        ),
        "adaptive_clipping": Figure(
            "Adaptive clipping",
            "A bound that follows the gradient norms, against a tuned one.",
            ("adaptive_clipping",),
        ),
        "accountant": Figure(
            "Accountant",
            "The best score within the same epsilon under each accountant.",
            ("accountant",),
        ),
        "private_tuning": Figure(
            "Private tuning",
            "The score of a random search that releases only its best trial.",
            ("private_tuning",),
        ),
        "tuning_cost": Figure(
            "The cost of tuning",
            "The epsilon that a whole study spends, against that of the one training it reports.",
            (),
            "privacy:tuning_cost",
            tables=("tuning_cost",),
        ),
        "audit": Figure(
            "Audit",
            "A lower bound on epsilon from planted canaries. A bound beyond the claim would "
            "expose a fault; the control shows what the audit finds when there is no noise.",
            ("audit",),
            "privacy:audit",
            tables=("audit",),
        ),
        "membership": Figure(
            "Membership test",
            "The share of training rows that a threshold on the loss recognises, at fixed shares "
            "of test rows wrongly accused.",
            (),
            "privacy:membership",
            tables=("membership",),
        ),
    },
}
FIGURES = {name: figure for section in SECTIONS.values() for name, figure in section.items()}


def all_figures(settings: Settings) -> dict[str, Figure]:
    """An experiment gets a figure of its name, which replaces one that is about something else."""
    own = {
        name: Figure(name.replace("_", " ").capitalize(), best_by("value"), (name,))
        for name in settings.experiments
        if name != "lstm" and not (name in FIGURES and name in FIGURES[name].drawn_when)
    }
    return FIGURES | own


def figures_to_draw(settings: Settings) -> dict[str, Figure]:
    return {
        name: figure
        for name, figure in all_figures(settings).items()
        if {*settings.run} & {*(figure.drawn_when or settings.experiments)}
    }
