from mimicdp.workflow.preloading import hand_over

hand_over("mimicdp.evaluation.tables")

from mimicdp.config.settings import Settings
from mimicdp.core.logs import job
from mimicdp.evaluation.cache import Cache
from mimicdp.evaluation.catalogue import table_groups
from mimicdp.evaluation.results import Results
from mimicdp.evaluation.tables import write_tables
from mimicdp.workflow.requests import fulfilling

with job(snakemake.log[0]), fulfilling(snakemake.input.request) as request:
    settings = Settings(**request["config"], results_dir=snakemake.params.results)
    cache = Cache.of_code(settings.results_dir / ".mimicdp/cache", "-".join(request["code"]))
    results = Results(settings, cache=cache)
    write_tables(table_groups(settings)[snakemake.rule], results, settings.results_dir)
