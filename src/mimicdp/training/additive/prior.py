"""A Gaussian prior on the weights, learned from the noisy gradients at no cost in privacy.

Its covariance has a variance for each input, times a matrix over the labels. Both follow MacKay's
rule: a variance is the squared posterior means over their effective degrees of freedom.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

LABEL_MIXING = 0.1  # the share of the identity in the labels' matrix


@dataclass(frozen=True)
class Likelihood:
    """The log likelihood of weights w is the sum over labels of w' linear - w' precision w / 2."""

    precision: np.ndarray  # inputs x inputs
    linear: np.ndarray  # inputs x labels


@dataclass(frozen=True)
class Posterior:
    weights: np.ndarray  # the mean
    input_freedom: np.ndarray  # how many of each input's weights the evidence has determined
    label_freedom: np.ndarray  # labels x labels


@dataclass(frozen=True)
class Prior:
    """The last input is the intercept's, and its variance stays as it is."""

    variances: np.ndarray
    labels: np.ndarray

    def posterior(self, evidence: Likelihood) -> Posterior:
        deviations = np.sqrt(self.variances)[:, None]
        strengths, axes = np.linalg.eigh(deviations * evidence.precision * deviations.T)
        spreads, mixes = np.linalg.eigh(self.labels)
        ratios = np.outer(strengths.clip(0), spreads)
        rotated = axes.T @ (deviations * evidence.linear) @ mixes
        weights = deviations * axes @ (rotated * spreads / (1 + ratios)) @ mixes.T
        determined = ratios / (1 + ratios)
        by_label = (mixes * determined.sum(axis=0)) @ mixes.T
        return Posterior(weights, axes**2 @ determined.sum(axis=1), by_label)

    def learned(self, posterior: Posterior, levels: Sequence[np.ndarray]) -> "Prior":
        """`levels` group the inputs, ever more finely. Each group is drawn to the one above it."""
        weights, freedom = posterior.weights[:-1], posterior.input_freedom[:-1]
        squares = np.sum(weights * np.linalg.solve(self.labels, weights.T).T, axis=1)
        variances = np.full(len(weights), np.exp(np.log(self.variances[:-1]).mean()))
        for groups in levels:
            pooled = np.bincount(groups, squares)[groups], np.bincount(groups, freedom)[groups]
            variances = (pooled[0] + variances) / (pooled[1] + 1)
        labels = _label_matrix(weights / np.sqrt(variances)[:, None], posterior.label_freedom)
        return Prior(np.append(variances, self.variances[-1]), labels)


def _label_matrix(standardised: np.ndarray, freedom: np.ndarray) -> np.ndarray:
    identity = np.eye(len(freedom))
    values, axes = np.linalg.eigh(freedom + identity)
    root = (axes / np.sqrt(values)) @ axes.T
    matrix = root @ (standardised.T @ standardised + identity) @ root
    return (1 - LABEL_MIXING) * matrix / matrix.diagonal().mean() + LABEL_MIXING * identity
