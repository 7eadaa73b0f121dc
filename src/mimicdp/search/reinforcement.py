"""The reinforcement strategy of Priyanshu et al.: a reward model, refitted every episode."""

from functools import lru_cache
from typing import Any

import numpy as np
from optuna.distributions import BaseDistribution, CategoricalDistribution
from optuna.samplers import RandomSampler
from optuna.study import Study
from optuna.trial import FrozenTrial
from sklearn.ensemble import RandomForestRegressor

from mimicdp.search.axes import from_unit, to_unit

FIRST_SHARE, LAST_SHARE, RISING_EPISODES = 0.1, 0.7, 8
CANDIDATES, BEST_CANDIDATES, MUTATION = 2000, 20, 0.05


@lru_cache(maxsize=1)  # the trials of an episode share one model
def fit_reward_model(positions: tuple[tuple[float, ...], ...], rewards: tuple, seed: int) -> Any:
    return RandomForestRegressor(n_estimators=30, random_state=seed % 2**32).fit(positions, rewards)


def exploiting_share(episode: int) -> float:
    return float(np.interp(episode, [1, 1 + RISING_EPISODES], [FIRST_SHARE, LAST_SHARE]))


class ReinforcementSampler(RandomSampler):
    """Some of an episode's trials mutate the model's best points; the rest are random."""

    def __init__(
        self, space: dict[str, BaseDistribution], episode: int, model_seed: int, seed: int
    ) -> None:
        super().__init__(seed)
        self.axes = {n: d for n, d in space.items() if not isinstance(d, CategoricalDistribution)}
        self.episode_length, self.model_seed = episode, model_seed
        self.generator = np.random.default_rng(seed)

    def infer_relative_search_space(
        self, study: Study, trial: FrozenTrial
    ) -> dict[str, BaseDistribution]:
        return self.axes

    def sample_relative(
        self, study: Study, trial: FrozenTrial, search_space: dict[str, BaseDistribution]
    ) -> dict[str, Any]:
        episode, place = divmod(trial.number, self.episode_length)
        past = study.get_trials(deepcopy=False)[: episode * self.episode_length]
        exploiting = round(exploiting_share(episode) * self.episode_length)
        if not past or not self.axes or place >= exploiting:
            return {}
        positions = [[to_unit(d, each.params[n]) for n, d in self.axes.items()] for each in past]
        rewards = tuple(each.value or 0.0 for each in past)
        model = fit_reward_model(tuple(map(tuple, positions)), rewards, self.model_seed)
        candidates = self.generator.random((CANDIDATES, len(self.axes)))
        best = candidates[np.argsort(model.predict(candidates), kind="stable")[-BEST_CANDIDATES:]]
        mutated = self.generator.normal(self.generator.choice(best), MUTATION).tolist()
        return {n: from_unit(d, at) for (n, d), at in zip(self.axes.items(), mutated, strict=True)}
