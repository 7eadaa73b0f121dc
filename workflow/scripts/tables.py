from mimicdp.config.settings import Settings
from mimicdp.evaluation.catalogue import table_groups
from mimicdp.evaluation.results import Results
from mimicdp.evaluation.tables import write_tables
from mimicdp.job import job
from mimicdp.planning.requests import fulfilling

with job(snakemake.log[0]), fulfilling(snakemake.input.request) as request:
    settings = Settings(**request["config"], results_dir=snakemake.params.results)
    write_tables(table_groups(settings)[snakemake.rule], Results(settings), settings.results_dir)
