from pathlib import Path

from mimicdp.commands.check import checked
from mimicdp.errors import InputError
from mimicdp.files import write_text
from mimicdp.job import job

with job(snakemake.log.job):
    try:
        write_text(Path(snakemake.log.findings), checked(snakemake.params.settings))
    except InputError as error:
        write_text(Path(snakemake.log.findings), str(error))
        raise
