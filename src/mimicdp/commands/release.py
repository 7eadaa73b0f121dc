"""One linear model whose every look at the data lies inside one epsilon, and its card."""

import math
from argparse import ArgumentParser, Namespace
from pathlib import Path

import numpy as np

from mimicdp.commands.options import add_config_flags, read_settings
from mimicdp.core.metrics import METRICS
from mimicdp.model import history
from mimicdp.model.cohort import read_cohort
from mimicdp.model.fitting import fit_cohort
from mimicdp.model.model import card_path, check_destination
from mimicdp.model.statement import Budget


def add_arguments(parser: ArgumentParser) -> None:
    add_config_flags(parser)
    parser.add_argument("file", type=Path, help="the .npz file to write")
    parser.add_argument("--epsilon", type=float, required=True, help="the total; no default")


def run(arguments: Namespace) -> str:
    settings, path = read_settings(arguments), arguments.file
    budget = Budget(arguments.epsilon, settings.delta)
    check_destination(path)
    history.records()  # a damaged log must stop the command before it spends anything
    training, test = read_cohort(settings)
    model, categories = fit_cohort(training, budget, settings.release.categories)
    latest = history.record(model, path)  # first, so that no file exists that the total lacks
    model.save(path)
    privacy = model.privacy
    return "\n".join(
        [
            f"Wrote {path} and its card, {card_path(path)}.",
            f"Data: {model.data}{' (synthetic)' * model.synthetic}. Total epsilon "
            f"{privacy['epsilon']:g} at delta {privacy['delta']:g}, for {privacy['unit']}.",
            _test_score(test.labels, model.linear.risks(test.rows(categories).features)),
            _total(latest),
        ]
    )


def _test_score(labels: np.ndarray, risks: np.ndarray) -> str:
    if np.isnan(METRICS["auroc"].by_label(labels, risks)).all():
        return "There is no test score: no label has both classes among the held-out rows."
    auc, risk, prevalence = (
        METRICS[name].macro(labels, risks) for name in ("auroc", "mean_risk", "prevalence")
    )
    return (
        f"Test AUC-ROC {auc:.3f}, mean risk {risk:.3f} and prevalence {prevalence:.3f}, on "
        f"{len(risks):,} rows. These are not covered by the guarantee, and are in neither file."
    )


def _total(latest: history.ReleaseRecord) -> str:
    """Real sources may share patients, so they all add up. Synthetic ones are counted apart."""
    alike = [each for each in history.records() if each.synthetic == latest.synthetic]
    epsilon, delta = history.total(alike, latest)
    unit = "patient" if all(each.by_patient for each in alike) else "row"
    return (
        f"This project has made {len(alike)} release{'s' * (len(alike) > 1)}"
        f"{' of synthetic data' * latest.synthetic} (see {history.LOG}/), with a total epsilon of "
        f"{math.ceil(epsilon * 1000) / 1000:g} at delta {delta:g} per {unit}."
    )
