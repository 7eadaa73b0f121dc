from pathlib import Path

from mimicdp.config.data import DataSettings
from mimicdp.data.build import build
from mimicdp.files import read_json
from mimicdp.job import job

with job(snakemake.log[0]):
    build(
        DataSettings(**read_json(Path(snakemake.input.request))["config"]),
        Path(snakemake.output.folder),
        threads=snakemake.threads,
        memory_mb=int(snakemake.resources.mem_mb),
    )
