"""What a release promises, in words and in numbers."""

from dataclasses import asdict, dataclass
from numbers import Real
from typing import Any

from mimicdp.core.errors import InputError
from mimicdp.privacy.ledger import Ledger, rho_for

THRESHOLD_SHARE = 0.1  # of delta, where categories are selected privately
UNITS = {
    "patient": "one patient, with all their rows",
    "row": "one row. No patient ids were given, so a patient with several rows is protected less",
}
ASSUMPTIONS = (
    "The names of the columns and labels, any declared categories, and all settings are public, "
    "and were chosen without looking at these rows.",
    "Each row comes from one patient's records alone: nothing was imputed, scaled, coded or "
    "selected beforehand by looking at other patients.",
    "Whoever made the release is trusted with the data, and the machine's randomness is sound.",
    "Releases from the same patients add up, those that are thrown away after a look included.",
)
NOT_COVERED = (
    "The test score, and any other figure computed from the rows.",
    "What is shown to whoever makes the release: warnings, the refusal of a malformed file, and "
    "the time it takes.",
    "Research results from the same data.",
)


@dataclass(frozen=True)
class Budget:
    epsilon: float
    delta: float

    def __post_init__(self) -> None:
        _check_number("epsilon", self.epsilon, 0.001, 1e6)
        _check_number("delta", self.delta, 1e-12, 0.5)

    def ledger(self, *, thresholds: bool = False) -> Ledger:
        set_aside = THRESHOLD_SHARE * self.delta * thresholds
        return Ledger(rho_for(float(self.epsilon), float(self.delta - set_aside)), float(set_aside))


def statement(budget: Budget, ledger: Ledger, unit: str) -> dict[str, Any]:
    return {
        "epsilon": float(budget.epsilon),
        "delta": float(budget.delta),
        "rho": ledger.rho,
        "threshold_delta": ledger.delta,
        "unit": UNITS[unit],
        "adjacency": "adding or removing one unit",
        "accountant": "zero-concentrated DP, converted to epsilon by dp-accounting",
        "ledger": [asdict(entry) for entry in ledger.entries],
        "assumptions": list(ASSUMPTIONS),
        "not_covered": list(NOT_COVERED),
    }


def _check_number(name: str, value: Any, low: float, high: float) -> None:
    if isinstance(value, bool) or not isinstance(value, Real) or not low <= float(value) <= high:
        raise InputError(f"{name} must be a number from {low:g} to {high:g}, got {value!r}.")
