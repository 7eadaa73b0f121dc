"""What is unwise in a config, as far as it can be known before anything trains."""

from collections import defaultdict
from functools import cache
from typing import Any

from mimicdp.config.description import Description
from mimicdp.config.expansion import Point, expand
from mimicdp.config.settings import Settings
from mimicdp.config.space import extremes
from mimicdp.config.study import Study
from mimicdp.config.training import DEFAULTS

# Until the data is built, its size is taken to be one that favours every plan.
MOST_ROWS = 10**9


def config_warnings(settings: Settings, data: Description) -> list[str]:
    units, points = data.training_rows(settings.privacy_unit), expand(settings, data)
    rows = data.training_rows(settings.unit)
    found = []
    if any(point.study.private for point in points) and settings.delta * units >= 1:
        found.append(
            f"delta is {settings.delta:g}, which is not below 1 / N for the {units:,} training "
            "rows or patients. Publishing a few outright would meet such a guarantee. "
            f"Set delta below {1 / units:.1e}."
        )
    stuck: dict[float, list[Point]] = defaultdict(list)
    for point in points:
        if point.study.epsilon and not _can_step(point.study, rows or MOST_ROWS):
            stuck[point.study.epsilon].append(point)
    return found + [_no_step(epsilon, each) for epsilon, each in sorted(stuck.items())]


def _no_step(epsilon: float, points: list[Point]) -> str:
    experiments = ", ".join(dict.fromkeys(point.experiment for point in points))
    return (
        f"epsilon {epsilon:g} allows no training step in {len(points)} of the studies of "
        f"{experiments}, which will be infeasible. Raise epsilon or noise_multiplier, lower "
        "batch_size, or set accountant: prv (at delta 1e-5, rdp allows nothing below about 0.11)."
    )


def _options(study: Study, name: str) -> tuple[Any, ...]:
    if name in study.space:
        return extremes(study.space[name])
    return (study.fixed.get(name, DEFAULTS[name]),)


def _can_step(study: Study, rows: int) -> bool:
    """Whether the cheapest corner of the study's space can afford one step."""
    noises, batches = _options(study, "noise_multiplier"), _options(study, "batch_size")
    noise = "calibrated" if "calibrated" in noises else max(noises)
    batch = min(rows if size == "full" else min(size, rows) for size in batches)
    # The Rényi bound is quick, and any other accountant allows at least as much.
    return any(
        _step_epsilon(batch / rows, noise, study.delta, accountant) <= (study.epsilon or 0)
        for accountant in ("rdp", *_options(study, "accountant"))
    )


@cache
def _step_epsilon(rate: float, noise: Any, delta: float, accountant: str) -> float:
    from mimicdp.privacy.plan import LARGEST_NOISE, Plan  # a cluster's jobs plan without it

    noise = LARGEST_NOISE if noise == "calibrated" else noise
    return Plan(rate, 1, 1, noise, delta, accountant).epsilon(1)
