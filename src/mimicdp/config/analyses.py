"""Settings -> the analyses to run. Like studies, they are named by their content."""

from dataclasses import dataclass
from typing import Any

from mimicdp.config.expansion import Point
from mimicdp.config.identity import code_digest, digest, training_code
from mimicdp.config.settings import Settings


@dataclass(frozen=True)
class Analysis:
    name: str
    inputs: dict[str, Any]

    @property
    def id(self) -> str:
        return f"{self.name}-{digest(self.inputs)}"

    @property
    def studies(self) -> dict[str, int]:
        """The studies it reads, and how many of their trials."""
        return self.inputs.get("studies", {})


def list_analyses(settings: Settings, data_id: str, points: list[Point]) -> list[Analysis]:
    seed, delta = settings.seeds[0], settings.delta
    non_private = {p.study.id: p.trials for p in points if p.experiment == "non_private"}
    cases: dict[str, list[dict[str, Any]]] = {
        "logistic_regression": [{}],
        "split_stability": [{"studies": non_private, "seed": seed}] if non_private else [],
        "gradient_norms": [{"delta": delta, "seed": seed}],
        "audit": [{"epsilon": each, "delta": delta, "seed": seed} for each in settings.epsilons],
    }
    return [
        Analysis(name, _inputs(name, settings, data_id) | case)
        for name in cases
        if name in settings.run
        for case in cases[name]
    ]


def _inputs(name: str, settings: Settings, data_id: str) -> dict[str, Any]:
    return {
        **getattr(settings, name).model_dump(mode="json"),
        "data": data_id,
        "privacy_unit": settings.privacy_unit,
        "code": [settings.code_version or training_code(), code_digest(f"analyses/{name}.py")],
    }
