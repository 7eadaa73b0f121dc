"""The one choice of the best model: within a family, and then among the families of an epsilon."""

import math
from collections import defaultdict
from dataclasses import replace

from mimicdp.config.expansion import Point
from mimicdp.config.study import Study
from mimicdp.evaluation.compared import ComparedModel
from mimicdp.evaluation.families import family
from mimicdp.evaluation.results import Results
from mimicdp.search.outcome import Outcome


def is_time_limited(study: Study | None) -> bool:
    """Whether the clock has a say in the study's result, its pilot's part included."""
    if study is None:
        return False
    limit = "max_seconds" in study.space or study.fixed.get("max_seconds")
    return bool(limit) or is_time_limited(study.pilot)


def _merit(point: Point | None, score: float) -> tuple[bool, float]:
    """A time-limited study counts only where no other does, so that a run can be repeated."""
    return not (point and is_time_limited(point.study)), score


def champions(results: Results) -> dict[tuple[float, str], tuple[Point, Outcome]]:
    """For each epsilon and family, the point with the best selection score, and its best trial."""
    entries = defaultdict(list)
    for point in sorted(results.experiment_points, key=lambda point: point.study.id):
        if best := results.best(point):
            key = point.study.epsilon or math.inf, family(best.settings)
            entries[key].append((point, best))
    return {
        key: max(entries[key], key=lambda e: _merit(e[0], e[1].score)) for key in sorted(entries)
    }


def ranked(models: list[ComparedModel]) -> list[ComparedModel]:
    """The same models, each with its place among those of its epsilon. The best has rank 1."""
    ranks: dict[str, int] = {}
    for epsilon in {model.epsilon for model in models}:
        rivals = [model for model in models if model.epsilon == epsilon]
        # A baseline that was stored without validation predictions has only its AUC.
        by_auc = any(math.isnan(model.selection_score) for model in rivals)
        merit = {
            m.name: _merit(m.point, m.selection_auc if by_auc else m.selection_score)
            for m in rivals
        }
        order = sorted(merit, key=merit.__getitem__)[::-1]
        ranks |= {name: rank for rank, name in enumerate(order, start=1)}
    return [replace(model, rank=ranks[model.name]) for model in models]


def best_by_epsilon(models: list[ComparedModel]) -> dict[float, ComparedModel]:
    """The one at infinity is the reference, against which privacy is priced."""
    best = (model for model in models if model.rank == 1)
    return {model.epsilon: model for model in sorted(best, key=lambda model: model.epsilon)}
