"""What an epsilon promises here, and what it does not."""

from collections.abc import Iterable

UNITS = {
    "stay": "one row of the training split: one ICU stay (or image, or table row). A patient with "
    "several stays is protected less.",
    "patient": "one patient of the training split. Training uses one stay of each.",
}
ACCOUNTANTS = {
    "rdp": "Rényi DP of the Poisson-subsampled Gaussian mechanism (Opacus)",
    "prv": "numerical composition of privacy random variables (dp-accounting)",
    "gaussian": "exact composition of Gaussian mechanisms on the full batch (dp-accounting)",
}
NOT_COVERED = (
    "Tuning. Each epsilon is that of one training; tuning_cost.csv composes those of a study.",
    "The means and deviations that impute and scale the features.",
    "The validation and test splits, and every score computed on them.",
    "Gradient norms, cohort counts and the membership test.",
    "The size of the data, which sets the sample rate.",
    "The time a training takes, which decides its steps under a time limit.",
    "Seeded noise. Anyone who knows the seed can subtract it: it is for reproducible research, "
    "not for releasing a model.",
)


def privacy_statement(unit: str, delta: float, accountants: Iterable[str]) -> dict[str, object]:
    return {
        "unit": UNITS[unit],
        "adjacency": "adding or removing one unit",
        "delta": delta,
        "accountant": "; ".join(ACCOUNTANTS[name] for name in sorted(set(accountants))) or "none",
        "not_covered": NOT_COVERED,
    }
