"""A research result as a `Model`, calibrated as it is in the tables."""

import logging
import math
from dataclasses import replace

import numpy as np
import torch

from mimicdp.config.description import Description, Reading
from mimicdp.config.own_models import file_revision, model_file
from mimicdp.core.calibration import Calibration
from mimicdp.core.columns import stored_columns
from mimicdp.core.errors import InputError
from mimicdp.core.logistic import log_odds
from mimicdp.data.dataset import load_dataset
from mimicdp.data.transform import Transform
from mimicdp.evaluation.recalibration import on_validation
from mimicdp.evaluation.results import Results
from mimicdp.model.model import Model
from mimicdp.model.network import Network
from mimicdp.privacy.statement import privacy_statement, research_statement
from mimicdp.search.analyses.baselines import VALIDATION
from mimicdp.search.analyses.logistic_regression import WEIGHTS
from mimicdp.search.export import NO_PRIVACY, Exportable
from mimicdp.training.additive.predictor import Additive
from mimicdp.training.examples import load_splits
from mimicdp.training.model import Shape
from mimicdp.training.models.own import planned_model
from mimicdp.training.prediction import logits_of

logger = logging.getLogger(__name__)


def network_model(chosen: Exportable, results: Results) -> Model:
    data, settings = Description(**chosen.inputs["data"]), chosen.outcome.settings
    if settings.kind.own and not chosen.study.code.endswith(file_revision(settings.model)):
        raise InputError(
            f"{model_file(settings.model)} has changed since study {chosen.study.id} was trained. "
            "Restore that version to export it, or run snakemake and export the new study."
        )
    reading, scaling = _reading(data, results), chosen.scaling
    columns = stored_columns(scaling["columns"].tolist(), reading.table.categorical)
    weights = {name: array[0] for name, array in chosen.weights.items()}
    with planned_model(chosen.study):
        network = Network.of(settings, Shape(**chosen.inputs["shape"]), weights)
    return Model(
        Transform.linear(columns, scaling["mean"], scaling["factor"]),
        network,
        _calibration(network, chosen, results) or Calibration.identity(len(data.labels)),
        list(data.labels),
        _privacy(chosen),
        data.name,
        data.synthetic,
        reading,
        about={"study": chosen.study.id},
    )


def _calibration(network: Network, chosen: Exportable, results: Results) -> Calibration | None:
    folder, data = results.folder / "data", results.data
    if chosen.study.data not in (data.id, f"{data.id}+{data.series_id}"):
        logger.warning(
            "This model's risks are not calibrated: %s no longer holds the validation split of "
            "its study. Read them as ranks, or restore that data and export again.",
            folder,
        )
        return None
    dataset = load_dataset(folder).for_unit(chosen.study.privacy_unit)
    splits = load_splits(dataset, folder, network.settings.model, torch.device("cpu"))
    return on_validation(dataset, logits_of(network.module, splits.val.x).numpy())


def logistic_model(results: Results, test_auc: float) -> Model:
    """The baseline of today's config, which must be the one that scored `test_auc`."""
    fitted = (each for each in results.analyses if each[0].name == "logistic_regression")
    task, tables = next(fitted, (None, {}))
    if not task or not math.isclose(tables[task.name].query("chosen").test_auc.iloc[0], test_auc):
        raise InputError("tables/auc.csv was made with another config. Run snakemake first.")
    if WEIGHTS not in tables:
        raise InputError(
            f"{task.folder(results.folder)} was stored without its coefficients. Delete that "
            "folder and run snakemake: only the logistic regression is fitted again."
        )
    dataset = load_dataset(results.folder / "data").for_unit(task.privacy_unit)
    data, weights = dataset.info, tables[WEIGHTS].to_numpy()
    limit = np.minimum(dataset.transform.limit, task.options.feature_limit or math.inf)
    calibration = on_validation(dataset, log_odds(tables[VALIDATION].to_numpy()))
    return Model(
        replace(dataset.transform, limit=limit),
        Additive(weights[:-1], weights[-1]),
        calibration or Calibration.identity(len(data.labels)),
        list(data.labels),
        research_statement(None, NO_PRIVACY),
        data.name,
        data.synthetic,
        _reading(data, results),
        about={"analysis": task.id},
    )


def _reading(trained_on: Description, results: Results) -> Reading:
    """A study outlives a change in how its file is spelt, so today's form comes first."""
    if trained_on.id != results.data.id:
        return trained_on.reading
    if "reading" in results.data.model_fields_set:
        return results.data.reading
    settings = results.settings  # the first release stored no form with its data
    return Reading(source=settings.source, task=settings.task, table=settings.table)


def _privacy(model: Exportable) -> dict[str, object]:
    delta, rows = model.study.delta, model.inputs["rows"]
    privacy = research_statement(model.epsilon, model.note)
    if delta is None:
        return privacy
    if delta >= 1 / rows:
        privacy["warning"] = (
            f"delta is {delta:g}, which is not below 1 / {rows:,}, one over the number of training "
            "rows. A method that publishes some rows outright can meet such a guarantee. Train "
            "with a smaller delta."
        )
        logger.warning("%s", privacy["warning"])
    accountants = [model.outcome.settings.accountant]
    return privacy | privacy_statement(model.study.privacy_unit, delta, accountants)
