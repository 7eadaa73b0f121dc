from mimicdp.workflow.preloading import hand_over

hand_over("mimicdp.evaluation.tables", "pandas.io.formats.style", snakemake.params.module)

from mimicdp.config.expansion import expand
from mimicdp.config.settings import Settings
from mimicdp.core.errors import InputError
from mimicdp.core.logs import job
from mimicdp.evaluation.cache import Cache
from mimicdp.evaluation.catalogue import table_groups
from mimicdp.evaluation.results import Results
from mimicdp.evaluation.tables import write_tables
from mimicdp.workflow.requests import fulfilling

folder = snakemake.params.results
with job(snakemake.log[0]), fulfilling(snakemake.input.request, folder) as (request, out):
    settings = Settings(**request["config"], results_dir=folder)
    cache = Cache.of_code(folder / ".mimicdp/cache", "-".join(request["code"]))
    results = Results(settings, cache=cache)
    write_tables(table_groups(settings)[snakemake.rule], results, out)
    # The predictions come from a user's model as its file is now, so that must be the planned one.
    if {point.study.code for point in expand(settings, results.data)} != {*request["revisions"]}:
        raise InputError("Your model's file changed during the run. Run snakemake again.")
