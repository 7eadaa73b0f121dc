"""Optuna samplers, built anew for every trial so that a resumed study repeats exactly."""

import math
from typing import Any

import numpy as np
from optuna import samplers
from optuna.distributions import (
    BaseDistribution,
)

from mimicdp.config.identity import digest
from mimicdp.config.study import Study
from mimicdp.search.axes import distributions, from_unit


class _Evolutionary(samplers.NSGAIISampler):
    """With one objective, NSGA-II is a plain genetic algorithm that keeps its best."""

    def get_parent_population(self, study: Any, generation: int) -> list[Any]:
        # Optuna orders fresh and cached parents differently, which a resumed study would notice.
        parents = super().get_parent_population(study, generation)
        return sorted(parents, key=lambda trial: trial.number)


class _StartUp(samplers.RandomSampler):
    """Seeds each setting on its own, so that studies with different spaces start alike."""

    def __init__(self, seed: int) -> None:
        super().__init__(seed)
        self.seed = seed

    def sample_independent(
        self, study: Any, trial: Any, param_name: str, param_distribution: BaseDistribution
    ) -> Any:
        sampler = samplers.RandomSampler(int(digest([self.seed, param_name], 8), 16))
        return sampler.sample_independent(study, trial, param_name, param_distribution)


def make_sampler(study: Study, number: int) -> samplers.BaseSampler:
    seed = int(np.random.default_rng([study.search_seed, number]).integers(2**32))
    if study.sampler == "tpe" and number < study.generation and not study.reward:
        return _StartUp(seed)
    if study.sampler == "tpe":
        return samplers.TPESampler(
            seed=seed, n_startup_trials=study.generation, multivariate=True, constant_liar=False
        )
    if study.sampler == "gaussian_process":
        return samplers.GPSampler(seed=seed, n_startup_trials=study.generation)
    if study.sampler == "evolutionary":
        crossover = samplers.nsgaii.BLXAlphaCrossover()
        return _Evolutionary(
            seed=seed, population_size=study.generation, mutation_prob=0.25, crossover=crossover
        )
    if study.sampler == "reinforcement":
        from mimicdp.search.reinforcement import ReinforcementSampler

        return ReinforcementSampler(distributions(study), study.generation, study.search_seed, seed)
    if study.sampler == "grid":
        return _grid(study)
    return samplers.RandomSampler(seed=seed)


def _grid(study: Study) -> samplers.GridSampler:
    """The smallest even grid that holds the budget, visited in an order the search seed fixes."""
    points = math.ceil((study.budget or 1) ** (1 / len(study.space)) - 1e-9)
    axes = {
        name: [from_unit(axis, float(position)) for position in np.linspace(0, 1, points)]
        for name, axis in distributions(study).items()
    }
    return samplers.GridSampler(axes, seed=study.search_seed)
