import shutil

from mimicdp.core.files import private_folder
from mimicdp.core.logs import job
from mimicdp.workflow.requests import fulfilling

# Copied, not moved: a job must leave its input as it is, or --notemp would run it again on nothing.
results = snakemake.params.results
with job(snakemake.log[0]), fulfilling(snakemake.input.request, results) as (_, out):
    for file in snakemake.input.files:
        shutil.copy(file, private_folder(out / "data"))
