"""One model whose every query of the data lies inside one epsilon, and its card."""

from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path

import numpy as np

from mimicdp.commands.options import add_config_flags, read_settings
from mimicdp.config.release import release_settings
from mimicdp.config.settings import Settings
from mimicdp.core.files import nearest_existing
from mimicdp.core.metrics import METRICS
from mimicdp.data import download, locations
from mimicdp.data.build import read_cohort
from mimicdp.data.cohort import Cohort, Purpose
from mimicdp.data.splits import held_out
from mimicdp.data.workspace import Workspace, workspace_in
from mimicdp.model import history
from mimicdp.model.destination import card_path, reserved
from mimicdp.model.model import Model
from mimicdp.model.release import release
from mimicdp.privacy.budget import Budget

DEVELOPMENT_DATA = ("physionet2012", "diabetes130")


def add_arguments(parser: ArgumentParser) -> None:
    add_config_flags(parser)
    parser.add_argument("file", type=Path, help="the .npz file to write")
    parser.add_argument("--epsilon", type=float, required=True, help="the total; no default")
    parser.add_argument(
        "--model", help="additive (the default), linear, mlp, lstm or MODULE:FUNCTION"
    )


def run(arguments: Namespace) -> str:
    settings, path = read_settings(arguments), arguments.file
    if arguments.model is not None:
        options = release_settings(**dict(settings.release) | {"model": arguments.model})
        settings = settings.model_copy(update={"release": options})
    budget = Budget(arguments.epsilon, settings.delta)
    # Scratch files hold patients' records, so they belong where the results do.
    with reserved(path), workspace_in(nearest_existing(settings.results_dir)) as workspace:
        history.records()  # a damaged log must stop the command before it spends anything
        training, test = read_training_and_test(settings, workspace)
        model, risks = release(training, budget, settings.release, test)
        model = history.save_and_record(model, path)
    privacy = model.privacy
    return "\n".join(
        [
            f"Wrote {path} and its card, {card_path(path)}.",
            f"Data: {model.data}{' (synthetic)' * model.synthetic}. Total epsilon "
            f"{privacy['epsilon']:g} at delta {privacy['delta']:g}, for {privacy['unit']}.",
            _accuracy_on_the_card(model),
            _exact_score(test.labels, risks),
            _total(model),
        ]
    )


def read_training_and_test(settings: Settings, workspace: Workspace) -> tuple[Cohort, Cohort]:
    """Read the source anew: the stored data set's columns, name and split follow from all rows."""
    locations.check_source(settings)
    for each in locations.downloads(settings):
        download.fetch(each)
    purpose = Purpose(private=True, hourly=settings.release.model == "lstm")
    cohort = read_cohort(settings, workspace, purpose)
    name = settings.dataset_name or settings.source
    if settings.source in DEVELOPMENT_DATA:
        name += " (development data: the method's settings were chosen on it)"
    cohort, test = replace(cohort, name=name), held_out(cohort, settings.release.test_share)
    return cohort.only(~test), cohort.only(test)


def _accuracy_on_the_card(model: Model) -> str:
    if model.accuracy is None:
        return "Accuracy was not measured for the card, as release.test_share is 0."
    if len(model.labels) > 1:
        return "The card has each label's AUC-ROC and its interval, which may be published."
    (found,) = model.accuracy.values()
    if found["low"] <= 0.01 and found["high"] >= 0.99:
        return "The held-out patients are too few for this epsilon, so noise hides the card's AUC."
    return (
        f"The card puts the AUC-ROC between {found['low']:.3f} and {found['high']:.3f}, with 95% "
        "confidence. That may be published."
    )


def _exact_score(labels: np.ndarray, risks: np.ndarray | None) -> str:
    if risks is None or np.isnan(METRICS["auroc"].by_label(labels, risks)).all():
        return "There is no test score: no label has both classes among the held-out rows."
    auc, risk, prevalence = (
        METRICS[name].macro(labels, risks) for name in ("auroc", "mean_risk", "prevalence")
    )
    return (
        f"Test AUC-ROC {auc:.3f}, mean risk {risk:.3f} and prevalence {prevalence:.3f}, on "
        f"{len(risks):,} rows. These are not covered by the guarantee, and are in neither file."
    )


def _total(model: Model) -> str:
    total = model.about["project_total"]
    return (
        f"This project has made {total['releases']} release{'s' * (total['releases'] > 1)}"
        f"{' of synthetic data' * model.synthetic} (see {history.LOG}/), with a total epsilon of "
        f"{total['epsilon']:g} at delta {total['delta']:g} per {total['unit']}."
    )
