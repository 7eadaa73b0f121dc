"""Invented tables, and cohorts of them that need no reader."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy import special

from mimicdp.core.columns import stored_columns
from mimicdp.data.cohort import Cohort, Funnel, stay_table
from mimicdp.data.private.preparation import prepare
from mimicdp.privacy.ledger import rho_for
from mimicdp.training.additive.recipe import train
from mimicdp.training.additive.research import SeededLedger


def cohort_of(table, labels):
    features = table.drop(columns=[*labels, "patient"], errors="ignore")
    return Cohort(
        "table",
        stay_table(np.arange(len(table)), "train", patient=table.get("patient")),
        features.to_numpy(np.float32),
        stored_columns(features.columns),
        table[labels].to_numpy(np.float32),
        labels,
        Funnel(Path()),
        identified_by="patient" if "patient" in table else "position",
    )


def trained(table, label, epsilon, curves=True, seed=0):
    """The transform and the predictor, with seeded noise."""
    ledger = SeededLedger(rho_for(epsilon, 1e-5), seed=seed)
    prepared = prepare(cohort_of(table, [label]), {}, ledger)
    return prepared.transform, train(prepared, ledger, curves)


def logits(model, table, label):
    transform, predictor = model
    return predictor.logits(transform, cohort_of(table, [label]))[:, 0]


def hourly_rows(patients, seed=0):
    """A row for each hour. The label is set in the last four hours of a stay that ends badly.

    Such stays are either very short or very long, so weighing each patient alike would make late
    hours seem safe.
    """
    generator = np.random.default_rng(seed)
    bad, short = generator.random((2, patients)) < [[0.15], [0.4]]
    hours = generator.integers(10, 25, patients)
    hours = np.where(bad, np.where(short, 4, 4 * hours), hours)
    patient = np.arange(patients).repeat(hours)
    hour = np.concatenate([np.arange(each) for each in hours])
    worsens = bad[patient] & (hour >= hours[patient] - 4)
    pulse = generator.normal(80, 10, patients)[patient] + generator.normal(5 * worsens, 8)
    return pd.DataFrame({"patient": patient, "hour": hour, "pulse": pulse, "worsens": worsens})


def drawn(log_odds, generator):
    return generator.random(np.shape(log_odds)) < special.expit(log_odds)
