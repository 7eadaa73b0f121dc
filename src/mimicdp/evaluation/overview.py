"""What figures and the report need to know of a run, besides its tables."""

from typing import Any

from mimicdp.config.base import Section
from mimicdp.config.description import Description
from mimicdp.config.settings import Settings


class Overview(Section):
    label: str  # names the data on every table and figure, with whatever a reader must not miss
    data: Description
    partial: bool
    select_on: str
    epsilons: tuple[float, ...]
    factors: dict[str, str | None]  # by experiment
    bootstrap: int
    margin: float


class RunRecord(Overview):
    """The content of tables/run.json."""

    privacy: dict[str, Any]
    devices: tuple[str, ...]
    training_code: tuple[str, ...]
    versions: dict[str, str]


def overview(settings: Settings, data: Description, partial: str = "") -> Overview:
    """`partial` says how much has finished, if not everything has."""
    notes = ["synthetic"] if data.synthetic and "synthetic" not in data.name.lower() else []
    notes += ["trials selected on the test split"] if settings.select_on == "test" else []
    notes += [f"partial: {partial}"] if partial else []
    run = {name: each for name, each in settings.experiments.items() if name in settings.run}
    own = [epsilon for each in run.values() if each.private for epsilon in each.epsilons or ()]
    return Overview(
        label=f"{data.name} ({'; '.join(notes)})" if notes else data.name,
        data=data,
        partial=bool(partial),
        select_on=settings.select_on,
        epsilons=tuple(sorted({*settings.epsilons, *own})),
        factors={name: each.factor for name, each in run.items()},
        bootstrap=settings.bootstrap,
        margin=settings.claims.margin,
    )
