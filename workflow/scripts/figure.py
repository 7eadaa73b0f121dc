from mimicdp.workflow.preloading import hand_over

hand_over(
    "mimicdp.report.figures.drawing",
    "matplotlib.backends.backend_agg",
    "matplotlib.backends.backend_pdf",
    "fontTools.subset",
)

from mimicdp.config.settings import Plot
from mimicdp.core.logs import job
from mimicdp.evaluation.overview import Overview
from mimicdp.report.figures.drawing import write_figure
from mimicdp.report.figures.tables import Tables
from mimicdp.workflow.requests import fulfilling

results = snakemake.params.results
with job(snakemake.log[0]), fulfilling(snakemake.input.request, results) as (request, out):
    tables = Tables(results, request["tables"], Overview(**request["overview"]))
    write_figure(snakemake.params.figure, tables, Plot(**request["plot"]), out)
