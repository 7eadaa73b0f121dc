from mimicdp.data.download import fetch
from mimicdp.job import job

with job(snakemake.log[0]):
    fetch(snakemake.params.download)
