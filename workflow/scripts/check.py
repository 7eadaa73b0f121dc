from pathlib import Path

from mimicdp.commands.check import checked
from mimicdp.core.errors import InputError
from mimicdp.core.files import write_text
from mimicdp.core.logs import job

with job(snakemake.log.job):
    try:
        write_text(Path(snakemake.log.findings), checked(snakemake.params.settings))
    except InputError as error:
        write_text(Path(snakemake.log.findings), str(error))
        raise
