import shutil
from pathlib import Path

from mimicdp.core.files import atomic
from mimicdp.core.logs import job
from mimicdp.workflow.requests import fulfilling

# Copied, not moved: a job must leave its input as it is, or --notemp would run it again on nothing.
with job(snakemake.log[0]), fulfilling(snakemake.input.request):
    for target in map(Path, snakemake.output.files):
        with atomic(target, private=True) as scratch:
            shutil.copyfile(Path(snakemake.input.folder) / target.name, scratch)
