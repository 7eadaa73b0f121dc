from mimicdp.workflow.preloading import hand_over

hand_over("mimicdp.search.trainer", "sklearn.gaussian_process")

from mimicdp.core.logs import job
from mimicdp.search.bundle import is_timed
from mimicdp.search.job import complete_task

task, params = snakemake.params.task, snakemake.params
with job(snakemake.log[0], timed=is_timed([task])):
    complete_task(task, params.results, params.device)
