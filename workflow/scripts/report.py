from mimicdp.config.settings import Settings
from mimicdp.job import job
from mimicdp.planning.requests import fulfilling
from mimicdp.report.page import write_report

with job(snakemake.log[0]), fulfilling(snakemake.input.request) as request:
    write_report(snakemake.params.results, Settings(**request["config"]), request["warnings"])
