"""Tables with known numbers, in the form that a run writes them."""

import itertools
import math

import numpy as np
import pandas as pd

from mimicdp.core.files import read_json, write_json
from mimicdp.evaluation.catalogue import GROUPS
from mimicdp.evaluation.formats import write_csv
from mimicdp.evaluation.overview import RunRecord
from mimicdp.privacy.statement import privacy_statement
from mimicdp.report.figures.catalogue import FIGURES
from mimicdp.report.figures.tables import Tables

# An experiment's factor, its values and its variants.
EXPERIMENTS = {
    "noise_multiplier": ("noise_multiplier", "1 2 4", [""]),
    "clipping_bound": ("clipping_bound", "0.01 0.3 1 10", [""]),
    "batch_size": ("batch_size", "64 512 2048 full", [""]),
    "runtime": ("max_seconds", "0.25 1 10", [""]),
    "depth": ("depth", "1 2 6", [""]),
    "width": ("width", "9 81 243", [""]),
    "activation": ("activation", "relu tanh tempered_sigmoid", [""]),
    "group_norm": ("normalization", "none layer 12 120", [""]),
    "layer_norm": ("width", "9 81 243", [""]),
    "non_private": ("width", "9 81", ["none", "layer", "batch"]),
    "accountant": ("accountant", "rdp prv", [""]),
    "private_tuning": (None, "private_random", [""]),
    "recipe": (None, "thesis improved", [""]),
    "ablation": (None, "improved no_prv no_averaging", [""]),
    "linear_ablation": (None, "linear no_pooling", [""]),
}
SEED_SD, HALF_INTERVAL, TRIALS = 0.002, 0.01, 4
RISKS = {"mean_risk": 0.12, "prevalence": 0.15}
GROUP_EXCESS = {"": 0, "female": 0.03, "male": -0.03}
STRATEGIES = {"grid": 0.6, "random": 0.5, "bayesian": 0.7, "reinforcement": 0.65}


def score(epsilon, position):
    """The test score of a point: it peaks at an experiment's second value."""
    return 0.8 - 0.1 / (1 + epsilon) - 0.004 * abs(position - 1)


def trial_rows(study, value, epsilon, position, seeds):
    """The best of a point's trials is its last. One more, and better, belongs to no point."""
    for trial in range(TRIALS + 1):
        test = score(epsilon, position) - 0.01 * (TRIALS - 1 - trial)
        yield {
            "study": study,
            "trial": trial,
            "status": "trained",
            "test_auc": test,
            # The third value wins by the selection metric, and on neither split's AUC.
            "val_auc": test,
            "selection_score": test + 0.02 * (position == 2),
            "test_auc_sd": SEED_SD if seeds > 1 else math.nan,
            "seeds": seeds,
            "train_seconds": (1 + position) * 2.0**trial,
            "epochs_trained": 10.0 * (position + 1),
            "expected_batch_size": 100.0 * (position + 1),
            "sample_rate": 0.1,
            **{"model": "mlp", "depth": 3, "optimizer": "adam", "normalization": "none"},
            "accountant": "rdp",
            "clipping": "fixed",
            "clipping_bound": 0.5 + 0.1 * position,
            "learning_rate": 0.001 * (trial + 1),
            "width": f"{10 + trial}-{20 + trial}",
            "activation": "tempered_sigmoid" if value == "tempered_sigmoid" else "relu",
            "sigmoid_scale": 3.0,
            "sigmoid_temperature": min(epsilon, 99),
            "sigmoid_offset": 0.5,
        }


def study_tables(experiments, epsilons, seeds):
    points, trials = [], []
    for name, (_, values, variants) in experiments.items():
        budgets = [math.inf] if name == "non_private" else epsilons
        for (position, value), variant, epsilon in itertools.product(
            enumerate(values.split()), variants, budgets
        ):
            rows = list(trial_rows(f"s{len(points)}", value, epsilon, position, seeds))
            best = rows[TRIALS - 1]
            trials += [best | {"trial": 0}] if name == "private_tuning" else rows
            point = {"experiment": name, "value": value, "variant": variant, "epsilon": epsilon}
            notes = {"searched": "learning_rate width_1 width_2", "at_edge": "", "trials": TRIALS}
            points.append(point | best | notes | {"under_tuned": "", "still_rising": ""})
    studies = pd.DataFrame(points)
    costs = studies[np.isfinite(studies.epsilon)][["experiment", "value", "epsilon"]]
    costs = costs.assign(
        epsilon_composed=costs.epsilon
        * 10
        * (1 + costs.groupby(["experiment", "epsilon"]).cumcount()),
        epsilon_repeat_and_select=(costs.epsilon * 3).where(costs.experiment == "private_tuning"),
    )
    return {"studies": studies, "trials": pd.DataFrame(trials), "tuning_cost": costs}


def rank_of(family, epsilon):
    order = ["logistic_regression"] * (epsilon == math.inf) + ["mlp_layer_norm", "mlp"]
    return order.index(family) + 1 if family in order else None


