"""A methods paragraph that describes this run, and the works that it cites."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from mimicdp.config.settings import Settings
from mimicdp.core.calibration import FEWEST_CASES
from mimicdp.core.metrics import METRICS
from mimicdp.evaluation.catalogue import MOST_RESAMPLES
from mimicdp.evaluation.overview import RunRecord
from mimicdp.report.figures.names import number
from mimicdp.report.model_descriptions import architectures, baselines, release_recipe
from mimicdp.report.references import REFERENCES, SOURCES
from mimicdp.report.summary import series

ACCOUNTANTS = {
    "rdp": "Rényi differential privacy (Mironov, 2017; Mironov et al., 2019), computed as in "
    "Opacus (Yousefpour et al., 2021)",
    "prv": "numerical composition of privacy loss distributions (Doroshenko et al., 2022)",
    "gaussian": "exact composition of Gaussian mechanisms for full batches (Dong et al., 2022)",
}
UNITS = {
    "stay": "row",
    "patient": "patient, of whom one row was used",
    "whole_patient": "patient, whose rows were sampled and clipped together",
}
SAMPLERS = {
    "tpe": "a tree-structured Parzen estimator (Bergstra et al., 2011)",
    "gaussian_process": "Gaussian-process optimisation",
    "private_random": "a random search that releases only its best trial (Papernot and Steinke, "
    "2022)",
}


def methods(run: RunRecord, settings: Settings, tables: Mapping[str, pd.DataFrame]) -> dict:
    sentences = [*_data(run, settings)]
    if len(studies := tables["studies"]):
        trained = studies[studies.status == "trained"]
        sentences += architectures(trained)
        sentences += _privacy(trained[np.isfinite(trained.epsilon)], run, settings)
        sentences += _tuning(trained, run, settings)
    sentences += baselines(settings, tables)
    sentences += release_recipe(tables["privacy_utility"])
    if len(metrics := tables["metrics"]):
        sentences += _scores(run, calibrated=metrics.calibrated.any())
    version = run.versions.get("mimicdp", "")
    sentences.append(f"We ran mimicdp {version}".strip() + " with Snakemake (Mölder et al., 2021).")
    text = " ".join(sentences)
    return {"text": text, "references": [full for key, full in REFERENCES.items() if key in text]}


def _range(values: pd.Series) -> str:
    return " to ".join(f"{value:,.0f}" for value in sorted({values.min(), values.max()}))


def _data(run: RunRecord, settings: Settings) -> Iterator[str]:
    data, rows = run.data, run.data.rows
    name = f"synthetic data ({data.name})" if data.synthetic else data.name
    yield (
        f"We used {name}{'' if data.synthetic else SOURCES.get(settings.source, '')}, with "
        f"{data.features:,} features and {rows['train']:,} training, {rows['val']:,} validation "
        f"and {rows['test']:,} test rows."
    )
    yield "Features were imputed and standardised with statistics of the training split."


def _privacy(private: pd.DataFrame, run: RunRecord, settings: Settings) -> Iterator[str]:
    if private.empty:
        return
    epsilons = series([number(each) for each in sorted(set(private.epsilon))])
    unit = UNITS[settings.unit]
    batches = "Poisson sampling" + (" or full batches" if (private.sample_rate == 1).any() else "")
    yield (
        f"Private models were trained with DP-SGD (Abadi et al., 2016), using {batches}, "
        "per-example gradient clipping and Gaussian noise, so that each training satisfies "
        f"(ε, δ)-differential privacy (Dwork et al., 2006) at ε = {epsilons} and "
        f"δ = {settings.delta:g}, for adding or removing one training {unit}."
    )
    used = [ACCOUNTANTS.get(name, name) for name in private.accountant.dropna().unique()]
    yield f"Privacy was accounted by {series(used, 'or by')}."
    if (private.clipping == "adaptive").any():
        yield "Where stated, the clipping bound was adapted during training (Andrew et al., 2021)."
    yield (
        "The stated ε does not cover hyperparameter tuning, the preprocessing statistics or the "
        "validation and test splits, and noise was drawn from seeded generators."
    )


def _tuning(trained: pd.DataFrame, run: RunRecord, settings: Settings) -> Iterator[str]:
    if len(tuned := trained[trained.searched.notna()]):
        samplers = _options("sampler", tuned, settings)
        how = series([SAMPLERS.get(name, f"{name} search") for name in samplers], "or")
        yield (
            f"Hyperparameters were tuned with Optuna (Akiba et al., 2019), by {how}, with "
            f"{_range(tuned.trials)} trials per study."
        )
        yield from _search_design(tuned, settings)
    if len(trained):
        seeds = f"scores are means over {_range(trained.seeds)} training seeds"
        yield (
            f"Trials were selected by {METRICS[settings.select_metric].title} on the "
            f"{run.select_on} split, and {seeds if trained.seeds.max() > 1 else 'had one seed'}."
        )


def _options(key: str, studies: pd.DataFrame, settings: Settings) -> list[Any]:
    """The distinct values of a key that each experiment may set for itself."""
    run = [each for name, each in settings.experiments.items() if name in {*studies.experiment}]
    own = (getattr(each, key) for each in run)
    return list(dict.fromkeys(getattr(settings, key) if each is None else each for each in own))


def _search_design(tuned: pd.DataFrame, settings: Settings) -> Iterator[str]:
    designs = {
        "warm_start": ("started from a pilot search", False),
        "final_seeds": ("used one seed, and the best trial was trained again with new seeds", 0),
        "repeats": ("were repeated independently, and models come from the first repeat", 1),
    }
    for key, (what, off) in designs.items():
        is_on = [value != off for value in _options(key, tuned, settings)]
        if any(is_on):
            yield f"{'Searches' if all(is_on) else 'Some searches'} {what}."


def _scores(run: RunRecord, *, calibrated: bool) -> Iterator[str]:
    if calibrated:
        yield (
            "Risks were recalibrated by a logistic regression of each label on the model's log "
            "odds in the validation split, with the slope fixed at 1 for a label with under "
            f"{FEWEST_CASES} patients in a class."
        )
    titles = series(
        [metric.title for metric in METRICS.values() if metric.better] + ["the calibration slope"]
    )
    averaged = ", per label and macro-averaged," if len(run.data.labels) > 1 else ""
    yield (
        f"We report {titles} on the test split{averaged} with 95% percentile intervals from "
        f"{run.bootstrap:,} bootstrap resamples of its patients, for the first seed's model."
    )
    yield (
        "Means over seeds and losses against non-private models use "
        f"{min(run.bootstrap, MOST_RESAMPLES):,} paired resamples, and the interval of a mean "
        "also includes its standard error over seeds."
    )
