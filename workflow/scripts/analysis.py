from mimicdp.analyses.job import complete_analysis
from mimicdp.job import job

params = snakemake.params
with job(snakemake.log[0]):
    complete_analysis(params.task, params.results, params.device)
