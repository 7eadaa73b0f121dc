"""What an analysis is given, and where its tables are kept."""

import importlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from mimicdp.config.analyses import Analysis
from mimicdp.data.dataset import Dataset, load_dataset
from mimicdp.errors import InputError
from mimicdp.files import atomic, private_folder, read_json, write_json


@dataclass
class Context:
    inputs: dict[str, Any]
    results_dir: Path
    device: Any = None

    @cached_property
    def all_stays(self) -> Dataset:
        dataset = load_dataset(self.results_dir / "data")
        if dataset.info["id"] != self.inputs["data"]:
            raise InputError(
                f"{self.results_dir}/data changed after this job was planned. Run snakemake again."
            )
        return dataset

    @cached_property
    def dataset(self) -> Dataset:
        return self.all_stays.for_unit(self.inputs["privacy_unit"])


def is_finished(analysis: Analysis, results_dir: Path) -> bool:
    return (results_dir / "analyses" / analysis.id / "result.json").exists()


def run_analysis(analysis: Analysis, context: Context) -> None:
    tables = importlib.import_module(f"mimicdp.analyses.{analysis.name}").run(context)
    folder = private_folder(private_folder(context.results_dir / "analyses") / analysis.id)
    for name, table in tables.items():
        with atomic(folder / f"{name}.parquet", private=True) as scratch:
            table.to_parquet(scratch, index=False)
    write_json(folder / "result.json", {"inputs": analysis.inputs, "tables": [*tables]})


def stored_tables(analysis: Analysis, results_dir: Path) -> dict[str, pd.DataFrame]:
    folder = results_dir / "analyses" / analysis.id
    names = read_json(folder / "result.json")["tables"]
    return {name: pd.read_parquet(folder / f"{name}.parquet") for name in names}
