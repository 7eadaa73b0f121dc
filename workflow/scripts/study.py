from mimicdp.workflow.preloading import hand_over

hand_over("mimicdp.search.trainer", "sklearn.gaussian_process")

from pathlib import Path

from mimicdp.core.logs import job
from mimicdp.search.bundle import complete_bundle, is_timed

params = snakemake.params
with job(snakemake.log[0], timed=is_timed(params.tasks)):
    complete_bundle(params.tasks, params.results, params.device, params.workers)
    Path(snakemake.output.marker).touch()
