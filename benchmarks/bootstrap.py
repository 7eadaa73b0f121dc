"""Seconds per resample at 6,281 x 25. We run all 10,000; the loop runs 20 at a time."""

from collections.abc import Iterator
from statistics import median

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks.timing import HELD_OUT, peak_mb, seconds
from mimicdp.evaluation.bootstrap import bootstrap_aucs, resample_counts
from mimicdp.training.invented import LABELS


def measure() -> Iterator[dict]:
    generator = np.random.default_rng(0)
    labels = (generator.random((HELD_OUT, LABELS)) < 0.17).astype(int)
    scores = generator.normal(labels)

    def ours(resamples: int) -> None:
        bootstrap_aucs(labels, scores, list(resample_counts(HELD_OUT, resamples)))

    def loop(resamples: int) -> None:
        for rows in generator.integers(HELD_OUT, size=(resamples, HELD_OUT)):
            # The macro and weighted averages follow from the labels' AUCs at no cost.
            roc_auc_score(labels[rows], scores[rows], average=None)
            roc_auc_score(labels[rows], scores[rows], average="micro")

    our_times, loop_times = zip(
        *[(seconds(ours, 10_000), seconds(loop, 20)) for _ in range(3)], strict=True
    )
    yield {
        "case": "bootstrap/per_resample",
        "peer": "sklearn_loop",
        "ours_seconds": median(our_times),
        "peer_seconds": median(loop_times),
        "ours_peak_mb": peak_mb(lambda: ours(10_000)),
    }
