from mimicdp.core.logs import job
from mimicdp.data.download import fetch

with job(snakemake.log[0]):
    fetch(snakemake.params.download)
