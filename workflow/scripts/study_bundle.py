from mimicdp.job import job
from mimicdp.search.bundle import complete_bundle

params = snakemake.params
with job(snakemake.log[0]):
    complete_bundle(params.tasks, params.results, params.device, params.workers)
