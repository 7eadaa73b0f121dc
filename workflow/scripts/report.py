from mimicdp.config.settings import Settings
from mimicdp.core.logs import job
from mimicdp.report.page import write_report
from mimicdp.workflow.requests import fulfilling

with job(snakemake.log[0]), fulfilling(snakemake.input.request) as request:
    write_report(snakemake.params.results, Settings(**request["config"]), request["warnings"])
