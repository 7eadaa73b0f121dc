import csv
import json
import shutil
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest

from mimicdp.config.data import DataSettings, SyntheticSettings
from mimicdp.data.build import build
from mimicdp.data.synthetic.source import generate


def _build(parent, threads=1, **keys):
    out = Path(tempfile.mkdtemp(dir=parent))
    build(DataSettings(**keys), out, threads=threads, memory_mb=2000)
    return SimpleNamespace(
        folder=out,
        **json.loads((out / "dataset.json").read_text()),
        read=lambda name: pd.read_parquet(out / f"{name}.parquet"),
    )


class Hospital:
    """A small folder of raw tables that a test may rewrite."""

    def __init__(self, folder):
        self.folder = folder

    def build(self, **keys):
        keys = {"data_dir": self.folder, "resources_dir": self.folder, **keys}
        return _build(self.folder.parent, **keys)

    def path(self, name):
        return self.folder / f"{name}.csv"

    def read(self, name):
        return pd.read_csv(self.path(name), dtype=str, keep_default_na=False)

    def edit(self, name, change, **options):
        options = {"index": False, "quoting": csv.QUOTE_MINIMAL, **options}
        change(self.read(name)).to_csv(self.path(name), **options)

    def edit_bytes(self, name, change):
        self.path(name).write_bytes(change(self.path(name).read_bytes()))


@pytest.fixture
def built(tmp_path):
    """Builds from config keys, and gives dataset.json's entries as attributes."""
    return lambda **keys: _build(tmp_path, **keys)


@pytest.fixture(scope="session")
def clean(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clean") / "tables"
    generate(SyntheticSettings(patients=30, rows_per_patient=100), folder)
    return SimpleNamespace(tables=folder, result=Hospital(folder).build())


@pytest.fixture(scope="session")
def mimic4_resources(reference, tmp_path_factory):
    folder = tmp_path_factory.mktemp("resources")
    for path in [*reference.glob("benchmark-resources/[hi]*"), *reference.glob("ccs-icd10/*")]:
        shutil.copyfile(path, folder / path.name)
    return folder


@pytest.fixture
def hospital(clean, tmp_path):
    return Hospital(shutil.copytree(clean.tables, tmp_path / "tables"))
