from mimicdp.preloading import hand_over

hand_over("mimicdp.analyses.job")

from mimicdp.analyses.job import complete_analysis
from mimicdp.job import job

params = snakemake.params
with job(snakemake.log[0]):
    complete_analysis(params.task, params.results, params.device)
