"""AUC-ROC, with ties counted as half."""

import numpy as np


def label_aucs(labels: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """One AUC per column; NaN where the column has one class."""
    aucs = np.full(labels.shape[1], np.nan)
    for column, (positive, score) in enumerate(zip(labels.T == 1, scores.T, strict=True)):
        positives, negatives = np.sort(score[positive]), np.sort(score[~positive])
        if len(positives) and len(negatives):
            below = negatives.searchsorted(positives) + negatives.searchsorted(positives, "right")
            aucs[column] = below.sum() / (2 * len(positives) * len(negatives))
    return aucs


def macro_auc(labels: np.ndarray, scores: np.ndarray) -> float:
    return float(np.nanmean(label_aucs(labels, scores)))
