"""Invented patients: their stays, hidden state, phenotypes and outcome."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from mimicdp.data.mimic.published import PREVALENCE

HOUR, DAY = 3600, 86_400
DEATH_RATE = 0.13

# The hidden state of a stay. Each trait moves a few vital signs and raises a few phenotypes.
# The last two are not linear in any sign: they stand for "too high or too low" and "both at once".
TRAITS = ("shock", "breathing", "coma", "metabolism", "pressure", "fever", "unsteady", "combined")

# A typical ICD-9 code, and the weights of the traits, for each phenotype in order and for death.
CAUSES: list[tuple[str, dict[str, float]]] = [
    ("5849", {"shock": 0.8, "metabolism": 0.5}),
    ("431", {"coma": 1.1, "pressure": 0.6}),
    ("41071", {"shock": 0.6, "combined": 0.7}),
    ("42731", {"unsteady": 0.9, "shock": 0.4}),
    ("5859", {"pressure": 0.7, "metabolism": 0.6}),
    ("496", {"breathing": 1.1}),
    ("99811", {"fever": 0.7, "shock": 0.4}),
    ("4260", {"unsteady": 0.7, "shock": -0.6}),
    ("4280", {"breathing": 0.7, "combined": 0.7}),
    ("41401", {"pressure": 0.6, "fever": -0.6}),
    ("25060", {"metabolism": 1.3}),
    ("25000", {"metabolism": 1.0}),
    ("2724", {"metabolism": 0.6, "pressure": 0.5}),
    ("4019", {"pressure": 1.0}),
    ("2761", {"unsteady": 0.6, "metabolism": 0.5}),
    ("5789", {"shock": 0.8, "fever": -0.4}),
    ("40390", {"pressure": 1.1, "metabolism": 0.4}),
    ("5715", {"coma": 0.6, "pressure": -0.6}),
    ("51889", {"breathing": 0.8}),
    ("4787", {"breathing": 0.6, "fever": 0.4}),
    ("5119", {"breathing": 0.7, "combined": 0.5}),
    ("486", {"breathing": 0.9, "fever": 0.8}),
    ("51881", {"breathing": 1.2, "coma": 0.7}),
    ("0389", {"fever": 0.9, "shock": 0.8, "unsteady": 0.4}),
    ("78552", {"shock": 1.4, "pressure": -0.5}),
    ("", {"shock": 0.8, "coma": 0.9, "breathing": 0.5, "unsteady": 0.4}),
]
CODES = [code for code, _ in CAUSES[:-1]]
_WEIGHTS = np.array([[weights.get(trait, 0) for _, weights in CAUSES] for trait in TRAITS])


@dataclass(frozen=True)
class Stays:
    """One entry per stay, each in an admission of its own. Times are seconds since 1970."""

    patient: np.ndarray
    admission: np.ndarray
    intime: np.ndarray
    seconds: np.ndarray
    metavision: np.ndarray
    traits: np.ndarray
    phenotypes: np.ndarray
    died: np.ndarray

    def __len__(self) -> int:
        return len(self.patient)

    @property
    def icustay(self) -> np.ndarray:
        return self.admission + 100_000


def draw_stays(rng: np.random.Generator, patients: np.ndarray) -> Stays:
    visits = rng.choice([1, 2, 3], len(patients), p=[0.84, 0.12, 0.04])
    owner = np.repeat(np.arange(len(patients)), visits)
    visit = np.arange(len(owner)) - np.repeat(np.cumsum(visits) - visits, visits)
    first_day = rng.integers(130 * 365, 230 * 365, len(patients))
    traits, risk = _draw_risks(rng, len(owner))
    affected = risk > _thresholds()
    hours = np.clip(rng.lognormal(np.log(62), 0.5, len(owner)), 8, 600)
    return Stays(
        patient=patients[owner],
        admission=100_000 + 3 * patients[owner] + visit,
        intime=(first_day[owner] + 90 * visit) * DAY + rng.integers(0, DAY, len(owner)),
        seconds=(hours * HOUR).astype(np.int64),
        metavision=(rng.random(len(patients)) < 0.45)[owner],
        traits=traits,
        phenotypes=affected[:, :-1],
        died=affected[:, -1] & (visit == visits[owner] - 1),
    )


def _draw_risks(rng: np.random.Generator, count: int) -> tuple[np.ndarray, np.ndarray]:
    plain = rng.standard_normal((count, len(TRAITS) - 2))
    shock, breathing, *_, fever = plain.T
    traits = np.column_stack([plain, (np.abs(fever) - 0.8) / 0.6, shock * breathing])
    return traits, traits @ _WEIGHTS + rng.standard_normal((count, len(CAUSES)))


@cache
def _thresholds() -> np.ndarray:
    """The risk above which each phenotype has its published prevalence."""
    _, risk = _draw_risks(np.random.default_rng(0), 50_000)
    shares = [*PREVALENCE.values(), DEATH_RATE]
    return np.array([np.quantile(risk[:, i], 1 - share) for i, share in enumerate(shares)])
