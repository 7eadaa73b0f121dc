from mimicdp.preloading import hand_over

hand_over("mimicdp.figures.drawing")

from mimicdp.config.settings import Plot
from mimicdp.evaluation.overview import Overview
from mimicdp.figures.drawing import write_figure
from mimicdp.figures.tables import Tables
from mimicdp.job import job
from mimicdp.planning.requests import fulfilling

with job(snakemake.log[0]), fulfilling(snakemake.input.request) as request:
    tables = Tables(snakemake.params.results, request["tables"], Overview(**request["overview"]))
    write_figure(snakemake.params.figure, tables, Plot(**request["plot"]))
