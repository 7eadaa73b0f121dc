import os
import shutil
from pathlib import Path

from mimicdp.config.data import DataSettings
from mimicdp.core.files import read_json
from mimicdp.core.logs import job
from mimicdp.data.build import build

folder = Path(snakemake.output.files[0]).parent
with job(snakemake.log[0], reads_input=True):
    for leftover in folder.parent.glob("*"):
        shutil.rmtree(leftover)
    build(
        DataSettings(**read_json(Path(snakemake.input.request))["config"]),
        folder,
        threads=int(os.environ.get("SLURM_CPUS_PER_TASK", snakemake.threads)),
        memory_mb=int(snakemake.resources.mem_mb),
    )
