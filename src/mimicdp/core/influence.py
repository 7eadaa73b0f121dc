"""How much each row adds to an AUC (DeLong et al., 1988). This gives a bootstrap to first order."""

import numpy as np


def auc_influence(label: np.ndarray, score: np.ndarray) -> tuple[float, np.ndarray]:
    """One label's AUC, and what one more copy of each row would add to it."""
    influence = np.zeros(len(label))
    positive, negative = np.flatnonzero(label == 1), np.flatnonzero(label == 0)
    if not len(positive) or not len(negative):
        return np.nan, influence
    beats = _share_below(score[positive], score[negative])
    beaten = 1 - _share_below(score[negative], score[positive])
    influence[positive] = (beats - beats.mean()) / len(positive)
    influence[negative] = (beaten - beats.mean()) / len(negative)
    return float(beats.mean()), influence


def macro_auc_influence(labels: np.ndarray, scores: np.ndarray) -> tuple[float, np.ndarray]:
    """The mean of `auc_influence` over the labels that have both classes."""
    found = [each for each in map(auc_influence, labels.T, scores.T) if not np.isnan(each[0])]
    aucs, influences = zip(*found or [(np.nan, np.zeros(len(labels)))], strict=True)
    return float(np.mean(aucs)), np.mean(influences, axis=0)


def _share_below(scores: np.ndarray, others: np.ndarray) -> np.ndarray:
    others = np.sort(others)
    return (others.searchsorted(scores) + others.searchsorted(scores, "right")) / (2 * len(others))