def model_tables(epsilons, labels):
    models = [("logistic_regression", "logistic_regression", math.inf)]
    for epsilon, family in itertools.product([*epsilons, math.inf], ("mlp", "mlp_layer_norm")):
        suffix = "non_private" if epsilon == math.inf else f"eps{epsilon:g}"
        models.append((f"{family}_{suffix}", family, epsilon))
    models.append(("mine", "user", math.nan))
    aucs, tests = [], []
    for model, family, epsilon in models:
        name = {"model": model, "family": family, "epsilon": epsilon}
        macro = 0.7 if family == "user" else score(epsilon, 1)
        by_task = [macro + 0.05 * math.sin(index) for index in range(len(labels))]
        by_task += [macro, 0.9, 0.91]
        for task, auc in zip([*labels, "macro", "micro", "weighted"], by_task, strict=True):
            interval = {"auc": auc, "low": auc - HALF_INTERVAL, "high": auc + HALF_INTERVAL}
            aucs.append(name | {"task": task, "seed": 0, "study": ""} | interval)
            aucs[-1]["selection_rank"] = rank_of(family, epsilon)
        for rate in (0.001, 0.01, 0.1) if family.startswith("mlp") else ():
            limit = min(math.exp(min(epsilon, 50)) * rate, 1)
            rates = {"false_positive_rate": rate, "true_positive_rate": 1.2 * rate}
            tests.append(name | rates | {"limit": limit, "attack_auc": 0.51})
    return {"auc": pd.DataFrame(aucs), "membership": pd.DataFrame(tests)} | compared(models, labels)


def around(value, names=("low", "high")):
    return dict(zip(names, (value - HALF_INTERVAL, value + HALF_INTERVAL), strict=True))


def compared(models, labels):
    """Layer norm wins on validation and loses on test. Logistic regression is the reference."""
    utility, metrics, bins, groups = [], [], [], []
    for model, family, epsilon in models:
        name = {"model": model, "family": family, "epsilon": epsilon}
        auc = 0.7 if family == "user" else score(epsilon, int(family != "mlp_layer_norm"))
        rank = rank_of(family, epsilon)
        best = rank == 1
        loss = {"loss": 0.8 - auc, **around(0.8 - auc, ("loss_low", "loss_high"))}
        choice = {"best": best, "selection_rank": rank, "seeds": 3, "refinements": ""}
        choice |= {"selection_score": 0.7, "reference": "logistic_regression"}
        if epsilon < math.inf:
            own = score(math.inf, 1) - 0.01 - auc
            choice |= {"same_model": f"{family}_non_private", "same_model_loss": own}
            choice |= around(own, ("same_model_low", "same_model_high"))
        utility.append(name | {"auc": auc} | around(auc) | loss | choice)
        for (metric, value), task in itertools.product(RISKS.items(), [*labels, "macro"]):
            metrics.append({"model": model, "task": task, "metric": metric, "value": value})
            metrics[-1] |= around(value) | {"raw_value": value / 3, "calibrated": family != "user"}
        for risk in (0.1, 0.3):
            point = {"model": model, "bin": 1, "predictions": 50, "mean_risk": risk}
            bins.append(point | {"observed": 2 * risk} | around(2 * risk))
            bins[-1] |= {"raw_mean_risk": risk / 3, "raw_observed": 2 * risk}
            bins[-1] |= around(2 * risk, ("raw_low", "raw_high"))
        for group, excess in GROUP_EXCESS.items() if best else ():
            row = {
                "column": "sex" if group else "",
                "group": group,
                "rows": 300,
                "patients": 250,
                "labels": 2,
            }
            row |= name | {"auc": auc - excess} | around(auc - excess) | {"note": ""}
            if epsilon < math.inf:
                row |= {key: value + excess for key, value in loss.items()}
                row |= around(excess, ("excess_low", "excess_high"))
            groups.append(row)
    groups.sort(key=lambda row: row["group"])
    groups.append({"column": "unit", "note": "2 groups withheld"})
    tables = {"privacy_utility": utility, "metrics": metrics, "calibration": bins}
    return {name: pd.DataFrame(rows) for name, rows in (tables | {"subgroups": groups}).items()}


