"""What a finished trial records. It is stored as the trial's user attributes in the journal."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Self

from mimicdp.config.hyperparameters import Hyperparameters
from mimicdp.core.migrations import FORMAT_VERSION


@dataclass
class Outcome:
    status: Literal["trained", "infeasible", "diverged", "pruned"]
    settings: Hyperparameters
    noise_multiplier: float
    sample_rate: float
    expected_batch_size: float
    # Trials without a result score 0, the worst there is, which steers the sampler away.
    score: float = 0.0
    epsilon_spent: float | None = None
    # These lists have an entry per seed that was trained.
    steps: list[int] = field(default_factory=list)
    train_seconds: list[float] = field(default_factory=list)
    val_auc: list[float] = field(default_factory=list)
    test_auc: list[float] = field(default_factory=list)
    val_loss: list[float] = field(default_factory=list)
    test_accuracy: list[float] = field(default_factory=list)
    rung_scores: list[float] = field(default_factory=list)
    number: int = 0
    params: dict[str, Any] = field(default_factory=dict)  # the values that the sampler chose
    seconds: float = 0.0
    device: str = ""
    code: str = ""  # the training revision
    package: str = ""  # mimicdp's version and commit, as provenance only

    @property
    def mechanism(self) -> tuple[float, float, int]:
        """Sample rate, noise multiplier, and the steps of all seeds together."""
        return self.sample_rate, self.noise_multiplier, sum(self.steps)

    def record(self) -> dict[str, Any]:
        """The stored form. tests/compatibility pins its keys; changing one needs a migration."""
        stored = vars(self) | {"settings": self.settings.model_dump(mode="json")}
        stored["drawn"] = stored.pop("params")
        return stored | {"format_version": FORMAT_VERSION}

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> Self:
        stored: dict[str, Any] = record | {"settings": Hyperparameters(**record["settings"])}
        stored.pop("format_version", None)
        return cls(params=stored.pop("drawn"), **stored)


def best_of(outcomes: Sequence[Outcome]) -> Outcome | None:
    """The first of the fully trained trials with the highest score."""
    trained = [outcome for outcome in outcomes if outcome.status == "trained"]
    return max(trained, key=lambda outcome: outcome.score, default=None)
