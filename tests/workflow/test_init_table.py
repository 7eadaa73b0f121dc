"""`mimicdp init --table` writes a config that reads the table once its labels are named."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from mimicdp.cli import main
from mimicdp.config.description import read_description
from mimicdp.config.expansion import expand
from mimicdp.config.loading import MAIN_CONFIG, load_settings
from mimicdp.core.errors import InputError
from mimicdp.data.build import build


@pytest.fixture
def table(tmp_path, monkeypatch):
    rng, rows = np.random.default_rng(0), 300
    columns = {
        "Nummer": [f"V{number:05}" for number in range(rows)],
        "who": 70_000 + np.arange(rows) // 2,
        "Age": rng.integers(18, 90, rows),
        "no": [*rng.normal(size=rows - 2).round(2).astype(str), "?", "-999"],
        "ward_id": rng.integers(1, 6, rows),
        'a "b": #c': rng.choice(["x", "y", "NA"], rows),
        "note": [f"seen on day {number}" for number in range(rows)],
        "readmitted": rng.choice(["NO", "<30", ">30"], rows),
        "outcome": rng.choice(["Dead", "Alive"], rows),
    }
    monkeypatch.chdir(tmp_path)
    Path("my {stays}.csv").write_text("Ward 3, 2020\n" + pd.DataFrame(columns).to_csv(index=False))
    return "my {stays}.csv"


@pytest.mark.parametrize("existing", [False, True])
def test_the_guesses_build_a_data_set(table, existing):
    if existing:
        assert main(["init", "."]) == 0
        before = MAIN_CONFIG.read_bytes()
    assert main(["init", ".", "--table", table]) == 0
    files = [MAIN_CONFIG, Path("config/table.yaml")] if existing else [MAIN_CONFIG]
    assert not existing or MAIN_CONFIG.read_bytes() == before
    with pytest.raises(InputError, match=r"needs table\.labels"):
        load_settings(files, {})
    settings = load_settings(files, {"table": {"labels": "outcome", "positive": "Dead"}})
    roles = settings.table
    assert (roles.id, roles.patient, roles.ignore) == ("nummer", "who", ("note",))
    assert roles.categorical == ("ward_id", 'a_"b":_#c', "readmitted", "outcome")
    assert (roles.missing, settings.subgroups) == (("-999", "?", "NA"), ("age",))
    build(settings, Path("data"), threads=1, memory_mb=1000)
    data = read_description(Path("data"))
    assert (data.features, data.warnings) == (2 + 5 + 2 + 3, ())
    assert len(expand(settings, data)) == 3
    assert settings.delta < 1 / data.rows["train"]


def test_a_file_that_is_no_table_leaves_no_project(tmp_path, capsys):
    (tmp_path / "empty.csv").touch()
    assert main(["init", str(tmp_path / "new"), "--table", str(tmp_path / "empty.csv")]) == 1
    assert "is empty" in capsys.readouterr().err
    assert not (tmp_path / "new").exists()