def search_tables(episodes):
    rows = [
        (strategy, repeat, trial, top - 0.1 * (3 - trial) + 0.02 * repeat)
        for (strategy, top), repeat, trial in itertools.product(
            STRATEGIES.items(), (0, 1), range(4)
        )
    ]
    trials = pd.DataFrame(rows, columns=["strategy", "repeat", "trial", "best_reward"])
    by_trial = {
        "epsilon": [0.5, 1, 2, 8],
        "val_loss": [0.6, 0.4, 0.5, 0.3],
        "accuracy": [0.6, 0.7, 0.9, 0.8],
        "noise_multiplier": [3, 2, 1, 0.5],
        "learning_rate": [0.1] * 4,
    }
    trials = trials.join(pd.DataFrame(by_trial), on="trial")
    repeats = trials[trials.trial == 3][["strategy", "repeat"]].assign(trials=4, seconds=8.0)
    arrivals = pd.Series([4, 4, None, None, 3, 2, 4, None], repeats.index, float)
    repeats = repeats.assign(
        trials_to_grid=arrivals,
        seconds_to_grid=2 * arrivals,
        visits_to_best=10 + 4 * repeats.repeat,
    )
    summary = pd.DataFrame({"strategy": [*STRATEGIES], "repeats": 2, "trials": 4})
    best = summary.strategy.map(STRATEGIES) + 0.01
    summary = summary.assign(
        best_reward=best, best_reward_low=best - 0.1, best_reward_high=best + 0.1
    )
    cells = itertools.product(range(1, episodes + 1), (0.5, 1.75, 3), (0.001, 0.05, 0.1))
    surface = pd.DataFrame(cells, columns=["episode", "x", "y"])
    surface = surface.assign(
        x_name="noise_multiplier", y_name="learning_rate", reward=surface.x / 10 + surface.y
    )
    return {
        "search_trials": trials,
        "search_repeats": repeats,
        "search": summary,
        "reward_surface": surface,
    }


def analysis_tables(epsilons):
    norms = pd.DataFrame(
        itertools.product((0.001, 1, 10), (0.25, 0.5, 0.75)), columns=["clipping_bound", "quantile"]
    )
    traces = pd.DataFrame(
        itertools.product((1, 2, 3), (True, False), ("relu", "tempered_sigmoid")),
        columns=["step", "private", "activation"],
    )
    audit = pd.DataFrame({"epsilon": epsilons, "lower_bound_without_noise": 5.1, "canaries": 1000})
    pairs = itertools.combinations_with_replacement(epsilons, 2)
    recipe = pd.DataFrame(pairs, columns=["epsilon_improved", "epsilon_thesis"])
    gain = score(recipe.epsilon_improved, 1) - score(recipe.epsilon_thesis, 0)
    return {
        "logistic_regression": pd.DataFrame({"C": [0.1, 1], "chosen": [True, False]}),
        "gradient_norms": norms.assign(norm=4 * norms["quantile"]),
        "gradient_traces": traces.assign(norm=traces.step + traces.private),
        "audit": audit.assign(lower_bound=audit.epsilon / 4),
        "recipe": recipe.assign(difference=gain, low=gain - 0.003, high=gain + 0.003),
    }


def claim_tables():
    rows = [
        (1, "supported", 0.02, 0.01, 0.03, "larger multipliers beat 1", "Little noise is worse."),
        (2, "not run", None, None, None, "the slope of the batch size", "Batches grow."),
    ]
    columns = ["claim", "verdict", "effect", "low", "high", "condition", "statement"]
    claims = pd.DataFrame(rows, columns=columns).assign(remedy=["Add the experiment.", ""])
    return {"claims": claims, "claim_conditions": claims.drop(columns="statement")}


class Constructed:
    """Change `tables` or `info` as a test needs, then `write` them."""

    def __init__(
        self, epsilons=(1, 9), labels=("Shock", "Sepsis"), seeds=3, experiments=EXPERIMENTS
    ):
        self.tables = {
            **study_tables(experiments, epsilons, seeds),
            **model_tables(epsilons, labels),
            **search_tables(episodes=2),
            **analysis_tables(epsilons),
            **claim_tables(),
        }
        data = {"id": "", "name": "Ward 7", "synthetic": False, "labels": [*labels]}
        sizes = {"features": 714, "rows": {"train": 3000, "val": 600, "test": 500}}
        self.info = {
            "label": "Ward 7",
            "data": data | sizes | {"warnings": []},
            "partial": False,
            "select_on": "validation",
            "epsilons": [float(epsilon) for epsilon in epsilons],
            "factors": {name: factor for name, (factor, _, _) in experiments.items()},
            "bootstrap": 1000,
            "margin": 0.005,
            "privacy": privacy_statement("stay", 1e-5, ["rdp"]),
            "devices": ["cpu"],
            "training_code": ["v0123456789"],
            "versions": {"python": "3.11.0", "torch": "2.13.0"},
        }

    def fail(self, query, status="infeasible"):
        """The scores stay in the table: a figure must go by the status."""
        studies, trials = self.tables["studies"], self.tables["trials"]
        failed = studies.query(query)
        studies.loc[failed.index, "status"] = status
        trials.loc[trials.study.isin(failed.study), "status"] = status
        return self

    def write(self, folder):
        tables = {"baselines": self.tables.get("auc", pd.DataFrame())} | self.tables
        for name in itertools.chain(*(group.tables for group in GROUPS.values())):
            table = tables.get(name, pd.DataFrame())
            write_csv(folder / "tables" / f"{name}.csv", table.assign(dataset=self.info["label"]))
        write_json(folder / "tables" / "run.json", self.info)
        return folder


def tables_for(figure, folder):
    """Only the tables that the figure declares, with all experiments' rows in one file."""
    names = ["studies", "trials", *(FIGURES[figure].tables if figure in FIGURES else ())]
    files = {name: [f"tables/{name}.csv"] for name in names}
    return Tables(folder, files, RunRecord(**read_json(folder / "tables/run.json")))
