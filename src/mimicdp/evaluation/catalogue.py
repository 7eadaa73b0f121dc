"""Which tables exist, which job writes them, and which entries of `run` that job reads."""

from collections.abc import Callable
from dataclasses import dataclass

from mimicdp.config.analyses import ANALYSES
from mimicdp.config.settings import Settings

MOST_RESAMPLES = 2000  # where every seed or every subgroup is resampled, and the work multiplies

# Picks, from a config, the entries of `run` that something needs.
Entries = Callable[[Settings], list[str]]


def named(*names: str | None) -> Entries:
    return lambda settings: [name for name in dict.fromkeys(settings.run) if name in names]


def experiments(*more: str, private: bool | None = None) -> Entries:
    """Every experiment in `run`, or only those with or without privacy, and `more`."""

    def entries(settings: Settings) -> list[str]:
        chosen = [n for n, each in settings.experiments.items() if private in (None, each.private)]
        return named(*chosen, *more)(settings)

    return entries


@dataclass(frozen=True)
class TableSpec:
    text: str  # what the report says of it; without one, the report does not list it
    caption: str = ""  # with a caption, it is also written as Markdown and LaTeX


@dataclass(frozen=True)
class TableGroup:
    # A function (Results, output folder) -> {name: DataFrame or CSV text}, as "module:function".
    build: str
    reads: Entries
    tables: dict[str, TableSpec]
    folder: str = "tables"
    other_files: tuple[str, ...] = ()
    heavy: bool = False  # too much for a cluster's login node
    only_with: str = ""  # the entry of `run` without which its tables would be empty

    def files(self) -> list[str]:
        typeset = [name for name, table in self.tables.items() if table.caption]
        names = [f"{name}.csv" for name in self.tables]
        names += [f"{name}.{kind}" for name in typeset for kind in ("md", "tex")]
        return [*(f"{self.folder}/{name}" for name in names), *self.other_files]


_MODELS = [name for name, each in ANALYSES.items() if each.predictions]
_BASELINES = [name for name in _MODELS if "epsilon" not in ANALYSES[name].takes]
_BY_EXPERIMENT = {
    "selection_bias": TableSpec(
        "How much higher a score would look, had its trial been picked on the test split."
    ),
    "studies": TableSpec("Each point of each experiment, with all settings of its best trial."),
    "trials": TableSpec("Every finished trial."),
}

# The keys are the names of the rules. The report shows the tables in this order.
GROUPS = {
    "score_tables": TableGroup(
        "mimicdp.evaluation.score_tables:build",
        experiments(*_MODELS, "schedule_transfer"),
        {
            "claims": TableSpec("", "The thesis's claims, each with its deciding condition"),
            "claim_conditions": TableSpec(
                "Every condition behind the claims. A positive effect favours the claim."
            ),
            "auc": TableSpec(
                "Test AUC-ROC by model and label. `auc`, `low` and `high` describe the predictions "
                "of the seed in `seed`; `seed_mean` and `seed_sd` are over all seeds.",
                "Test AUC-ROC with its 95% bootstrap interval for the given seed, and the mean and "
                "deviation over all seeds",
            ),
            "membership": TableSpec(
                "A loss-based membership test of the first seed's models; `limit` is the most that "
                "epsilon allows."
            ),
        },
        other_files=("predictions/.complete",),
        heavy=True,
    ),
    "model_tables": TableGroup(
        "mimicdp.evaluation.model_tables:build",
        experiments(*_MODELS),
        {
            "privacy_utility": TableSpec(
                "Each model's test AUC-ROC as a mean over seeds, its `loss` against the best "
                "non-private model, and its `same_model_loss` against its own kind without "
                "privacy. The 95% intervals cover test patients and seeds."
            ),
            "metrics": TableSpec(
                "Every metric of the predictions in `predictions/`, by label and averaged, with "
                "95% intervals over patients. The `raw_` columns are before recalibration."
            ),
            "calibration": TableSpec(
                "Predicted risk against the share of positives, in equal bins. The `raw_` "
                "columns are before recalibration."
            ),
            "subgroups": TableSpec(
                "Test AUC-ROC of the best models by subgroup. `loss` is against the non-private "
                "model, and `excess_loss` is that loss minus everyone's; intervals are paired."
            ),
        },
        heavy=True,
    ),
    "baseline_tables": TableGroup(
        "mimicdp.evaluation.score_tables:build_baselines",
        experiments(*_BASELINES, private=False),
        {"baselines": TableSpec("")},
        heavy=True,
    ),
    "recipe_tables": TableGroup(
        "mimicdp.evaluation.score_tables:build_recipe",
        named("recipe"),
        {
            "recipe": TableSpec(
                "The improved recipe minus the thesis's, with 95% paired bootstrap intervals."
            )
        },
        only_with="recipe",
    ),
    "tuning_tables": TableGroup(
        "mimicdp.evaluation.tuning_cost:build",
        experiments("reward_search", private=True),
        {"tuning_cost": TableSpec("The epsilon of all of a study's trainings together.")},
        heavy=True,
    ),
    "search_tables": TableGroup(
        "mimicdp.evaluation.search_tables:build",
        named("reward_search"),
        {
            "search": TableSpec(
                "The reward search by strategy: means over repeats, with 95% intervals.",
                "Reward search: means over repeats, with 95% intervals",
            ),
            "search_repeats": TableSpec("The reward search, repeat by repeat."),
            "search_trials": TableSpec("Every trial of the reward search."),
            "reward_surface": TableSpec(
                "The reinforcement strategy's estimates after each episode."
            ),
        },
        only_with="reward_search",
    ),
    **{
        f"{name}_tables": TableGroup(
            "mimicdp.evaluation.results:analysis_tables",
            named(name, analysis.experiment),
            {table: TableSpec(text) for table, text in analysis.tables.items()},
            only_with=name,
        )
        for name, analysis in ANALYSES.items()
    },
    "study_tables": TableGroup(
        "mimicdp.evaluation.study_tables:build",
        experiments("reward_search"),
        {
            "cohort": TableSpec(
                "Rows removed by each filter. Filters that removed under 20 share a line.",
                "Stays removed by each filter",
            ),
            "dropped_values": TableSpec("Values dropped while reading each variable."),
            "best_settings": TableSpec(
                "The best trial of each study, with its mean and deviation over seeds.",
                "The best trial of each study: mean test AUC-ROC and its deviation over seeds",
            ),
            "repeats": TableSpec("Each independent search behind studies.csv, with what it chose."),
            **_BY_EXPERIMENT,
        },
        other_files=("tables/run.json",),
    ),
}


def experiment_group(name: str) -> TableGroup:
    build = "mimicdp.evaluation.study_tables:build_experiment"
    return TableGroup(build, named(name), _BY_EXPERIMENT, f"tables/experiments/{name}")


def table_groups(settings: Settings) -> dict[str, TableGroup]:
    names = experiments("reward_search")(settings)
    return GROUPS | {f"tables_of_{name}": experiment_group(name) for name in names}


def groups_to_write(settings: Settings) -> list[TableGroup]:
    return [g for g in table_groups(settings).values() if g.only_with in ("", *settings.run)]
