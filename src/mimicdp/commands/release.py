"""One linear model whose every look at the data lies inside one epsilon, and its card."""

import math
from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path

import numpy as np

from mimicdp.commands.options import add_config_flags, read_settings
from mimicdp.config.settings import Settings
from mimicdp.core.files import nearest_existing
from mimicdp.core.metrics import METRICS
from mimicdp.data import download, locations
from mimicdp.data.build import read_cohort
from mimicdp.data.cohort import RELEASE, Cohort
from mimicdp.data.splits import held_out
from mimicdp.data.workspace import Workspace, workspace_in
from mimicdp.model import history
from mimicdp.model.destination import card_path, reserved
from mimicdp.model.release import release
from mimicdp.privacy.budget import Budget

DEVELOPMENT_DATA = ("physionet2012", "diabetes130")


def add_arguments(parser: ArgumentParser) -> None:
    add_config_flags(parser)
    parser.add_argument("file", type=Path, help="the .npz file to write")
    parser.add_argument("--epsilon", type=float, required=True, help="the total; no default")


def run(arguments: Namespace) -> str:
    settings, path = read_settings(arguments), arguments.file
    budget = Budget(arguments.epsilon, settings.delta)
    # Scratch files hold patients' records, so they belong where the results do.
    with reserved(path), workspace_in(nearest_existing(settings.results_dir)) as workspace:
        history.records()  # a damaged log must stop the command before it spends anything
        training, test = read_training_and_test(settings, workspace)
        model, chosen = release(training, budget, settings.release)
        risks = model.risks(test.encoded(chosen))
        latest = history.save_and_record(model, path)
    privacy = model.privacy
    return "\n".join(
        [
            f"Wrote {path} and its card, {card_path(path)}.",
            f"Data: {model.data}{' (synthetic)' * model.synthetic}. Total epsilon "
            f"{privacy['epsilon']:g} at delta {privacy['delta']:g}, for {privacy['unit']}.",
            _test_score(test.labels, risks),
            _total(latest),
        ]
    )


def read_training_and_test(settings: Settings, workspace: Workspace) -> tuple[Cohort, Cohort]:
    """Read the source anew: the stored data set's columns, name and split follow from all rows."""
    locations.check_source(settings)
    for each in locations.downloads(settings):
        download.fetch(each)
    cohort = read_cohort(settings, workspace, RELEASE)
    name = settings.dataset_name or settings.source
    if settings.source in DEVELOPMENT_DATA:
        name += " (development data: the method's settings were chosen on it)"
    cohort, test = replace(cohort, name=name), held_out(cohort, settings.release.test_share)
    return cohort.only(~test), cohort.only(test)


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
