"""What a model's privacy is, in words and in numbers. Only a release states a guarantee."""

from collections.abc import Iterable
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mimicdp.privacy.budget import Budget
    from mimicdp.privacy.ledger import Ledger

ADJACENCY = "adding or removing one unit"
ZCDP = "zero-concentrated DP"

RESEARCH_UNITS = {
    "stay": "one row of the training split: one ICU stay (or image, or table row). A patient with "
    "several stays is protected less.",
    "patient": "one patient of the training split. Training uses one stay of each.",
    "whole_patient": "one patient of the training split, with all their rows.",
}
ACCOUNTANTS = {
    "rdp": "Rényi DP of the Poisson-subsampled Gaussian mechanism, at Opacus's orders",
    "prv": "numerical composition of privacy random variables (dp-accounting)",
    "gaussian": "exact composition of Gaussian mechanisms on the full batch (dp-accounting)",
}
NOT_COVERED_IN_RESEARCH = (
    "Tuning. Each epsilon is that of one training; tuning_cost.csv composes those of a study.",
    "The means and deviations that impute and scale the features.",
    "The validation and test splits, every score computed on them, and the calibration.",
    "Gradient norms, cohort counts and the membership test.",
    "The size of the data, which sets the sample rate.",
    "The time a training takes, which decides its steps under a time limit.",
    "Seeded noise. Anyone who knows the seed can subtract it: it is for reproducible research, "
    "not for releasing a model.",
)

RELEASE_UNITS = {
    "patient": "one patient, with all their rows",
    "row": "one row. No patient ids were given, so a patient with several rows is protected less",
}
ASSUMPTIONS = (
    "These are public, and were chosen without looking at any one patient: the names of the "
    "columns and labels; each column's role (patient id, label, number, category or ignored) and "
    "its marks for missing values; any declared categories; all settings; and the fact that the "
    "data passed the checks for mistakes.",
    "Each row comes from one patient's records alone: nothing was imputed, scaled, coded or "
    "selected beforehand by looking at other patients.",
    "Whoever made the release is trusted with the data, and the machine's randomness is sound.",
    "Releases from the same patients add up, even those that were looked at and thrown away.",
)
NOT_COVERED_IN_A_RELEASE = (
    "Any figure computed from the rows that is not in this model's file or card.",
    "What is shown to whoever makes the release: warnings, the refusal of a malformed file, and "
    "the time it takes.",
    "Research results from the same data.",
)


def privacy_statement(unit: str, delta: float, accountants: Iterable[str]) -> dict[str, object]:
    """What the epsilons of research studies are about, and what they leave out."""
    return {
        "unit": RESEARCH_UNITS[unit],
        "adjacency": ADJACENCY,
        "delta": delta,
        "accountant": "; ".join(ACCOUNTANTS[name] for name in sorted(set(accountants))) or "none",
        "not_covered": NOT_COVERED_IN_RESEARCH,
    }


def research_statement(research_epsilon: float | None, note: str) -> dict[str, Any]:
    """A research model has no epsilon. `research_epsilon` serves only to compare methods."""
    return {"epsilon": None, "research_epsilon": research_epsilon, "note": note}


def release_statement(budget: "Budget", ledger: "Ledger", *, by_patient: bool) -> dict[str, Any]:
    """The guarantee of everything that went through the ledger."""
    kind = f"Rényi DP at the whole orders up to {ledger.order}" if ledger.order else ZCDP
    return {
        "epsilon": float(budget.epsilon),
        "delta": float(budget.delta),
        "rho": ledger.rho,
        "order": ledger.order,
        "threshold_delta": ledger.delta,
        "unit": RELEASE_UNITS["patient" if by_patient else "row"],
        "adjacency": ADJACENCY,
        "accountant": f"{kind}, converted to epsilon by dp-accounting",
        "ledger": _entries(ledger, "training"),
        "assumptions": list(ASSUMPTIONS),
        "not_covered": list(NOT_COVERED_IN_A_RELEASE),
    }


def with_held_out(statement: dict[str, Any], ledger: "Ledger") -> dict[str, Any]:
    """Add the queries of the held-out patients.

    No patient is in both ledgers, so the release costs the larger of the two (McSherry, 2009).
    """
    if ledger.rho > statement["rho"] or ledger.delta:
        raise RuntimeError("The held-out patients' budget is larger than training's.")
    return statement | {"ledger": statement["ledger"] + _entries(ledger, "held-out")}


def _entries(ledger: "Ledger", patients: str) -> list[dict[str, Any]]:
    return [asdict(entry) | {"patients": patients} for entry in ledger.entries]
