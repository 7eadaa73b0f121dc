"""An analysis as a job: what it is given, and where its tables are kept."""

from contextlib import nullcontext
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import pandas as pd
import pyarrow as pa

from mimicdp.config.analyses import ANALYSES, AnalysisTask
from mimicdp.core.errors import InputError
from mimicdp.core.files import private_folder, read_json, write_json
from mimicdp.data.dataset import Dataset, load_dataset
from mimicdp.data.parquet import read_parquet, write_parquet


@dataclass
class AnalysisJob:
    task: AnalysisTask
    results_dir: Path
    device: Any = None  # a torch.device, for the analyses that take one

    @cached_property
    def all_stays(self) -> Dataset:
        dataset = load_dataset(self.results_dir / "data")
        if dataset.info.id != self.task.data:
            raise InputError(
                f"{self.results_dir}/data changed after this job was planned. Run snakemake again."
            )
        return dataset

    @cached_property
    def dataset(self) -> Dataset:
        return self.all_stays.for_unit(self.task.privacy_unit)


def complete_analysis(task: AnalysisTask, results_dir: Path, device: str) -> None:
    if task.is_finished(results_dir):
        return
    analysis = ANALYSES[task.name]
    claim: Any = nullcontext()
    if analysis.on_device:
        from mimicdp.training.device import claim_device  # imports torch, which takes seconds

        claim = claim_device(device, results_dir)
    with claim as claimed:
        tables = resolve_name(analysis.run)(AnalysisJob(task, results_dir, claimed))
    folder = private_folder(task.folder(results_dir))
    for name, table in tables.items():
        write_parquet(folder / f"{name}.parquet", pa.Table.from_pandas(table, preserve_index=False))
    write_json(folder / "result.json", {"inputs": task.content, "tables": [*tables]})


def stored_tables(task: AnalysisTask, results_dir: Path) -> dict[str, pd.DataFrame]:
    folder = task.folder(results_dir)
    try:
        names = read_json(folder / "result.json")["tables"]
        return {name: read_parquet(folder / f"{name}.parquet").to_pandas() for name in names}
    except InputError as error:
        raise InputError(
            f"{folder} is damaged. Delete it and run snakemake again; no study is trained again."
        ) from error
