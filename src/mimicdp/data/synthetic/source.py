"""Writing the invented hospital, and reading it as if it were MIMIC-III."""

from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
from isal import igzip

from mimicdp.config.data import DataSettings, SyntheticSettings
from mimicdp.core.progress import progress
from mimicdp.data.cohort import Cohort, Purpose
from mimicdp.data.mimic import source as mimic
from mimicdp.data.synthetic import records
from mimicdp.data.synthetic.events import draw_events
from mimicdp.data.synthetic.patients import draw_stays
from mimicdp.data.workspace import Workspace

ROWS_PER_BATCH = 500_000


def read(settings: DataSettings, workspace: Workspace, purpose: Purpose) -> Cohort:
    """Generate a hospital and read it. New rows come from a folder that `generate` wrote."""
    if purpose.columns is None:
        generate(settings.synthetic, folder := workspace.folder / "hospital")
        return mimic.read_folder(folder, folder, settings.task, workspace)
    as_mimic = {"source": "mimic3", "resources_dir": settings.resources_dir or settings.data_dir}
    return mimic.read(settings.model_copy(update=as_mimic), workspace, purpose)


def generate(settings: SyntheticSettings, folder: Path) -> None:
    """Write raw tables and resource files: `folder` serves as data_dir and resources_dir."""
    folder.mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng(settings.seed)
    patients = np.arange(1, settings.patients + 1)
    records.write_resources(rng, patients, folder)
    writers, written = {}, Counter[str]()
    with ExitStack() as stack:
        for name, batch in _batches(rng, patients, settings.rows_per_patient):
            table = batch.add_column(0, "ROW_ID", [written[name] + 1 + np.arange(len(batch))])
            if name not in writers:
                path = folder / f"{name}.csv{'.gz' * settings.gzip}"
                sink = stack.enter_context(
                    igzip.IGzipFile(path, "wb", 1, mtime=0) if settings.gzip else path.open("wb")
                )
                options = pyarrow.csv.WriteOptions(batch_size=16_384)
                writer = pyarrow.csv.CSVWriter(sink, table.schema, write_options=options)
                writers[name] = stack.enter_context(writer)
            writers[name].write_table(table)
            written[name] += len(batch)


def _batches(
    rng: np.random.Generator, patients: np.ndarray, rows_per_patient: int
) -> Iterator[tuple[str, pa.Table]]:
    yield "D_ICD_DIAGNOSES", records.code_dictionary()
    size = ROWS_PER_BATCH // rows_per_patient
    with progress("Synthetic hospital", len(patients), "patient") as report:
        for start in range(0, len(patients), size):
            batch = patients[start : start + size]
            stays = draw_stays(rng, batch)
            yield from records.draw_records(rng, stays).items()
            yield from draw_events(rng, stays, len(batch) * rows_per_patient).items()
            report(start + len(batch))
