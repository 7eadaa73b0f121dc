"""Which job writes which table. Light enough for the Snakefile to import."""

TABLES = {
    "study": ("trials", "studies", "best_settings", "selection_bias", "cohort", "dropped_values"),
    "score": ("auc", "claims", "claim_conditions", "membership", "recipe"),
    "tuning": ("tuning_cost",),
    "search": ("search", "search_repeats", "search_trials", "reward_surface"),
    "analysis": (
        "logistic_regression",
        "split_stability",
        "gradient_norms",
        "gradient_traces",
        "audit",
    ),
}
# These are also written as Markdown and LaTeX, under their caption.
CAPTIONS = {
    "best_settings": "The best trial of each study: mean test AUC-ROC and its deviation over seeds",
    "auc": "Test AUC-ROC with its 95% bootstrap interval for the given seed, and the mean and "
    "deviation over all seeds",
    "cohort": "Stays removed by each filter",
    "claims": "The thesis's claims, each with its deciding condition",
    "search": "Reward search: means over repeats, with 95% intervals",
}


def table_files(group: str) -> list[str]:
    names = TABLES[group]
    typeset = [f"{name}.{kind}" for name in names if name in CAPTIONS for kind in ("md", "tex")]
    return [*(f"{name}.csv" for name in names), *typeset, *(["run.json"] * (group == "study"))]
