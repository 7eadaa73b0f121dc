"""What the report says about each figure and table. `{score}` stands for the run's metric."""

from typing import NamedTuple


class Caption(NamedTuple):
    title: str
    text: str
    thesis: str = ""  # the number of the thesis's figure that it reproduces


_UNCOVERED = "Gradient norms are not covered by the privacy guarantee."
_PER_LABEL = "Test AUC-ROC of each label with its 95% bootstrap interval"


def best_by(what: str) -> str:
    return f"Test {{score}} of the best trial at each {what}, with all else tuned."


FIGURES: dict[str, dict[str, Caption]] = {
    "Baselines and search": {
        "activation_shapes": Caption(
            "Activation functions",
            "ReLU beside tempered sigmoids, among them the best that the search found.",
            "3.2",
        ),
        "baselines": Caption("Baselines", f"{_PER_LABEL}, for models without privacy.", "4.2"),
        "search_slices": Caption(
            "Inside one search",
            "The trials of one study against each searched setting. Later trials are darker.",
            "4.4",
        ),
    },
    "Hyperparameters": {
        "noise_multiplier": Caption("Noise multiplier", best_by("noise multiplier"), "5.1"),
        "noise_schedule": Caption(
            "Schedules by noise",
            "The epochs trained and the batch size of the best trial at each noise multiplier.",
            "5.2",
        ),
        "noise_runtime": Caption(
            "Noise and training time",
            "Test {score} of the best trial that trained within a given time. Trials are ranked on "
            "the selection split, so a curve can fall.",
            "5.3",
        ),
        "noise_clipping": Caption(
            "Clipping bounds by noise",
            "The clipping bound of the best trial at each noise multiplier.",
            "5.4",
        ),
        "gradient_norms": Caption(
            "Gradient norms",
            "Distribution over a training of each example's whole-model gradient norm. What lies "
            f"to the right of a dotted line is clipped. {_UNCOVERED}",
            "5.5",
        ),
        "clipping_bound": Caption(
            "Clipping bound", f"{best_by('bound')} A ring marks each epsilon's optimum.", "5.6"
        ),
        "batch_size": Caption("Batch size", best_by("expected batch size"), "5.7"),
        "runtime": Caption("Time limit", best_by("limit on training time"), "5.8"),
    },
    "Architecture": {
        "depth": Caption("Depth", f"{best_by('depth')} Depth 1 has no hidden layer.", "5.9"),
        "width": Caption("Width", best_by("width of the hidden layer"), "5.10"),
        "activation": Caption("Activation", best_by("epsilon and activation"), "5.11"),
        "gradient_traces": Caption(
            "Gradient norms during training",
            f"Moving average of the norm before clipping, with and without privacy. {_UNCOVERED}",
            "5.12b",
        ),
        "group_norm": Caption(
            "Group norm",
            f"{best_by('number of groups')} Dotted lines are without normalisation.",
            "5.13",
        ),
        "layer_norm": Caption("Layer norm", best_by("width and normalisation"), "5.14"),
        "non_private": Caption("Without privacy", best_by("width and normalisation")),
    },
    "Comparisons": {
        "hyperparameter_sensitivity": Caption(
            "Sensitivity to hyperparameters",
            "The panels share one axis, so a steeper curve is a setting that matters more.",
            "6.1",
        ),
        "architecture_sensitivity": Caption(
            "Sensitivity to architecture",
            "The best score by depth, width and activation, on one axis.",
            "6.2",
        ),
        "model_comparison": Caption(
            "All models",
            "Test {score} of the best model of each family and epsilon. “Extended” models use a "
            "setting that the thesis lacks.",
            "6.3",
        ),
        "per_task_strict": Caption(
            "Labels at the smallest epsilon", f"{_PER_LABEL}, with and without privacy.", "6.4"
        ),
        "per_task_loose": Caption(
            "Labels at the largest epsilon", f"{_PER_LABEL}, with and without privacy.", "6.5"
        ),
    },
    "Reward search": {
        "search_progress": Caption(
            "Progress", "The best reward that each strategy has found, by its number of trials."
        ),
        "search_time": Caption(
            "Time to match the grid",
            "What each repeat spent before it matched the best reward of the whole grid.",
        ),
        "search_visits": Caption(
            "Passes over the data",
            "How often a training example was used, on average, up to a strategy's best trial.",
        ),
        "reward_surface": Caption(
            "Estimated reward", "What the reinforcement strategy expects of each pair of settings."
        ),
        "pareto_front": Caption(
            "Privacy against utility",
            "A trial is on the front if no other has a lower validation loss for as little "
            "epsilon. The right panel shows the same trials on the test split.",
        ),
    },
    "Beyond the thesis": {
        "recipe": Caption(
            "Improved recipe",
            "Both recipes at equal trial budgets. A difference above zero at a larger epsilon "
            "means that the improved recipe does better on less budget.",
        ),
        "ablation": Caption(
            "Parts of the recipe", "The improved recipe, tuned anew with one part left out."
        ),
        "adaptive_clipping": Caption(
            "Adaptive clipping", "A bound that follows the gradient norms, against a tuned one."
        ),
        "accountant": Caption(
            "Accountant", "The best score within the same epsilon under each accountant."
        ),
        "private_tuning": Caption(
            "Private tuning", "The score of a random search that releases only its best trial."
        ),
        "tuning_cost": Caption(
            "The cost of tuning",
            "The epsilon that a whole study spends, against that of the one training it reports.",
        ),
        "audit": Caption(
            "Audit",
            "A lower bound on epsilon from planted canaries. A bound beyond the claim would expose "
            "a fault; the control shows what the audit finds when there is no noise.",
        ),
        "membership": Caption(
            "Membership test",
            "The share of training rows that a threshold on the loss recognises, at fixed shares "
            "of test rows wrongly accused.",
        ),
    },
}

TABLES = {
    "claim_conditions": "Every condition behind the claims. A positive effect favours the claim.",
    "auc": "Test AUC-ROC by model and label. `auc`, `low` and `high` describe the predictions of "
    "the seed in `seed`; `seed_mean` and `seed_sd` are over all seeds.",
    "best_settings": "The best trial of each study, with its mean and deviation over seeds.",
    "selection_bias": "How much higher a score would look, had its trial been picked on the test "
    "split.",
    "recipe": "The improved recipe minus the thesis's, with 95% paired bootstrap intervals.",
    "logistic_regression": "The baseline's score at each strength of regularisation.",
    "split_stability": "The best non-private MLP's score over random splits by patient.",
    "tuning_cost": "The epsilon of all of a study's trainings together.",
    "audit": "Lower bounds on epsilon at 95% confidence, with the noise and without it.",
    "membership": "A loss-based membership test of the first seed's models; `limit` is the most "
    "that epsilon allows.",
    "search": "The reward search by strategy: means over repeats, with 95% intervals.",
    "search_repeats": "The reward search, repeat by repeat.",
    "search_trials": "Every trial of the reward search.",
    "reward_surface": "The reinforcement strategy's estimates after each episode.",
    "gradient_norms": f"Quantiles of the gradient norm before clipping. {_UNCOVERED}",
    "gradient_traces": f"The moving average of the gradient norm by step. {_UNCOVERED}",
    "cohort": "Rows removed by each filter.",
    "dropped_values": "Values dropped while reading each variable.",
    "studies": "Each point of each experiment, with all settings of its best trial.",
    "trials": "Every finished trial.",
}
