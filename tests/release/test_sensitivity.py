"""One patient, from the raw file to each sum before its noise, and on to the written files.

A second release, of the neighbouring data, is given the noisy answers of the first. Each of its
sums must lie within its sensitivity of the first's, and its files must be the same.
"""

import csv
import tempfile
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from mimicdp.commands.release import read_training_and_test
from mimicdp.config.data import SyntheticSettings
from mimicdp.config.settings import Settings
from mimicdp.data.synthetic.source import generate
from mimicdp.data.workspace import workspace_in
from mimicdp.model.release import release as release_cohort
from mimicdp.privacy.budget import Budget
from mimicdp.privacy.ledger import Ledger
from mimicdp.privacy.sums import ALLOWANCE, Patients, Vectors

HEADER = ["person", "age", "flag", "never_seen", "ward", "sex", "died", "sick"]


def release(config, replayed=None):
    """Every look as (true values, sensitivity, answer), and the contents of the two files."""
    looks, generator, select = [], np.random.default_rng(0), Ledger.select

    def answer(values, sensitivity, fresh):
        looks.append((values, sensitivity, replayed[len(looks)][2] if replayed else fresh))
        return looks[-1][2]

    def draw(ledger, mechanism, total):
        assert (total.values == np.rint(total.values)).all()
        noise = generator.normal(0, ledger.entries[-1].noise * ALLOWANCE, total.values.shape)
        return answer(total.values, total.sensitivity, total.values + noise)

    def choose(ledger, look, counts, *costs):
        return answer(pd.Series(counts, dtype=float), 1, select(ledger, look, counts, *costs))

    settings = Settings(run=["audit"], **config)
    with workspace_in(Path(tempfile.gettempdir())) as workspace:
        training, _ = read_training_and_test(settings, workspace)
    with patch.object(Ledger, "_draw", draw), patch.object(Ledger, "select", choose):
        model, _ = release_cohort(training, Budget(8, 1e-5), settings.release)
    with tempfile.TemporaryDirectory() as folder:
        model.save(Path(folder, "model.npz"))
        return looks, {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def shares_of_sensitivity(config, neighbour):
    looks, files = release(config)
    other_looks, other_files = release(neighbour, looks)
    assert other_files == files
    moves = []
    for (values, sensitivity, _), (other, same, _) in zip(looks, other_looks, strict=True):
        assert sensitivity == same
        change = (
            values.sub(other, fill_value=0) if isinstance(values, pd.Series) else values - other
        )
        moves.append(np.linalg.norm(change) / sensitivity)
    return np.array(moves)


def ordinary_rows():
    generator = np.random.default_rng(1)
    return [
        [
            f"p{generator.integers(150)}",
            f"{generator.normal(60, 15):.3f}",  # "60.125" could as well be sixty thousand
            int(generator.random() < 0.2),
            "",
            generator.choice(["1", "2", "NA"]),
            generator.choice(["f", "m"]),
            *generator.integers(2, size=2),
        ]
        for _ in range(200)
    ]


def table_config(path, rows, **table):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([HEADER, *rows])
    roles = {"labels": ["died", "sick"], "categorical": ["ward", "sex"], **table}
    roles |= {"decimal": ".", "missing": ["NA"], "confirmed": [*HEADER[1:4], "duplicate rows"]}
    release = {"categories": {"sex": ["f", "m"]}}
    return {"source": "table", "data_dir": path, "table": roles, "release": release}


NUMBER = st.one_of(
    st.sampled_from(["", "NA", "0", "-0.0", "1,234", "1e-45", "3e38", "-1e300", "inf", "yes"]),
    st.floats(allow_nan=False).map(repr),
)
WORD = st.sampled_from(["", "1", "1.0", "2.00", "F", "unheard of", "Ærø 病棟", 'a "b",\nc'])
LABEL = st.sampled_from(["", "0", "1", "true"])
CELLS = st.tuples(NUMBER, NUMBER, NUMBER, WORD, WORD, LABEL, LABEL)
EXTREME = ("3e38", "3e38", "-3e38", "1", "f", "1", "1")


@given(st.lists(st.tuples(st.integers(0, 200), CELLS), min_size=1, max_size=6), st.integers(0, 99))
@example([(0, EXTREME)] * 300, 0)
def test_one_patient_moves_no_sum_beyond_its_sensitivity(added, number):
    rows = ordinary_rows()
    with tempfile.TemporaryDirectory() as folder:
        without = table_config(Path(folder, "a.csv"), rows, patient="person")
        for place, cells in added:
            rows.insert(place, [f"new{number}", *cells])
        moves = shares_of_sensitivity(
            without, table_config(Path(folder, "b.csv"), rows, patient="person")
        )
    assert moves.max() <= 1


def test_an_extreme_row_reaches_the_sensitivity_so_it_is_not_overstated(tmp_path):
    rows, roles = ordinary_rows(), {"ignore": ["person"]}
    configs = [
        table_config(tmp_path / "a.csv", rows, **roles),
        table_config(tmp_path / "b.csv", [["", *EXTREME], *rows], **roles),
    ]
    for config in configs:
        config["release"]["test_share"] = 0
    moves = shares_of_sensitivity(*configs)
    assert moves.max() <= 1
    assert np.median(moves) > 0.999


def test_a_patient_with_several_stays_in_the_raw_icu_tables(tmp_path):
    whole, fewer = tmp_path / "whole", tmp_path / "fewer"
    generate(SyntheticSettings(patients=40, rows_per_patient=60), whole)
    held_out = pd.read_csv(whole / "testset.csv", header=None).set_index(0)[1]
    stays = pd.read_csv(whole / "ICUSTAYS.csv")["SUBJECT_ID"].value_counts()
    patient = stays[held_out[stays.index] == 0].idxmax()
    assert stays[patient] > 1
    fewer.mkdir()
    for path in whole.iterdir():
        lines = path.read_text().splitlines(keepends=True)
        by_patient = "SUBJECT_ID" in "".join(lines[:1])
        kept = [line for line in lines if not by_patient or line.split(",")[1] != str(patient)]
        (fewer / path.name).write_text("".join(kept))
    common = {"source": "mimic3", "resources_dir": whole, "results_dir": tmp_path}
    moves = shares_of_sensitivity(common | {"data_dir": whole}, common | {"data_dir": fewer})
    assert 0.99 < moves.max() <= 1


@given(
    arrays(np.int16, (7, 5), elements=st.integers(-4096, 4096)),
    arrays(float, (7, 3), elements=st.integers(-65536, 65536)),
    st.floats(1e-3, 1e12),
    st.integers(1, 10),
    st.floats(0.05, 1),
)
def test_a_clipped_sum_is_the_plain_formula_within_the_grid(values, factors, bound, cap, load):
    products = values[:, :, None] * factors[:, None, :]
    norms = np.linalg.norm(products, axis=(1, 2), keepdims=True)
    rows = products / np.maximum(norms, bound) / max(cap, 7)
    plain = rows.sum(axis=0) / max(np.linalg.norm(rows, axis=(1, 2)).sum(), load)
    total = Vectors(values, Patients(np.zeros(7, int), cap)).clipped_sum(factors, bound, load)
    assert total.values / ALLOWANCE == pytest.approx(plain, abs=7 * 4096 / ALLOWANCE)
    assert sum(int(each) ** 2 for each in total.values.flat) <= total.sensitivity**2
