from mimicdp.job import job
from mimicdp.search.job import complete_study

task, params = snakemake.params.task, snakemake.params
with job(snakemake.log[0]):
    complete_study(task.study, task.trials, params.results, params.device)
