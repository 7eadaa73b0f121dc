"""The keys that say how studies search, and how claims are judged."""

from typing import Literal

from pydantic import Field, NonNegativeInt, PositiveFloat

from mimicdp.config.base import Section, Seeds, Trials
from mimicdp.config.experiments import FinalSeeds, Repeats, Sampler, SelectMetric


class Claims(Section):
    margin: PositiveFloat = 0.005
    resamples: int = Field(default=2000, ge=100, le=100_000)


class SearchSettings(Section):
    seeds: Seeds = (0, 1, 2)
    trials: Trials | None = None
    sampler: Sampler = "tpe"
    search_seed: NonNegativeInt = 0
    pruning: bool = False
    select_on: Literal["validation", "test"] = "validation"
    select_metric: SelectMetric = "auroc"
    warm_start: bool = False
    pilot_trials: Trials = 40
    check_edges: bool = False
    final_seeds: FinalSeeds = 0
    repeats: Repeats = 1
    claims: Claims = Claims()
