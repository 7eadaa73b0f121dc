"""Intervals over patients: how often they cover the truth, and what `assess` makes of them."""

import numpy as np
import pytest
from scipy import special, stats
from sklearn.metrics import roc_auc_score

from mimicdp.evaluation.assessment import assess
from mimicdp.evaluation.estimate import Resampler
from mimicdp.evaluation.quality import share_interval

PREVALENCE = 0.3
TRUTH = {"auroc": stats.norm.cdf(1 / np.sqrt(2)), "calibration_slope": 1, "prevalence": PREVALENCE}


def cohort(generator, patients=200, rows_each=10):
    """True risks, from a marker that is N(label, 1) and nearly the same in a patient's rows."""
    patient = np.arange(patients).repeat(rows_each)
    ill = (generator.random(patients) < PREVALENCE)[patient].astype(float)
    noise = 0.96 * generator.normal(size=patients)[patient] + 0.28 * generator.normal(size=len(ill))
    risks = special.expit(ill + noise - 0.5 + special.logit(PREVALENCE))
    return ill[:, None], risks[:, None], patient


def test_intervals_cover_the_truth_with_ten_similar_rows_a_patient():
    generator, covered = np.random.default_rng(0), []
    for _ in range(200):
        labels, risks, patient = cohort(generator)
        rows, by_patient = np.arange(len(labels)), Resampler(patient, 200)
        ends = [by_patient.estimates(name, labels, risks)[0].interval() for name in TRUTH]
        ends.append(share_interval(labels[:, 0], rows, patient))
        ends.append(Resampler(rows, 100).macro_auc(labels, risks).interval())
        truths = [*TRUTH.values(), PREVALENCE, TRUTH["auroc"]]
        covered.append([low < x < high for (low, high), x in zip(ends, truths, strict=True)])
    *over_patients, over_rows = np.mean(covered, axis=0)
    assert over_patients == pytest.approx([0.95] * 4, abs=0.045)
    assert over_rows < 0.6


def test_with_one_row_each_it_is_the_bootstrap_of_rows_whatever_the_ids():
    labels, risks, patient = cohort(np.random.default_rng(1), rows_each=1)
    drawn = np.random.default_rng(0).integers(200, size=(20, 200))
    estimate = Resampler((-patient).astype(str), 20).macro_auc(labels, risks)
    assert estimate.draws == pytest.approx([roc_auc_score(labels[r], risks[r]) for r in drawn])


def test_the_first_order_bootstrap_of_a_mean_is_the_bootstrap():
    labels, risks, patient = cohort(np.random.default_rng(2))
    resampler, mean = Resampler(patient, 50), risks.mean()
    quick = resampler.first_order(mean, (risks[:, 0] - mean) / len(risks))
    difference = quick - resampler.estimates("mean_risk", labels, risks)[0]
    assert difference.with_interval() == pytest.approx((0, 0, 0), abs=1e-6)


def test_plain_arrays_are_assessed_by_group():
    labels, risks, patient = cohort(np.random.default_rng(3))
    ward = np.where(patient < 3, "rare", np.where(patient < 100, "east", "west"))
    table = assess(labels, risks, ["ill"], patients=patient, groups={"ward": ward}, resamples=50)
    aucs = table[table.metric == "auroc"]
    parts = [patient >= 0, ward == "east", ward == "west"]
    assert aucs.value.tolist() == pytest.approx([roc_auc_score(labels[p], risks[p]) for p in parts])
    assert aucs.patients.tolist() == [200, 97, 100]
    assert "rare" not in table.to_csv() and "1 group withheld" in table.note.iloc[-1]
