from mimicdp.workflow.preloading import hand_over

hand_over("mimicdp.report.page")

from mimicdp.config.settings import Settings
from mimicdp.core.logs import job
from mimicdp.report.page import write_report
from mimicdp.workflow.requests import fulfilling

results = snakemake.params.results
with job(snakemake.log[0]), fulfilling(snakemake.input.request, results) as (request, out):
    write_report(results, Settings(**request["config"]), request["warnings"], out)
