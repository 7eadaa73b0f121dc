"""What may be known of a search outside its job. Tables, `status` and exports read only this.

A private search (Papernot and Steinke, 2022) trains a secret number of candidates. Its epsilon
holds only if nothing but the best one is released, so its view holds nothing else.
"""

from dataclasses import dataclass, replace

import numpy as np

from mimicdp.config.study import Study
from mimicdp.search.outcome import Outcome, best_of


@dataclass(frozen=True)
class SearchView:
    outcomes: list[Outcome]  # the trials that may be shown
    done: int  # how many of the trials that the config asks for count as finished
    best_file: int | None  # the number in the file name of the best trial's weights; never shown
    search_epsilon: float | None = None  # of the whole search, if it is a private one

    @property
    def best(self) -> Outcome | None:
        return best_of(self.outcomes)


def trial_count(study: Study, trials: int) -> int:
    """How many trials to run. A private search draws this from a geometric distribution."""
    if not study.releases_best_only:
        return trials
    return int(np.random.default_rng([study.search_seed, trials, 1]).geometric(1 / trials))


def view_of(study: Study, trials: int, stored: list[Outcome]) -> SearchView:
    if study.releases_best_only:
        return _private_view(study, stored)
    best = best_of(shown := stored[:trials])
    return SearchView(shown, len(shown), best.number if best else None)


def _private_view(study: Study, stored: list[Outcome]) -> SearchView:
    """Nothing until all candidates are trained, and then the best one as trial 0."""
    from mimicdp.privacy.tuning import repeat_and_select_epsilon  # its library loads slowly

    mean = study.budget or 1
    if len(stored) < (count := trial_count(study, mean)):
        return SearchView([], 0, None)
    # If every candidate failed they tie, and the first is the search's one result.
    result = best_of(stored[:count]) or stored[0]
    delta = study.delta or 0.0
    epsilon = repeat_and_select_epsilon(result.mechanism, mean, delta) if result.steps else None
    return SearchView([replace(result, number=0)], mean, result.number, epsilon)
