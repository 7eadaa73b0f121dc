from mimicdp.config.analyses import ANALYSES
from mimicdp.workflow.preloading import hand_over

hand_over(ANALYSES[snakemake.params.task.name].run.partition(":")[0])

from pathlib import Path

from mimicdp.core.logs import job
from mimicdp.search.analyses.job import complete_analysis

params = snakemake.params
with job(snakemake.log[0]):
    complete_analysis(params.task, params.results, params.device)
    Path(snakemake.output.marker).touch()
