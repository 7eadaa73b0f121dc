from mimicdp.workflow.preloading import hand_over

hand_over("mimicdp.training.safety")

from pathlib import Path

from mimicdp.core.logs import job
from mimicdp.training.safety import check_studies

with job(snakemake.log[0]):
    check_studies([snakemake.params.study], snakemake.params.results)
    Path(snakemake.output.marker).touch()
