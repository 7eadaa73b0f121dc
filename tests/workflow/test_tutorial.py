"""docs/tutorial.md, block by block, on the first rows of its table."""

import gzip
import os
import re
import subprocess
import sys
from itertools import islice
from pathlib import Path

import pandas as pd

from mimicdp.commands.init import TEMPLATE

ROWS = 1500


def test_the_tutorial_ends_with_a_report_and_a_scored_file(reference, tmp_path):
    with gzip.open(reference / "diabetes130/diabetic_data.csv.gz") as table:
        (tmp_path / "diabetic_data.csv").write_bytes(b"".join(islice(table, ROWS + 1)))
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    page = (TEMPLATE / "docs/tutorial.md").read_text()
    for before, language, block in re.findall(r"(.*?)```(\w+)\n(.*?)```", page, re.DOTALL):
        if language != "sh":
            (tmp_path / re.findall(r"`([\w/]+\.(?:py|yaml))`", before)[-1]).write_text(block)
            continue
        options = {"cwd": tmp_path, "env": {**os.environ, "PATH": path}, "text": True}
        done = subprocess.run(["bash", "-ec", block], capture_output=True, check=False, **options)
        assert done.returncode == 0, done.stdout + done.stderr

    assert "my_models" in (tmp_path / "results/table/report.html").read_text()
    scores, new = (pd.read_csv(tmp_path / name) for name in ("scores.csv", "new.csv"))
    assert list(scores) == ["encounter_id", "readmitted", "patient_nbr"]
    assert list(scores.encounter_id) == list(new.encounter_id)
    assert scores.readmitted.between(0, 1, inclusive="neither").all()
    assert scores.readmitted.nunique() > 90
    assert list(pd.read_csv(tmp_path / "risks.csv")) == list(scores)
