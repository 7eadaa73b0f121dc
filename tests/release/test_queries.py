"""Every query of the additive model and of its accuracy, with and without one extreme patient."""

import numpy as np
import pytest
from release.cohorts import cohort_of, hourly_rows

from mimicdp.data.private.accuracy import private_accuracy
from mimicdp.data.private.preparation import prepare
from mimicdp.privacy.sums import Patients, Vectors
from mimicdp.training.additive.recipe import train
from mimicdp.training.additive.research import SeededLedger


class Replaying(SeededLedger):
    """Keeps each sum before its noise, and gives the answers of an earlier ledger if it has one."""

    def __init__(self, rho, earlier=None):
        super().__init__(rho, seed=0)
        self.earlier, self.sums, self.answers = earlier, [], []

    def _draw(self, mechanism, total):
        assert (total.values == np.rint(total.values)).all()
        fresh = super()._draw(mechanism, total)
        self.answers.append(self.earlier.answers[len(self.sums)] if self.earlier else fresh)
        self.sums.append((self.entries[-1].look, total))
        return self.answers[-1]


def largest_moves(run, without, together, rho):
    """For each kind of query, the largest share of its sensitivity by which a sum moved."""
    run(without, first := Replaying(rho))
    run(together, second := Replaying(rho, first))
    assert first.entries == second.entries
    moves = {}
    for (look, one), (_, other) in zip(first.sums, second.sums, strict=True):
        change = sum(int(each) ** 2 for each in (one.values - other.values).flat)
        assert change <= one.sensitivity**2, look
        kind = look.rstrip("0123456789 ")
        moves[kind] = max(moves.get(kind, 0), change**0.5 / one.sensitivity)
    return moves


def with_patient(table, rows, **cells):
    """The table with a new patient's rows strewn among the others, which keep their order."""
    added = table.iloc[[0] * rows].assign(patient=-1, **cells)
    places = np.random.default_rng(0).uniform(0, len(table), rows)
    order = np.argsort([*range(len(table)), *places], kind="stable")
    return type(table)(np.vstack([table, added])[order], columns=table.columns)


def fit(table, ledger):
    train(prepare(cohort_of(table, ["worsens", "second"]), {}, ledger), ledger)


@pytest.fixture(scope="module")
def table():
    rows = hourly_rows(400)
    chance = np.random.default_rng(1).random((2, len(rows)))
    return rows.assign(second=chance[0] < 0.3, never=np.nan, noise=chance[1]).astype(float)


TRAINING = {
    *("number of patients", "rows of a patient", "number of rows", "prevalences"),
    *("scales: orders of magnitude", "scales: histogram", "means", "row norm", "clipping bound"),
    "scales of rare columns: orders of magnitude",
    *("calibration: clipping bound", "calibration: gradient", "calibration: curvature"),
}


@pytest.mark.parametrize(
    ("rho", "own"),
    [(50, {"curves", "second moment: round", "gradients: step"}), (1, {"gradients"})],
)
def test_a_patient_with_many_extreme_rows_moves_no_sum_of_training_too_far(
    table, monkeypatch, rho, own
):
    if "gradients" in own:
        monkeypatch.setattr("mimicdp.training.additive.recipe.MOST_INPUTS", 0)
    extreme = {"hour": 3e38, "pulse": -3e38, "never": 1e-30, "noise": 9, "worsens": 1, "second": 1}
    moves = largest_moves(fit, table, with_patient(table, 3000, **extreme), rho)
    assert moves.keys() == TRAINING | own
    # The patient reaches these bounds, so they are not overstated and the test could fail.
    reached = {"number of patients", "number of rows", "prevalences", "scales: histogram", *own}
    assert min(moves[kind] for kind in reached) > 0.97


@pytest.mark.parametrize("rows", [1, 5, 3000])
def test_nor_any_sum_of_the_accuracy(table, rows):
    def measure(rows, ledger):
        cohort = cohort_of(rows, ["worsens"])
        private_accuracy(cohort.labels, rows[["noise"]].to_numpy(), cohort.owners, ledger)

    moves = largest_moves(measure, table, with_patient(table, rows, noise=1, worsens=1), 5)
    assert len(moves) == 6
    assert rows < 3000 or min(moves.values()) > 0.99


def test_a_row_gets_the_same_products_wherever_it_stands():
    generator = np.random.default_rng(0)
    values = generator.integers(-32767, 32768, (1500, 300)).astype(np.int16)
    weights = generator.normal(size=(300, 7)) * 10.0 ** generator.integers(-9, 9, (300, 7))
    together = Vectors(values, Patients(np.arange(1500))).times(weights)
    for row in (0, 1, 1023, 1499):
        alone = Vectors(values[row, None], Patients(np.arange(1))).times(weights)
        assert (alone == together[row]).all()
    assert together == pytest.approx(values @ weights, abs=1e-5 * np.abs(together).max())
